// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each thread's running and runnable time, from /proc. Opening a file there costs far more than
 * reading a process's CPU clock, so threads are read only until they explain how far that clock has
 * advanced, the recently busy ones first. No descriptor stays open.
 */
#include "base/file.h"
#include "base/map.h"
#include "capture/readings/pace.h"
#include "capture/source.h"

struct timed_thread {
	pid_t tid;
	size_t index;		    /* in its process */
	uint64_t running, runnable; /* as last read */
	uint64_t kernel;	    /* the part of `running` that was reported as such */
	uint64_t split_at;	    /* `running` when the kernel's part was last looked up */
	uint64_t kernel_known;
	uint64_t born; /* 0 if it was not seen to start */
	bool is_read, was_busy;
};

struct timed_process {
	pid_t pid;
	clockid_t clock;
	bool has_clock;
	uint64_t explained; /* the part of its CPU time that needs no further look */
	VEC(struct timed_thread *) threads;
	size_t unread;
};

struct task_source {
	struct source source;
	const struct target *target;
	struct source_shared *shared;
	struct map processes, threads;
	struct pace pace;
};

static struct timed_process *task_process(struct task_source *self, pid_t pid)
{
	struct timed_process *process = map_get_pointer(&self->processes, (uint64_t)pid);

	if (!process) {
		process = mem_new(struct timed_process);
		process->pid = pid;
		map_put_pointer(&self->processes, (uint64_t)pid, process);
	}
	return process;
}

static void task_add(struct task_source *self, pid_t pid, pid_t tid, uint64_t born)
{
	if (map_get(&self->threads, map_mix(pid, tid)))
		return;

	struct timed_process *process = task_process(self, pid);
	struct timed_thread *thread = mem_new(struct timed_thread);

	*thread =
		(struct timed_thread){ .tid = tid, .index = process->threads.count, .born = born };
	vec_push(&process->threads, thread);
	process->unread++;
	map_put_pointer(&self->threads, map_mix(pid, tid), thread);
}

static void task_remove(struct task_source *self, struct timed_process *process,
			struct timed_thread *thread)
{
	struct timed_thread *last = process->threads.at[--process->threads.count];

	last->index = thread->index;
	process->threads.at[last->index] = last;
	process->unread -= !thread->is_read;
	map_remove(&self->threads, map_mix(process->pid, thread->tid));
	free(thread);
	if (process->threads.count)
		return;
	map_remove(&self->processes, (uint64_t)process->pid);
	vec_free(&process->threads);
	free(process);
}

static void task_add_threads(struct task_source *self, pid_t pid)
{
	CLEANUP(pid_list_deinit) struct pid_list tids = { 0 };

	proc_list(pid, &tids);
	vec_for_each(tid, &tids)
		task_add(self, pid, *tid, 0);
}

static void task_add_target(struct task_source *self)
{
	CLEANUP(pid_list_deinit) struct pid_list pids = { 0 };

	if (target_is_threads(self->target)) {
		vec_for_each(place, &self->target->places)
			task_add(self, place->pid, place->tid, 0);
		return;
	}
	target_list_processes(self->target, &pids);
	vec_for_each(pid, &pids)
		if (!map_get(&self->processes, (uint64_t)*pid))
			task_add_threads(self, *pid);
}

/* /proc gives it in ticks, so it is not worth a look until the thread has run for one. */
static void task_read_kernel_time(pid_t pid, struct timed_thread *thread)
{
	if (thread->running - thread->split_at < proc_tick())
		return;

	struct proc_stat stat;

	if (proc_read_stat(pid, thread->tid, &stat))
		thread->kernel_known = stat.kernel;
	thread->split_at = thread->running;
}

/* A thread's first reading gives a row even if it has not run, which says that it is covered. */
static void task_read_thread(struct timed_process *process, struct timed_thread *thread,
			     struct raw_batch *batch, uint64_t now, uint64_t span)
{
	AUTO_FREE char *text =
		file_read_text("/proc/%d/task/%d/schedstat", process->pid, thread->tid);
	const struct timed_thread before = *thread;
	char *rest;

	process->unread -= !thread->is_read;
	thread->is_read = true;
	thread->was_busy = false;
	if (!text)
		return;

	uint64_t running = strtoull(text, &rest, 10), runnable = strtoull(rest, NULL, 10);
	uint64_t ran = sub_or_zero(running, before.running);
	struct task_time_row row = { .span = MIN(span, sub_or_zero(now, thread->born)) };

	thread->running += ran;
	thread->runnable = runnable;
	thread->was_busy = ran;
	process->explained += ran;
	task_read_kernel_time(process->pid, thread);
	row.kernel = MIN(sub_or_zero(thread->kernel_known, thread->kernel), ran);
	thread->kernel += row.kernel;
	row.user = ran - row.kernel;
	row.runnable = sub_or_zero(runnable, before.runnable);
	if (!before.is_read && !thread->born)
		row = (struct task_time_row){ 0 };
	else if (before.is_read && !ran && !row.runnable)
		return;

	struct raw_event *event = raw_batch_add_row(batch, now, TABLE_TASK_TIME, &row, NULL);

	event->pid = (uint32_t)process->pid;
	event->tid = (uint32_t)thread->tid;
}

