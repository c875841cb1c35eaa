// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads a function's machine code for the places where its calls begin and end. A probe replaces
 * a byte of code, so only addresses that certainly start an instruction are given.
 */
#pragma once

#include "symbols/probe/search.h"

/* Where a probe stands. At all but a caller's, the stack pointer is as it was at the entry. */
enum probe_site {
	SITE_ENTRY,
	SITE_SPLIT_ENTRY, /* of "f.part.0", which `f` itself may call */
	SITE_EMPTY,	  /* an entry that is also a return */
	SITE_LOOP,	  /* a jump back to an entry, which makes no new call */
	SITE_RETURN,
	SITE_CALLER, /* the instruction after a call of the function */
	SITE_KINDS
};

static inline bool probe_site_is_entry(enum probe_site site)
{
	return site <= SITE_EMPTY;
}

struct probe_spot {
	uint64_t address; /* at link time */
};

struct probe_spots {
	struct probe_spot *at;
	size_t count, capacity;
};

struct probe_sites {
	struct probe_spots of[SITE_KINDS];
	bool has_tail_calls;	/* it may end by jumping into another function */
	bool has_other_returns; /* some calls end at none of its SITE_RETURN */
};

void probe_sites_deinit(struct probe_sites *sites);
/* Finds all but the callers. */
void probe_sites_find(struct probe_sites *sites, const struct probe_function *function);
/* Adds the function's direct callers in its own file, or none if there are more than `most`. */
void probe_sites_add_callers(struct probe_sites *sites, const struct probe_function *function,
			     size_t most);
/* Adds the returns of the functions that it jumps into, if all of those are in its own file. */
void probe_sites_follow_tail_calls(struct probe_sites *sites,
				   const struct probe_function *function);
/* The place to probe for a return address. False if no call comes before that. */
bool probe_spot_after_call(const struct probe_file *file, uint64_t address,
			   struct probe_spot *spot);
