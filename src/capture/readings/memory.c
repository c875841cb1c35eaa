// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each process's memory: decides which process to read when, within a budget of CPU time.
 *
 * Only a process that runs can grow, so each reading takes those that have used the most CPU time
 * since they were read, and then a few idle ones in turn. The kernel keeps each peak, but /proc
 * forgets it at exit. Where nothing reports that exit, a process is also followed between
 * readings for as long as it grows fast, which keeps the lower bound close.
 */
#include <signal.h>

#include "base/clock.h"
#include "capture/readings/resident.h"
#include "capture/source.h"

#define BUDGET_MOST (10 * MSEC)	  /* of CPU time that can be saved up */
#define BUDGET_RESERVE (2 * MSEC) /* only for the periodic readings of processes that ran */
#define WAKEUP_COST (30 * USEC)

#define FOLLOW_FIRST (4 * MSEC) /* after a fork or exec */
#define FOLLOW_LEAST MSEC
#define FOLLOW_MOST (500 * MSEC)

enum {
	BUDGET_FACTOR = 1700, /* one part in so many of a core; the rest of 0.1% is the system's */
	ALWAYS_READ = 4,      /* processes at each reading, whatever the budget */
	IDLE_READ = 8,
	FOLLOWED_MOST = 64,
	/* A process is read again once it should have grown by one part in so many. */
	FINE_GROWTH = 32,
	COARSE_GROWTH = 4, /* where the budget is half spent */
};

struct followed {
	pid_t pid;
	uint64_t due, delay;
};

struct memory_source {
	struct source source;
	const struct target *target;
	struct source_shared *shared;
	struct map by_pid;
	VEC(struct watched_process *) processes;
	size_t next_idle;
	struct pid_list ran, exited;
	VEC(struct followed) followed;
	struct exit_records exits;

	int64_t budget;
	uint64_t budget_at, cpu_time;

	uint64_t command_before_exec;
	bool command_has_forked, command_is_reaped, is_stopped;
};

#define MEMORY(base) CONTAINER_OF(base, struct memory_source, source)

static void budget_begin(struct memory_source *self, uint64_t now)
{
	self->budget += (int64_t)(sub_or_zero(now, self->budget_at) / BUDGET_FACTOR);
	self->budget = MIN(self->budget, (int64_t)BUDGET_MOST);
	self->budget_at = now;
	self->cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* Takes off the CPU time since the last call, and returns whether more than `floor` is left. */
static bool budget_exceeds(struct memory_source *self, uint64_t floor)
{
	uint64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);

	self->budget -= (int64_t)(cpu_time - self->cpu_time);
	self->cpu_time = cpu_time;
	return self->budget > (int64_t)floor;
}

static struct watched_process *memory_find(const struct memory_source *self, pid_t pid)
{
	return map_get_pointer(&self->by_pid, (uint64_t)pid);
}

static struct watched_process *memory_watch(struct memory_source *self, pid_t pid)
{
	struct watched_process *process = memory_find(self, pid);

	if (process)
		return process;
	process = mem_new(struct watched_process);
	process->pid = pid;
	process->index = self->processes.count;
	vec_push(&self->processes, process);
	map_put_pointer(&self->by_pid, (uint64_t)pid, process);
	return process;
}

static void memory_forget(struct memory_source *self, struct watched_process *process)
{
	struct watched_process *last = self->processes.at[--self->processes.count];

	last->index = process->index;
	self->processes.at[last->index] = last;
	map_remove(&self->by_pid, (uint64_t)process->pid);
	free(process);
}

static bool pid_is_gone(pid_t pid)
{
	return kill(pid, 0) && errno == ESRCH;
}

static bool memory_exit_is_reported(const struct memory_source *self, pid_t pid)
{
	return self->exits.socket >= 0 ||
	       (pid == self->target->command_pid && !self->command_has_forked);
}

static void memory_follow(struct memory_source *self, pid_t pid, uint64_t from, uint64_t delay)
{
	const struct followed entry = { pid, from + delay, delay };

	if (delay > FOLLOW_MOST || memory_exit_is_reported(self, pid))
		return;
	vec_for_each(other, &self->followed)
		if (other->pid == pid) {
			*other = entry.due < other->due ? entry : *other;
			return;
		}
	if (self->followed.count < FOLLOWED_MOST)
		vec_push(&self->followed, entry);
}

/* Returns when to read it again, by how fast its peak rises: within `most` at the latest. */
static uint64_t memory_read_process(struct memory_source *self, struct watched_process *process,
				    struct raw_batch *batch, bool with_faults, uint64_t most)
{
	uint64_t now = clock_now(), span = sub_or_zero(now, process->read_at), peak = process->peak;
	unsigned growth = self->budget > (int64_t)BUDGET_MOST / 2 ? FINE_GROWTH : COARSE_GROWTH;

