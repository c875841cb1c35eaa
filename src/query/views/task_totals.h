// SPDX-License-Identifier: GPL-2.0-or-later
/* The processes and threads that a query selects, with their samples and their times. */
#pragma once

#include "query/sheet.h"
#include "query/views/time_rate.h"

enum {
	LOAD_TREND_STEPS = 8
};

/* What a thread did in the window, or the sum for several. */
struct load {
	uint64_t samples, weight;
	uint64_t gil_weight;	    /* of the samples that held CPython's global interpreter lock */
	uint64_t modes[MODE_COUNT]; /* weight; kept for VMs only */
	uint64_t trend[LOAD_TREND_STEPS];

	uint64_t user, kernel, runnable, blocked;
	uint64_t
		unsplit; /* time off the CPU in threads that were never read: runnable or blocked */
	uint64_t unknown; /* the lives of such threads, if no event can tell how long they ran */
	uint64_t estimated_running, estimated_waits; /* the parts that no clock gave */
	uint32_t threads;
	bool has_running, has_waits; /* user and kernel are known; runnable and blocked are */
};

/* Text lasts until the profile changes. */
struct thread_totals {
	uint64_t id;
	struct thread_row row;
	const char *name;
	struct process_totals *process;
	struct thread_totals *next; /* of its process */
	struct load load;
	bool is_selected, ends_selected; /* under any of its names; under its last */

	bool is_read;
	uint64_t read_until;		 /* readings cover its life up to then */
	uint64_t read_time;		 /* its CPU time in all of them, whatever the window */
	struct cpu_split unread_weights; /* of its samples after that */
	struct cpu_split unread;	 /* its CPU time after that, in the window */
};

struct process_totals {
	uint64_t id;
	struct process_row row;
	const char *name, *arguments, *cgroup, *vm;
	struct thread_totals *threads; /* those that are listed */
	struct load load;
	bool is_target;
};

struct task_totals {
	VEC(struct process_totals *) processes; /* those that are listed, parents first */
	uint64_t weight;			/* of all selected samples */
	struct window window;
	bool weighs_time;     /* weights are time on a CPU */
	bool times_are_wider; /* the filter selects CPUs or code, and readings are not split by
				 those */

	struct map threads, by_serial;
	struct arena arena;
};

/* False if cancelled. Either way it needs task_totals_deinit(). */
bool task_totals_collect(struct task_totals *totals, const struct query *query);
void task_totals_deinit(struct task_totals *totals);
/* Or NULL, for a thread that was not there in the window. */
struct thread_totals *task_totals_thread(const struct task_totals *totals,
					 const struct segment *segment, uint32_t thread);

void load_add(struct load *sum, const struct load *part);
/* Whether threads whose time is unknown could add over a tenth to its running time. */
bool load_is_incomplete(const struct load *load);
/* These are marked where over 1% is an estimate. `time` is its user or kernel time, or their sum.
 */
struct cell load_running(const struct load *load, uint64_t time);
struct cell load_runnable(const struct load *load);
struct cell load_blocked(const struct load *load);
