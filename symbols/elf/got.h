// SPDX-License-Identifier: GPL-2.0-or-later
/* What the dynamic linker puts in a file's global offset table, through which Rust makes its calls.
 */
#pragma once

#include "symbols/elf/image.h"

/* One of these is set. */
struct got_target {
	uint64_t address; /* in the same file */
	char *name;	  /* of another file's symbol */
};

/* Starts as `{ 0 }`. */
struct got {
	uint64_t start;
	VEC(struct got_target) slots;
};

/* `elf` may be NULL. */
void got_read(struct got *got, Elf *elf);
void got_deinit(struct got *got);
/* All zeros where the address is no slot, or nothing is known of it. */
struct got_target got_find(const struct got *got, uint64_t slot);
