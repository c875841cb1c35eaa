// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/unwind_workers.h"

#include <sched.h>

#include "base/cpuset.h"

enum {
	LANES_MOST = 16
};

struct lane_task {
	void (*work)(void *data, unsigned lane);
	void *data;
	unsigned lane;
};

void lanes_init(struct lanes *lanes)
{
	*lanes = (struct lanes){ .todo = MAILBOX_INIT, .done = MAILBOX_INIT };
}

void lanes_deinit(struct lanes *lanes)
{
	mailbox_close(&lanes->todo);
	vec_for_each(thread, &lanes->threads)
		thread_join(thread);
	vec_free(&lanes->threads);
	mailbox_deinit(&lanes->todo);
	mailbox_deinit(&lanes->done);
}

unsigned lanes_most(void)
{
	struct cpuset allowed = { 0 };

	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);

	unsigned count = cpuset_count(&allowed);

	return CLAMP(count, 1, LANES_MOST);
}

static void *lanes_run(void *data)
{
	struct lanes *lanes = data;

	for (struct lane_task *task; (task = mailbox_take(&lanes->todo, true));) {
		task->work(task->data, task->lane);
		mailbox_put(&lanes->done, task);
	}
	return NULL;
}

void lanes_spread(struct lanes *lanes, void (*work)(void *data, unsigned lane), void *data,
		  unsigned count)
{
	struct lane_task tasks[LANES_MOST], *task;
	struct thread_handle thread;
	struct error ignored;

	while (lanes->threads.count + 1 < count &&
	       thread_start(&thread, "unwind", lanes_run, lanes, &ignored))
		vec_push(&lanes->threads, thread);
	for (unsigned lane = 1; lane < count; lane++) {
		tasks[lane] = (struct lane_task){ work, data, lane };
		mailbox_put(&lanes->todo, &tasks[lane]);
	}
	work(data, 0);
	/* On a busy machine a thread may not even have woken by now. */
	for (; (task = mailbox_take(&lanes->todo, false)); count--)
		work(data, task->lane);
	while (--count)
		mailbox_take(&lanes->done, true);
}
