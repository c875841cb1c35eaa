/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One ELF file that holds DWARF: a binary, its debug file, a dwz file, a .dwo or a .dwp. */
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "base/vec.h"
#include "symbols/dwarf/section.h"

enum dw_section_id {
	DW_INFO,
	DW_ABBREV,
	DW_STR,
	DW_STR_OFFSETS,
	DW_LINE,
	DW_LINE_STR,
	DW_ADDR,
	DW_ARANGES,
	DW_RANGES,
	DW_RNGLISTS,
	DW_CU_INDEX,
	DW_SUP,
	DW_ALTLINK,
	DW_SECTIONS
};

struct dw_object {
	int fd;
	struct stat status; /* when it was opened */
	struct dw_section sections[DW_SECTIONS];
	uint64_t code_start; /* lower addresses are of code that the linker dropped */
	bool too_large;	     /* a section would unpack to more than DW_UNPACKED_MAX */
	uint64_t allowance;  /* what is left for this search */
	bool overspent;
	struct dw_object *supplement; /* the dwz file, which it owns */
	VEC(struct dw_unit *) units;  /* by offset: those that references may lead into */
	uint64_t listed_end;	      /* where the first that is not among them starts */
	struct map abbrev_tables;     /* die.c's cache; each is one allocation */
};

#define DW_UNPACKED_MAX (2 * GIB)

/* Takes over the descriptor, which may be -1. NULL unless the file has DWARF. */
struct dw_object *dw_object_open(int fd);
void dw_object_destroy(struct dw_object *object);
/* Reads what a .dwo is needed for and closes it: a program may have thousands. */
void dw_object_detach(struct dw_object *object);
/* Gives back memory. No pointer into a section, and no reader, outlasts this. */
void dw_object_trim(struct dw_object *object);
/* The bytes of its sections that are in memory. */
size_t dw_object_size(const struct dw_object *object);
/* Whether the file has been written to since it was opened. */
bool dw_object_changed(const struct dw_object *object);

/*
 * Entries may share lists, tables and names, so a small file could ask for any amount of work. Each
 * search starts with an allowance of bytes to read or keep, in proportion to the file.
 */
void dw_object_allow(struct dw_object *object);

/* False from when a search has run out, for good. */
static inline bool dw_object_spend(struct dw_object *object, uint64_t bytes)
{
	object->overspent |= bytes > object->allowance;
	object->allowance = sub_or_zero(object->allowance, bytes);
	return !object->overspent;
}
