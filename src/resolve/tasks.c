// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/tasks.h"

#include "base/clock.h"

/* Samples from a thread's last moments, and its last readings, come after its exit record. */
#define LINGER (3 * SEC)

/* Returns whether that changed it. NULL changes nothing. */
static bool text_replace(char **text, const char *with)
{
	if (!with || (*text && !strcmp(*text, with)))
		return false;

	char *copy = mem_strdup(with);

	free(*text);
	*text = copy;
	return true;
}

static void process_send(struct process *process, struct open_segment *segment)
{
	struct builder *builder = &segment->builder;

	if (process->segment != segment->number + 1)
		process->row.id = builder_new_id(builder, TABLE_PROCESS);
	process->segment = segment->number + 1;
	process->row.name = builder_text(builder, process->name);
	process->row.arguments = builder_text(builder, process->arguments);
	process->row.cgroup = builder_text(builder, process->cgroup);
	process->row.vm = builder_text(builder, process->vm);
	builder_add(builder, TABLE_PROCESS, &process->row);
}

static void thread_send(struct thread *thread, struct open_segment *segment, bool new_row)
{
	if (thread->process->segment != segment->number + 1)
		process_send(thread->process, segment);
	if (new_row || thread->segment != segment->number + 1) {
		thread->row.id = builder_new_id(&segment->builder, TABLE_THREAD);
		thread->sampled = false;
	}
	thread->segment = segment->number + 1;
	thread->row.process = thread->process->row.id;
	thread->row.name = builder_text(&segment->builder, thread->name);
	builder_add(&segment->builder, TABLE_THREAD, &thread->row);
}

uint32_t thread_id(struct thread *thread, struct open_segment *segment)
{
	if (thread->segment != segment->number + 1)
		thread_send(thread, segment, false);
	return thread->row.id;
}

uint32_t thread_guest_id(struct thread *thread, struct open_segment *segment, uint32_t guest_pid,
			 const char *guest_name)
{
	text_id name = builder_text(&segment->builder, guest_name);
	uint64_t key = (uint64_t)guest_pid << 32 | name;

	thread_id(thread, segment);
	if (thread->guest_segment != thread->segment)
		map_deinit(&thread->guest_rows);
	thread->guest_segment = thread->segment;
	if (!map_get(&thread->guest_rows, key)) {
		struct thread_row row = thread->row;

		row.id = builder_new_id(&segment->builder, TABLE_THREAD);
		row.guest_pid = guest_pid;
		row.guest_name = name;
		builder_add(&segment->builder, TABLE_THREAD, &row);
		map_put(&thread->guest_rows, key, row.id);
	}
	return (uint32_t)map_get(&thread->guest_rows, key);
}

void thread_set_vcpu(struct thread *thread, struct open_segment *segment, uint32_t vcpu)
{
	if (!vcpu || vcpu == thread->row.vcpu)
		return;
	thread->row.vcpu = vcpu;
	thread_send(thread, segment, false);
}

static void process_changed(const struct tasks *tasks, struct process *process,
			    struct open_segment *segment)
{
	if (process->segment || !tasks->lazy)
		process_send(process, segment);
}

static void thread_changed(const struct tasks *tasks, struct thread *thread,
			   struct open_segment *segment, bool renamed)
{
	if (thread->segment || !tasks->lazy)
		thread_send(thread, segment, renamed && thread->sampled);
}

static struct process *process_create(struct tasks *tasks, uint32_t pid,
				      const struct process *parent)
{
	struct process *process = mem_new(struct process);

	process->row.pid = pid;
	process->row.serial = ++tasks->serials;
	if (parent) {
		process->row.parent = parent->row.serial;
		text_replace(&process->name, parent->name);
		text_replace(&process->arguments, parent->arguments);
		text_replace(&process->cgroup, parent->cgroup);
		process->space = space_fork(parent->space, pid);
	} else {
		process->name = pid ? mem_printf(":%d", (int)pid) : mem_strdup("swapper");
		process->space = space_create(tasks->symbols, pid, NULL);
	}
	map_put_pointer(&tasks->processes, pid, process);
	return process;
}

