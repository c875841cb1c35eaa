// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Works out from its sampled addresses how far KASLR has moved a guest's kernel. The distance is a
 * multiple of 2 MiB, so an address leaves only a few to choose from. It votes for those that put
 * it in one of the few functions where any kernel is often interrupted, or at a function's start.
 */
#pragma once

#include "base/map.h"
#include "symbols/elf/symtab.h"

struct guest_names {
	struct symtab table;
	uint64_t text_start, text_end; /* 0 unless it is a Linux kernel */
};

/* Starts as `{ 0 }`. */
struct guest_slide {
	struct map seen;  /* the addresses that have voted */
	struct map voted; /* the functions that have had a vote, with the distance */
	struct map votes; /* by distance */
	size_t in_place;  /* addresses that need no distance to have a name */
	uint64_t best;
	bool is_known;
};

enum slide_state {
	SLIDE_UNKNOWN,
	SLIDE_LIKELY,
	SLIDE_KNOWN,
};

/* Sorts the table, once it is filled. */
void guest_names_finish(struct guest_names *names);
void guest_slide_deinit(struct guest_slide *slide);
void guest_slide_observe(struct guest_slide *slide, const struct guest_names *names,
			 uint64_t address);
/* What to subtract from the address before looking it up. */
enum slide_state guest_slide_get(const struct guest_slide *slide, const struct guest_names *names,
				 uint64_t address, uint64_t *distance);
