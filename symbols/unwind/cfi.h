// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One section of call frame information. libdw sees only one checked entry at a time, so a hostile
 * file cannot make it allocate much. For one thread at a time.
 */
#pragma once

#include "symbols/arch/arch.h"
#include "symbols/elf/image.h"
#include "symbols/unwind/cfi_table.h"

struct cfi;

enum cfi_section {
	CFI_EH_FRAME,
	CFI_DEBUG_FRAME,
};

/* Reads all that it needs from the file now. NULL if the file has no such section. */
struct cfi *cfi_open(int fd, enum cfi_section section);
/*
 * Reads only the index of .eh_frame now, and each entry when it is needed. NULL if the section is
 * smaller than `least`, or has no index.
 */
struct cfi *cfi_open_lazily(int fd, struct cfi_reader reader, size_t least);
/* For an .eh_frame that is taken to lie at `address`. It frees the bytes. */
struct cfi *cfi_open_memory(void *eh_frame, size_t size, uint64_t address);
/* These take a NULL `cfi` too. */
void cfi_close(struct cfi *cfi);
/* False where it says nothing. The rule lasts as long as `cfi`. */
bool cfi_find_rule(struct cfi *cfi, const struct architecture *arch, uint64_t address,
		   struct rule *rule);
/* The extent of the function that holds the address. */
bool cfi_find_range(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *size);
