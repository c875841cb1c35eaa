// SPDX-License-Identifier: GPL-2.0-or-later
/* The file of a recorded module, opened again by its path. One thread uses it. */
#pragma once

#include "symbols/dwarf/debuginfo.h"
#include "symbols/elf/got.h"

struct reopened;

/* NULL unless the file is there and has that build id, in hex, where one is given. */
struct reopened *reopened_open(const char *path, const char *build_id, enum arch arch);
void reopened_destroy(struct reopened *file); /* takes NULL */

/* When it was written, in nanoseconds since 1970. */
uint64_t reopened_time(const struct reopened *file);
/* These are got_find(), module_symbol(), debuginfo_read_code() and debuginfo_lookup(). */
struct got_target reopened_slot(const struct reopened *file, uint64_t address);
struct symbol reopened_symbol(struct reopened *file, uint64_t address);
size_t reopened_read_code(struct reopened *file, uint64_t address, void *bytes, size_t size);
void reopened_find_places(struct reopened *file, const uint64_t *addresses, size_t count,
			  debuginfo_found *found, void *context);
