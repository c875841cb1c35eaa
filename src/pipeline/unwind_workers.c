// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/unwind_workers.h"

#include <sched.h>

#include "base/cpuset.h"

enum {
	WORKERS_MAX = 16
};

struct worker_task {
	void (*work)(void *data, unsigned worker);
	void *data;
	unsigned worker;
};

void unwind_workers_init(struct unwind_workers *workers)
{
	*workers = (struct unwind_workers){ .todo = MAILBOX_INIT, .done = MAILBOX_INIT };
}

void unwind_workers_deinit(struct unwind_workers *workers)
{
	mailbox_close(&workers->todo);
	vec_for_each(thread, &workers->threads)
		thread_join(thread);
	vec_free(&workers->threads);
	mailbox_deinit(&workers->todo);
	mailbox_deinit(&workers->done);
}

unsigned unwind_workers_max(void)
{
	struct cpuset allowed = { 0 };

	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);

	unsigned count = cpuset_count(&allowed);

	/* One CPU is left to `drain`, which would otherwise preempt a worker that all wait for. */
	return CLAMP(sub_or_zero(count, 1), 1, WORKERS_MAX);
}

static void *unwind_workers_run(void *data)
{
	struct unwind_workers *workers = data;

	for (struct worker_task *task; (task = mailbox_take(&workers->todo, true));) {
		task->work(task->data, task->worker);
		mailbox_put(&workers->done, task);
	}
	return NULL;
}

void unwind_workers_spread(struct unwind_workers *workers,
			   void (*work)(void *data, unsigned worker), void *data, unsigned count)
{
	struct worker_task tasks[WORKERS_MAX], *task;
	struct thread_handle thread;
	struct error ignored;

	while (workers->threads.count + 1 < count &&
	       thread_start(&thread, "unwind", unwind_workers_run, workers, &ignored))
		vec_push(&workers->threads, thread);
	for (unsigned worker = 1; worker < count; worker++) {
		tasks[worker] = (struct worker_task){ work, data, worker };
		mailbox_put(&workers->todo, &tasks[worker]);
	}
	work(data, 0);
	/* On a busy machine a thread may not even have woken by now. */
	for (; (task = mailbox_take(&workers->todo, false)); count--)
		work(data, task->worker);
	while (--count)
		mailbox_take(&workers->done, true);
}
