// SPDX-License-Identifier: GPL-2.0-or-later
/* Classifies off-CPU stacks: the calling function, and whether the thread is idle. */
#pragma once
#include "query/scan/scan.h"

struct waiter {
	uint32_t caller; /* the path that ends in the code that asked to wait */
	bool known;
	bool for_work; /* in a call such as epoll_wait or pthread_cond_wait */
	bool never_idle;
};

/* Starts as `{ 0 }`. */
struct waiters {
	VEC(struct waiter) by_path;
	VEC(uint8_t) by_site;
	struct map idle; /* by KEY_THREAD's identity */
};

void waiters_deinit(struct waiters *waiters);
/* `path` is one of scan->paths, which must be the same in every call. */
struct waiter waiters_classify(struct waiters *waiters, struct scan *scan, uint32_t path);
/*
 * Fills `idle`, unless every thread is, or the filter picks calls, in which every wait counts.
 * `flags` are those of the later scan. False if cancelled.
 */
bool waiters_find_idle(struct waiters *waiters, const struct query *query, unsigned flags);

static inline bool waiters_is_idle(const struct waiters *waiters, const struct segment *segment,
				   const struct sample_row *sample)
{
	return waiters->idle.count &&
	       map_get(&waiters->idle, key_identity(KEY_THREAD, segment, sample));
}
