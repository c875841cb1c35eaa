// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Describes processes from /proc: all of them at the start, the arguments of each new one, and all
 * again after mapping or task records were lost.
 */
#include "base/clock.h"
#include "capture/source.h"
#include "capture/target/proc_scan.h"

#define RESCAN_INTERVAL SEC
/* How long a process may take from its exec record to having arguments. */
#define EXEC_PATIENCE SEC
#define RETRY_LEAST (100 * USEC)

struct process_source {
	struct source source;
	const struct target *target;
	struct source_shared *shared;
	unsigned parts;	      /* enum proc_scan_part */
	struct map processes; /* of a target of tasks: the pids that may be alive */
	struct map unread;    /* by pid: the time of a fork or exec since it was last read */
	uint64_t scanned;
};

#define PROCESSES(base) CONTAINER_OF(base, struct process_source, source)

/* Finds the children whose fork records were lost. */
static void processes_add_children(struct process_source *self)
{
	CLEANUP(pid_list_deinit) struct pid_list all = { 0 };
	struct proc_stat stat;

	proc_list(0, &all);
	vec_for_each(pid, &all)
		if (proc_read_stat(*pid, *pid, &stat) && map_get(&self->processes, stat.parent))
			map_put(&self->processes, *pid, 1);
}

static void processes_scan(struct process_source *self, struct raw_batch *batch, uint64_t time)
{
	CLEANUP(pid_list_deinit) struct pid_list pids = { 0 };

	if (!target_is_tasks(self->target))
		proc_list(0, &pids);
	map_for_each(slot, &self->processes)
		vec_push(&pids, (pid_t)slot->key);
	proc_scan(batch, time, &pids, self->parts);
}

/* The sideband runs already, so changes made during the scan have records, which apply after it. */
static bool processes_start(struct source *source, struct raw_batch *batch, UNUSED uint64_t now,
			    UNUSED struct error *err)
{
	if (!target_starts_at_exec(PROCESSES(source)->target))
		processes_scan(PROCESSES(source), batch, 0);
	return true;
}

static void processes_task_changed(struct source *source, UNUSED struct raw_batch *batch,
				   const struct raw_event *event)
{
	struct process_source *self = PROCESSES(source);

	if (event->pid != event->tid)
		return;
	if (event->kind == RAW_EXIT) {
		map_remove(&self->unread, event->pid);
		return;
	}
	map_put(&self->unread, event->pid, event->time);
	if (target_is_tasks(self->target))
		map_put(&self->processes, event->pid, 1);
}

/* Returns how soon to try again for those that are still in the middle of their exec, or 0. */
static uint64_t processes_read_new(struct process_source *self, struct raw_batch *batch)
{
	struct map again = { 0 };
	uint64_t youngest = EXEC_PATIENCE;

	map_for_each(slot, &self->unread) {
		/* Later than the exec that they follow, and earlier than any that replaces them. */
		uint64_t now = clock_now(), age = sub_or_zero(now, slot->value);

		if (proc_scan_facts(batch, now, (pid_t)slot->key, self->parts) ||
		    age >= EXEC_PATIENCE)
			continue;
		map_put(&again, slot->key, slot->value);
		youngest = MIN(youngest, age);
	}
	map_deinit(&self->unread);
	self->unread = again;
	return again.count ? MAX(youngest / 2, RETRY_LEAST) : 0;
}

static uint64_t processes_poll(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct process_source *self = PROCESSES(source);
	uint64_t again = processes_read_new(self, batch);

	if (now >= self->scanned + RESCAN_INTERVAL &&
	    atomic_exchange(&self->shared->task_records_lost, false)) {
		if (target_is_tasks(self->target))
			processes_add_children(self);
		processes_scan(self, batch, now);
		self->scanned = clock_now();
	}
	return again;
}

static void processes_read(struct source *source, UNUSED struct raw_batch *batch,
			   UNUSED uint64_t now)
{
	proc_forget_ended(&PROCESSES(source)->processes);
}

static void processes_destroy(struct source *source)
{
	struct process_source *self = PROCESSES(source);

	map_deinit(&self->processes);
	map_deinit(&self->unread);
	free(self);
}

struct source *process_source_open(const struct source_setup *setup, UNUSED struct error *err)
{
	static const struct source_ops ops = { .start = processes_start,
					       .task_changed = processes_task_changed,
					       .poll = processes_poll,
					       .read = processes_read,
					       .destroy = processes_destroy };
	struct process_source *self = mem_new(struct process_source);

	self->source.ops = &ops;
	self->target = setup->target;
	self->shared = setup->shared;
	self->parts = (setup->options->no_arguments ? 0 : SCAN_ARGUMENTS) |
		      (setup->options->no_sampling ? 0 : SCAN_MAPPINGS);
	vec_for_each(place, &setup->target->places)
		if (place->pid)
			map_put(&self->processes, place->pid, 1);
	return &self->source;
}
