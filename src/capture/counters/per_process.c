// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/per_process.h"

#include <errno.h>

#include "base/proc.h"

static void per_process_close(struct per_process *per_process, size_t first, size_t count)
{
	for (size_t i = 0; i < count; i++)
		counter_instance_close(&per_process->instances.at[first + i]);
	vec_remove(&per_process->instances, first, count);
}

void per_process_add(struct per_process *per_process, const struct source_setup *setup, pid_t pid,
		     uint64_t now)
{
	static const struct target tasks = { .kind = TARGET_PROCESSES };
	struct pid_list threads = { 0 };
	size_t first = per_process->instances.count;
	struct error ignored;

	if (!per_process->is_planned && (!counter_plan_make(&per_process->plan, setup, &ignored) ||
					 per_process->plan.needs_cpus))
		counter_plan_abandon(&per_process->plan, NULL);
	per_process->is_planned = true;
	if (!per_process->instances.count)
		per_process->pace.taken = now;
	proc_list(pid, &threads);
	vec_for_each(tid, &threads) {
		struct counter_instance instance = { .target = &tasks,
						     .place = { *tid, pid },
						     .cpu = -1 };

		if (counter_instance_open(&instance, &per_process->plan)) {
			counter_instance_enable(&instance);
			vec_push(&per_process->instances, instance);
		} else if (!target_place_is_gone(&tasks, errno)) {
			/* The counts of some threads would pass for the process's. */
			per_process_close(per_process, first, per_process->instances.count - first);
			break;
		}
	}
	vec_free(&threads);
}

/* Reads the instances of one process from `first` on, and returns how many they are. */
static size_t per_process_read_one(struct per_process *per_process, size_t first,
				   struct raw_batch *batch, uint64_t now, uint64_t span)
{
	AUTO_FREE struct counter_delta *deltas =
		mem_alloc(per_process->plan.counters.count + 1, sizeof(*deltas));
	pid_t pid = per_process->instances.at[first].place.pid;
	size_t end = first;

	for (;
	     end < per_process->instances.count && per_process->instances.at[end].place.pid == pid;
	     end++)
		counter_instance_read(&per_process->instances.at[end], &per_process->plan, deltas);
	counter_deltas_flush(deltas, &per_process->plan, batch,
			     (struct delta_label){ now, span, pid, -1 });
	return end - first;
}

void per_process_remove(struct per_process *per_process, pid_t pid, struct raw_batch *batch,
			uint64_t now)
{
	for (size_t first = 0; first < per_process->instances.count; first++) {
		if (per_process->instances.at[first].place.pid != pid)
			continue;

		size_t count = per_process_read_one(per_process, first, batch, now,
						    sub_or_zero(now, per_process->pace.taken));

		per_process_close(per_process, first, count);
		return;
	}
}

void per_process_read(struct per_process *per_process, struct raw_batch *batch, uint64_t now)
{
	uint64_t span = per_process->instances.count ? pace_begin(&per_process->pace, now) : 0;

	if (!span)
		return;
	for (size_t first = 0; first < per_process->instances.count;)
		first += per_process_read_one(per_process, first, batch, now, span);
	pace_end(&per_process->pace);
}

void per_process_deinit(struct per_process *per_process)
{
	vec_for_each(instance, &per_process->instances)
		counter_instance_close(instance);
	vec_free(&per_process->instances);
	counter_plan_deinit(&per_process->plan);
}