static void thread_destroy(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	if (map_get_pointer(&tasks->threads, thread->row.tid) == thread)
		map_remove(&tasks->threads, thread->row.tid);
	map_deinit(&thread->guest_rows);
	free(thread->name);
	free(thread);
	if (--process->threads)
		return;
	if (map_get_pointer(&tasks->processes, process->row.pid) == process)
		map_remove(&tasks->processes, process->row.pid);
	space_destroy(process->space);
	free(process->name);
	free(process->arguments);
	free(process->cgroup);
	free(process->vm);
	free(process);
}

/* Returns whether it was alive. */
static bool thread_end(struct tasks *tasks, struct thread *thread, uint64_t time)
{
	if (thread->row.end)
		return false;
	thread->row.end = MAX(time, 1);
	thread->process->living--;
	vec_push(&tasks->ended, thread);
	return true;
}

static struct thread *thread_create(struct tasks *tasks, struct process *process, uint32_t tid,
				    const char *name, uint64_t time)
{
	struct thread *thread = mem_new(struct thread),
		      *old = map_get_pointer(&tasks->threads, tid);

	/* The last holder of this tid is gone, whether or not that was reported. */
	if (old)
		thread_end(tasks, old, time);
	thread->row = (struct thread_row){ .tid = tid, .serial = ++tasks->serials, .start = time };
	thread->name = mem_strdup(name);
	thread->process = process;
	process->threads++;
	process->living++;
	map_put_pointer(&tasks->threads, tid, thread);
	return thread;
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = map_get_pointer(&tasks->threads, tid);

	if (thread && thread->process->row.pid == pid)
		return thread;

	struct process *process = map_get_pointer(&tasks->processes, pid);

	if (!process) {
		process = process_create(tasks, pid, NULL);
		/* Its leader keeps a process known while other threads come and go. */
		if (tid != pid)
			thread_create(tasks, process, pid, process->name, 0);
	}
	return thread_create(tasks, process, tid, process->name, 0);
}

static void tasks_fork(struct tasks *tasks, struct open_segment *segment,
		       const struct raw_event *event, uint64_t time)
{
	struct thread *parent = tasks_thread(tasks, event->fork.parent_pid, event->fork.parent_tid);
	struct process *process = parent->process;

	/* perf.data describes a thread that was already there as forked by its process's parent. */
	if (event->pid != event->tid) {
		process = tasks_thread(tasks, event->pid, event->pid)->process;
	} else if (event->pid != event->fork.parent_pid) {
		process = process_create(tasks, event->pid, process);
		process->row.start = time;
		text_replace(&process->name, parent->name);
	}
	thread_changed(tasks, thread_create(tasks, process, event->tid, parent->name, time),
		       segment, false);
}

static void process_tell_escape(const struct process *process, struct open_segment *segment,
				uint64_t time)
{
	AUTO_FREE char *sentence = mem_printf(
		"The kernel ended the profiling of %s as it started, as it does for a program that "
		"is setuid, has capabilities or cannot be read. Its time and its children's are "
		"missing; sudo sampletop -a sees them.",
		process->name);
	uint64_t known = segment->builder.sizes[TABLE_TEXT];
	text_id text = builder_text(&segment->builder, sentence);

	/* Once a segment for each name. */
	if (text >= known)
		builder_add(&segment->builder, TABLE_NOTICE, &(struct notice_row){ time, text });
}

static void tasks_exit(struct tasks *tasks, struct open_segment *segment, struct thread *thread,
		       uint64_t time)
{
	struct process *process = thread->process;

	if (!thread_end(tasks, thread, time))
		return;
	if (process->is_loading && tasks->inherited)
		process_tell_escape(process, segment, time);
	process->leader_exited |= thread->row.tid == process->row.pid;
	if (process->leader_exited && !process->living) {
		process->row.end = thread->row.end;
		process_changed(tasks, process, segment);
	}
	thread_changed(tasks, thread, segment, false);
}

static void tasks_rename(struct tasks *tasks, struct open_segment *segment, struct thread *thread,
			 const char *name)
{
	struct process *process = thread->process;

	if (thread->row.tid == process->row.pid && text_replace(&process->name, name))
		process_changed(tasks, process, segment);
	if (text_replace(&thread->name, name))
		thread_changed(tasks, thread, segment, true);
}

/* Gives a process a new leader, in place of one whose exit was reported. */
static struct thread *process_revive(struct tasks *tasks, struct process *process, const char *name,
				     uint64_t time)
{
	process->leader_exited = false;
	process->row.end = 0;
	return thread_create(tasks, process, process->row.pid, name, time);
}

