/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Looks up inlined calls, files and lines in DWARF, wherever it is kept. One thread uses
 * a `struct debuginfo`, with handles of its own, while others unwind through the same modules.
 */
#pragma once

#include "symbols/symbols.h"

struct debuginfo;

struct debuginfo_place {
	const char *function; /* NULL in the last place means: keep the symbol table's name */
	const char *file;     /* or "" */
	uint32_t line;	      /* in a caller, the line of the inlined call */
	struct declaration declaration; /* of the function */
};

/* Places are innermost first: all but the last are inlined. They last only for this call. */
typedef void debuginfo_found(void *context, size_t index, const struct debuginfo_place *places,
			     size_t count);

struct debuginfo_status {
	bool withdrawn; /* the file changed during the look-up: use nothing that was found */
	/* MODULE_NO_DEBUG_INFO, MODULE_NO_SYMBOLS; or MODULE_DOWNLOADING: ask again later. */
	unsigned flags;
	char advice[256]; /* what to install, or how far the download is; or "" */
};

struct debuginfo *debuginfo_create(void);
void debuginfo_destroy(struct debuginfo *debuginfo);
/*
 * Calls `found` for each of the sorted, distinct offsets about which it knows anything. It is
 * called again and again with a module's new offsets, and never waits for the network.
 */
struct debuginfo_status debuginfo_lookup(struct debuginfo *debuginfo, struct module *module,
					 const uint64_t *offsets, size_t count,
					 debuginfo_found *found, void *context);
/* Copies the machine code at `offset`, and returns how many bytes there were. */
size_t debuginfo_read_code(struct debuginfo *debuginfo, struct module *module, uint64_t offset,
			   void *bytes, size_t size);
