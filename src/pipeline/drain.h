// SPDX-License-Identifier: GPL-2.0-or-later
/* The thread that empties the sources' rings into the pool, until the run is over. */
#pragma once
#include "capture/target/launch.h"
#include "pipeline/frame_readers.h"
#include "pipeline/readings.h"
#include "symbols/symbols.h"

struct drain {
	struct sources sources;
	struct pool *pool;
	const struct launch *launch; /* its end is the run's */
	uint64_t duration;	     /* or 0 */
	struct symbols *symbols;     /* told of each mapping at once; may be NULL */

	struct readings readings;
	struct frame_readers frame_readers;
	int epoll, wake;
	atomic_bool stopped;
	pthread_mutex_t stopping; /* while it is held and not `stopped`, the sources exist */
	struct thread_handle thread;
};

bool drain_init(struct drain *drain, struct pool *pool, const struct launch *launch,
		uint64_t duration, struct error *err);
/* Has Python's frames read after each sample. `first` holds what the sources found at the start. */
void drain_watch_python(struct drain *drain, struct python_sampler *python,
			const struct raw_batch *first);
/* Once the sources are started. The last batch that it sends has the watermark UINT64_MAX. */
bool drain_start(struct drain *drain, struct error *err);
/* Starts or stops timing a function. Safe in any thread. */
void drain_time_calls(struct drain *drain, const char *function);
void drain_stop(struct drain *drain);
void drain_deinit(struct drain *drain);