static struct thread *tasks_exec(struct tasks *tasks, struct open_segment *segment,
				 struct thread *thread, uint64_t time)
{
	struct process *process = thread->process;
	struct space *old = process->space;

	process->space = space_create(tasks->symbols, process->row.pid, old);
	space_destroy(old);
	text_replace(&process->arguments, "");
	process->is_loading = true;
	if (!thread->row.end)
		return thread;

	/* Another thread called exec, and goes on under the id of the leader, which has exited. */
	map_for_each(slot, &tasks->threads) {
		struct thread *other = slot->pointer;

		if (other->process == process && thread_end(tasks, other, time))
			thread_changed(tasks, other, segment, false);
	}
	return process_revive(tasks, process, "", time);
}

static void tasks_map(struct tasks *tasks, struct open_segment *segment, struct thread *thread,
		      const struct raw_event *event, uint64_t time)
{
	struct process *process = thread->process;

	/* The exec of a setuid program drops its events, and the kernel reports that as an exit. */
	if (process->is_loading && process->row.end) {
		thread = process_revive(tasks, process, thread->name, time);
		process_changed(tasks, process, segment);
		thread_changed(tasks, thread, segment, false);
	}
	process->is_loading = false;
	space_map(process->space, &event->mmap, event->tid, event->time);
}

static void tasks_describe(struct tasks *tasks, struct open_segment *segment, struct thread *thread,
			   const struct raw_task *facts)
{
	struct process *process = thread->process;
	const struct process *parent =
		facts->parent ? map_get_pointer(&tasks->processes, facts->parent) : NULL;
	bool changed = text_replace(&process->arguments, facts->arguments);

	changed |= text_replace(&process->cgroup, facts->cgroup);
	changed |= text_replace(&process->vm, facts->vm);
	if (facts->inner_pid && facts->inner_pid != process->row.inner_pid) {
		process->row.inner_pid = facts->inner_pid;
		changed = true;
	}
	if (parent && parent != process && !process->row.parent) {
		process->row.parent = parent->row.serial;
		changed = true;
	}
	if (changed)
		process_changed(tasks, process, segment);
	if (facts->cpu_time && thread->row.start) {
		thread->row.cpu_time = facts->cpu_time;
		thread_changed(tasks, thread, segment, false);
	}
	tasks_rename(tasks, segment, thread, facts->name);
	thread_set_vcpu(thread, segment, facts->vcpu);
}

void tasks_apply(struct tasks *tasks, struct open_segment *segment, const struct raw_event *event,
		 uint64_t time)
{
	if (event->kind == RAW_FORK) {
		tasks_fork(tasks, segment, event, time);
		return;
	}

	struct thread *thread = tasks_thread(tasks, event->pid, event->tid);

	if (event->kind == RAW_MMAP) {
		tasks_map(tasks, segment, thread, event, time);
	} else if (event->kind == RAW_EXIT) {
		tasks_exit(tasks, segment, thread, time);
	} else if (event->kind == RAW_TASK) {
		tasks_describe(tasks, segment, thread, &event->task);
	} else {
		if (event->comm.is_exec)
			thread = tasks_exec(tasks, segment, thread, time);
		tasks_rename(tasks, segment, thread, event->comm.name);
	}
}

void tasks_expire(struct tasks *tasks, uint64_t time)
{
	size_t gone = 0, kept = 0;

	for (; gone < tasks->ended.count && tasks->ended.at[gone]->row.end + LINGER < time;
	     gone++) {
		struct thread *thread = tasks->ended.at[gone];

		/* An exited leader stays for as long as its process does, as in the kernel. */
		if (thread->holders ||
		    (thread->process->living &&
		     map_get_pointer(&tasks->threads, thread->process->row.pid) == thread))
			tasks->ended.at[kept++] = thread;
		else
			thread_destroy(tasks, thread);
	}
	vec_remove(&tasks->ended, kept, gone - kept);
}

void tasks_deinit(struct tasks *tasks)
{
	map_for_each(slot, &tasks->threads)
		thread_end(tasks, slot->pointer, 1);
	vec_for_each(thread, &tasks->ended)
		thread_destroy(tasks, *thread);
	vec_free(&tasks->ended);
	map_deinit(&tasks->threads);
	map_deinit(&tasks->processes);
}