	resident_read(process, batch, now, with_faults);
	process->read_at = now;
	if (process->is_silent)
		return UINT64_MAX;
	if (process->peak == peak)
		return most;
	return CLAMP(mul_div(span, process->peak / growth, process->peak - peak), FOLLOW_LEAST,
		     most);
}

static bool memory_start(struct source *source, struct raw_batch *batch, uint64_t now,
			 UNUSED struct error *err)
{
	struct memory_source *self = MEMORY(source);
	CLEANUP(pid_list_deinit) struct pid_list pids = { 0 };

	/* A run that is about chosen tasks does not listen to the exits of all others. */
	if (!target_is_tasks(self->target))
		exit_records_open(&self->exits);
	target_list_processes(self->target, &pids);
	vec_for_each(pid, &pids) {
		struct watched_process *process = memory_watch(self, *pid);

		process->read_at = now;
		process->is_new = process->is_silent = *pid == self->target->command_pid;
		if (process->is_new)
			self->command_before_exec = resident_before_exec(*pid);
		else
			resident_read(process, batch, now, true);
	}
	map_deinit(&self->shared->cpu_times);
	self->budget = BUDGET_MOST;
	return true;
}

/* The task source tells of the other processes that join a cgroup, or that chosen threads start. */
static void memory_fork(struct memory_source *self, const struct raw_event *event)
{
	pid_t pid = (pid_t)event->pid, parent = (pid_t)event->fork.parent_pid;

	if (memory_find(self, pid))
		memory_forget(self, memory_find(self, pid));
	if (target_is_threads(self->target) ||
	    (!target_is_cpus(self->target) && !memory_find(self, parent)))
		return;

	struct watched_process *process = memory_watch(self, pid);

	process->is_new = true;
	process->read_at = event->time;
	memory_follow(self, pid, event->time, FOLLOW_FIRST);
	if (parent == self->target->command_pid && !self->command_has_forked) {
		self->command_has_forked = true;
		memory_follow(self, parent, event->time, FOLLOW_FIRST);
	}
}

static void memory_exit(struct memory_source *self, struct raw_batch *batch,
			const struct raw_event *event)
{
	struct watched_process *process = memory_find(self, (pid_t)event->pid);
	struct exit_record record;
	bool has_record = exit_records_take(&self->exits, (pid_t)event->tid, &record);

	if (!process)
		return;
	if (event->pid == event->tid) {
		process->leader_exited = true;
		vec_push(&self->exited, process->pid);
	}
	if (!has_record || !process->leader_exited)
		return;
	resident_exit(process, batch, event->time, &record);
	self->command_is_reaped |= process->pid == self->target->command_pid;
}

static void memory_task_changed(struct source *source, struct raw_batch *batch,
				const struct raw_event *event)
{
	struct memory_source *self = MEMORY(source);
	struct watched_process *process = memory_find(self, (pid_t)event->pid);

	if (event->kind == RAW_EXIT) {
		memory_exit(self, batch, event);
	} else if (event->kind == RAW_FORK && event->pid == event->tid) {
		memory_fork(self, event);
	} else if (event->kind == RAW_COMM && process) {
		resident_exec(process);
		process->read_at = event->time;
		memory_follow(self, process->pid, event->time, FOLLOW_FIRST);
	}
}

static void memory_reap_command(struct memory_source *self, struct raw_batch *batch)
{
	struct watched_process *command = memory_find(self, self->target->command_pid);

	if (command && !self->command_is_reaped && (command->leader_exited || self->is_stopped))
		self->command_is_reaped =
			resident_reap(command, batch, clock_now(), self->command_before_exec);
}

static uint64_t memory_poll(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct memory_source *self = MEMORY(source);
	uint64_t next = UINT64_MAX;
	size_t kept = 0;

	memory_reap_command(self, batch);
	if (!self->followed.count)
		return 0;
	budget_begin(self, now);
	vec_for_each(entry, &self->followed) {
		struct watched_process *process = memory_find(self, entry->pid);

		if (!process || process->leader_exited)
			continue;
		if (entry->due <= now && budget_exceeds(self, BUDGET_RESERVE)) {
			entry->delay =
				memory_read_process(self, process, batch, false, 2 * entry->delay);
			entry->due = now + entry->delay;
			self->budget -= (int64_t)WAKEUP_COST;
		}
		if (entry->delay > FOLLOW_MOST)
			continue;
		next = MIN(next, entry->due);
		self->followed.at[kept++] = *entry;
	}
	self->followed.count = kept;
	return budget_exceeds(self, BUDGET_RESERVE) && kept ? MAX(sub_or_zero(next, now), 1) : 0;
}

