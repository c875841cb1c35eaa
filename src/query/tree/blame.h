// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the stacks of blocked threads: who asked for a wait, and which threads are only idle. */
#pragma once
#include "query/scan/scan.h"

struct wait_reading {
	uint32_t caller; /* the path that ends in the code to blame */
	bool known;
	bool for_work; /* in a call such as epoll_wait or pthread_cond_wait */
	bool for_lock;
};

/* Starts as `{ 0 }`. */
struct blame {
	VEC(struct wait_reading) by_path;
	VEC(uint8_t) by_site;
	struct map idle; /* by KEY_THREAD's identity */
};

void blame_deinit(struct blame *blame);
/* `path` is one of scan->paths, which must be the same in every call. */
struct wait_reading blame_read(struct blame *blame, struct scan *scan, uint32_t path);
/* Fills `idle`, unless every thread is. `flags` are those of the later scan. False if cancelled. */
bool blame_find_idle(struct blame *blame, const struct query *query, unsigned flags);

static inline bool blame_is_idle(const struct blame *blame, const struct segment *segment,
				 const struct sample_row *sample)
{
	return blame->idle.count &&
	       map_get(&blame->idle, key_identity(KEY_THREAD, segment, sample));
}