/* False if it is gone. */
static bool task_read_process(struct task_source *self, struct timed_process *process,
			      struct raw_batch *batch, uint64_t span)
{
	if (!process->has_clock)
		process->has_clock = !clock_getcpuclockid(process->pid, &process->clock);

	struct timespec clock;

	if (!process->has_clock || clock_gettime(process->clock, &clock))
		return false;

	uint64_t total = (uint64_t)clock.tv_sec * SEC + (uint64_t)clock.tv_nsec;
	VEC(struct timed_thread *) quiet = { 0 };

	if (total <= process->explained && !process->unread)
		return true;
	map_put(&self->shared->cpu_times, (uint64_t)process->pid,
		MAX(sub_or_zero(total, process->explained), 1));
	vec_for_each(thread, &process->threads) {
		if ((*thread)->was_busy || !(*thread)->is_read)
			task_read_thread(process, *thread, batch, self->pace.taken, span);
		else
			vec_push(&quiet, *thread);
	}
	for (size_t i = 0; i < quiet.count && process->explained < total; i++)
		task_read_thread(process, quiet.at[i], batch, self->pace.taken, span);
	/* The rest was used by threads that have ended, or that are not watched. */
	process->explained = MAX(process->explained, total);
	vec_free(&quiet);
	return true;
}

static void task_remove_process(struct task_source *self, struct timed_process *process)
{
	for (size_t left = process->threads.count; left--;)
		task_remove(self, process, process->threads.at[left]);
}

static void task_take(struct task_source *self, struct raw_batch *batch, uint64_t span)
{
	VEC(struct timed_process *) gone = { 0 };

	map_for_each(slot, &self->processes)
		if (!task_read_process(self, slot->pointer, batch, span))
			vec_push(&gone, slot->pointer);
	vec_for_each(process, &gone)
		task_remove_process(self, *process);
	vec_free(&gone);
	/* A row with no thread says that those without a row have not run. */
	raw_batch_add_row(batch, self->pace.taken, TABLE_TASK_TIME,
			  &(struct task_time_row){ .span = span }, NULL);
}

static bool task_start(struct source *source, struct raw_batch *batch, uint64_t now,
		       struct error *err UNUSED)
{
	struct task_source *self = CONTAINER_OF(source, struct task_source, source);

	self->pace.taken = now;
	task_add_target(self);
	task_take(self, batch, 0);
	return true;
}

/* Forks are reported for more tasks than a cgroup or chosen threads. */
static bool task_follows_fork(const struct task_source *self, const struct raw_event *event)
{
	if (target_is_threads(self->target))
		return map_get(&self->threads,
			       map_mix(event->fork.parent_pid, event->fork.parent_tid));
	return !target_is_cgroup(self->target) || map_get(&self->processes, event->fork.parent_pid);
}

static void task_changed(struct source *source, struct raw_batch *batch,
			 const struct raw_event *event)
{
	struct task_source *self = CONTAINER_OF(source, struct task_source, source);
	struct timed_process *process = map_get_pointer(&self->processes, event->pid);
	struct timed_thread *thread =
		map_get_pointer(&self->threads, map_mix(event->pid, event->tid));
	pid_t pid = (pid_t)event->pid, tid = (pid_t)event->tid;

	if (event->kind == RAW_FORK) {
		if (task_follows_fork(self, event))
			task_add(self, pid, tid, event->time);
	} else if (event->kind == RAW_COMM && (process || target_is_cpus(self->target))) {
		/* An exit came first if another thread called exec. */
		task_add(self, pid, pid, 0);
	} else if (event->kind == RAW_EXIT && thread) {
		/* A process keeps its times until its parent has waited for it. */
		if (pid == tid && thread->is_read)
			task_read_thread(process, thread, batch, event->time,
					 sub_or_zero(event->time, self->pace.taken));
		task_remove(self, process, thread);
	}
}

static void task_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct task_source *self = CONTAINER_OF(source, struct task_source, source);
	uint64_t span = pace_begin(&self->pace, now);

	if (!span)
		return;
	if (target_is_cgroup(self->target)) /* processes also join by being moved */
		task_add_target(self);
	task_take(self, batch, span);
	pace_end(&self->pace);
}

static void task_stop(struct source *source)
{
	CONTAINER_OF(source, struct task_source, source)->pace.forced = true;
}

static void task_destroy(struct source *source)
{
	struct task_source *self = CONTAINER_OF(source, struct task_source, source);

	map_for_each(slot, &self->threads)
		free(slot->pointer);
	map_for_each(slot, &self->processes) {
		struct timed_process *process = slot->pointer;

		vec_free(&process->threads);
		free(process);
	}
	map_deinit(&self->threads);
	map_deinit(&self->processes);
	free(self);
}

struct source *task_source_open(const struct source_setup *setup, struct error *err UNUSED)
{
	static const struct source_ops ops = { .start = task_start,
					       .task_changed = task_changed,
					       .read = task_read,
					       .stop = task_stop,
					       .destroy = task_destroy };
	static const struct source_ops idle = { .destroy = task_destroy };
	struct task_source *self = mem_new(struct task_source);

	/* A thread's times are not kept by CPU, and `stat` has no use for them. */
	self->source.ops = setup->target->chosen_cpus || setup->options->no_sampling ? &idle : &ops;
	self->target = setup->target;
	self->shared = setup->shared;
	return &self->source;
}