/* A process stays after its leader's exit, for as long as other threads may run. */
static void memory_forget_exited(struct memory_source *self)
{
	vec_for_each(pid, &self->exited) {
		struct watched_process *process = memory_find(self, *pid);

		if (process && process->leader_exited && pid_is_gone(*pid))
			memory_forget(self, process);
	}
	self->exited.count = 0;
	exit_records_expire(&self->exits);
}

static void memory_take_cpu_times(struct memory_source *self)
{
	map_for_each(slot, &self->shared->cpu_times) {
		struct watched_process *process = memory_watch(self, (pid_t)slot->key);

		if (process->is_silent)
			continue;
		if (!process->unread_cpu)
			vec_push(&self->ran, process->pid);
		process->unread_cpu += slot->value;
	}
	map_deinit(&self->shared->cpu_times);
}

static int memory_compare_unread(const void *a, const void *b)
{
	return COMPARE((*(struct watched_process *const *)b)->unread_cpu,
		       (*(struct watched_process *const *)a)->unread_cpu);
}

static void memory_read_busy(struct memory_source *self, struct raw_batch *batch)
{
	VEC(struct watched_process *) busy = { 0 };
	size_t done = 0;

	vec_for_each(pid, &self->ran) {
		struct watched_process *process = memory_find(self, *pid);

		if (process && process->unread_cpu)
			vec_push(&busy, process);
	}
	vec_sort(&busy, memory_compare_unread);
	for (; done < busy.count &&
	       (done < ALWAYS_READ || self->is_stopped || budget_exceeds(self, 0));
	     done++) {
		struct watched_process *process = busy.at[done];
		uint64_t delay = memory_read_process(self, process, batch, true, UINT64_MAX);

		process->unread_cpu = 0;
		memory_follow(self, process->pid, process->read_at, delay);
	}
	self->ran.count = 0;
	for (; done < busy.count; done++)
		vec_push(&self->ran, busy.at[done]->pid);
	vec_free(&busy);
}

/* The kernel reclaims and swaps their pages. With -C, nothing tells which processes have run. */
static void memory_read_idle(struct memory_source *self, struct raw_batch *batch, uint64_t now)
{
	bool may_have_run = self->target->chosen_cpus;

	for (size_t left = MIN(IDLE_READ, self->processes.count);
	     left && (self->processes.count <= ALWAYS_READ || budget_exceeds(self, BUDGET_RESERVE));
	     left--) {
		struct watched_process *process =
			self->processes.at[self->next_idle++ % self->processes.count];

		if (process->is_silent && pid_is_gone(process->pid))
			memory_forget(self, process);
		else if (!process->is_silent && process->read_at < now)
			memory_read_process(self, process, batch, may_have_run, UINT64_MAX);
	}
}

static void memory_take(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct memory_source *self = MEMORY(source);

	budget_begin(self, now);
	memory_forget_exited(self);
	memory_take_cpu_times(self);
	memory_read_busy(self, batch);
	memory_read_idle(self, batch, now);
	budget_exceeds(self, 0);
	/* The readings that are taken whatever the budget leave no lasting debt. */
	self->budget = MAX(self->budget, -(int64_t)BUDGET_RESERVE);
}

static void memory_stop(struct source *source)
{
	MEMORY(source)->is_stopped = true;
}

static void memory_destroy(struct source *source)
{
	struct memory_source *self = MEMORY(source);

	vec_for_each(process, &self->processes)
		free(*process);
	vec_free(&self->processes);
	vec_free(&self->ran);
	vec_free(&self->exited);
	vec_free(&self->followed);
	map_deinit(&self->by_pid);
	exit_records_deinit(&self->exits);
	free(self);
}

struct source *memory_source_open(const struct source_setup *setup, UNUSED struct error *err)
{
	static const struct source_ops ops = { .start = memory_start,
					       .task_changed = memory_task_changed,
					       .poll = memory_poll,
					       .read = memory_take,
					       .stop = memory_stop,
					       .destroy = memory_destroy };
	static const struct source_ops idle = { .destroy = memory_destroy };
	struct memory_source *self = mem_new(struct memory_source);

	self->source.ops = setup->options->no_sampling ? &idle : &ops;
	self->target = setup->target;
	self->shared = setup->shared;
	self->exits.socket = -1;
	return &self->source;
}
