// SPDX-License-Identifier: GPL-2.0-or-later
/* The thread that reads /proc, sysfs and counters, any of which can block, into the pool. */
#pragma once
#include "capture/sources.h"
#include "pipeline/pool.h"
#include "base/thread.h"

struct readings {
	struct sources *sources;
	struct pool *pool;
	struct python_sampler *python; /* or NULL */
	int ended;		       /* an eventfd, written once the target has ended */

	pthread_mutex_t lock; /* of the next three; never held while reading */
	struct sources_request waiting;
	uint64_t serving_since; /* `since` of the request under way, or 0 */
	bool closed;
	pthread_cond_t changed;
	struct thread_handle thread;
};

void readings_init(struct readings *readings, struct sources *sources, struct pool *pool,
		   int ended);
bool readings_start(struct readings *readings, struct error *err);
/* Takes what is in the request, and returns at once. */
void readings_ask(struct readings *readings, struct sources_request *request);
/* The time before which all its events are in the pool; UINT64_MAX while it is idle. */
uint64_t readings_watermark(struct readings *readings);
/* Waits for the thread to serve what was asked, and to end. */
void readings_finish(struct readings *readings);
