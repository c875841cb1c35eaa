// SPDX-License-Identifier: GPL-2.0-or-later
/* The threads that read Python's frames right after each sample. */
#include "pipeline/frame_readers.h"

#include <signal.h>

#include "base/clock.h"
#include "base/thread.h"

/* Other programs' samples signal the readers too, so that stops once Python has been idle so long.
 */
#define IDLE_TIME (2 * SEC)

enum {
	SAMPLES_AT_ONCE = 256
};

struct frame_reader {
	struct python_sampler *python;
	struct source *source;
	unsigned cpu;
	atomic_bool stopping;
	struct thread_handle thread;
};

/* Reads each thread once, the latest first: only that one can still be where it was sampled. */
static void frame_reader_read(struct frame_reader *reader, struct sample_note *notes, size_t count)
{
	uint64_t times[SAMPLES_AT_ONCE];

	while (count) {
		struct sample_note latest = notes[count - 1];
		size_t taken = 0, kept = 0;

		for (size_t i = 0; i < count; i++) {
			if (notes[i].tid == latest.tid)
				times[taken++] = notes[i].time;
			else
				notes[kept++] = notes[i];
		}
		count = kept;
		if (latest.pid)
			python_sampler_read(reader->python, latest.pid, latest.tid, times, taken);
	}
}

static void *frame_reader_run(void *data)
{
	struct frame_reader *reader = data;
	struct sample_note notes[SAMPLES_AT_ONCE];
	cpu_set_t *cpus = CPU_ALLOC(reader->cpu + 1);
	size_t size = CPU_ALLOC_SIZE(reader->cpu + 1), count;
	uint64_t position = 0;
	sigset_t signals;

	/* Where that CPU is not allowed, frames are read from another, and a little late. */
	CPU_ZERO_S(size, cpus);
	CPU_SET_S(reader->cpu, size, cpus);
	sched_setaffinity(0, size, cpus);
	CPU_FREE(cpus);
	thread_ask_priority();
	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	while (!reader->stopping) {
		count = reader->source->ops->peek(reader->source, reader->cpu, &position, notes,
						  SAMPLES_AT_ONCE);
		frame_reader_read(reader, notes, count);
		if (count < SAMPLES_AT_ONCE)
			sigwaitinfo(&signals, NULL);
	}
	return NULL;
}

static void frame_readers_start(struct frame_readers *readers, const struct sources *sources)
{
	struct error ignored;

	cpuset_for_each(cpu, &sources->target->cpus) {
		struct frame_reader *reader = mem_new(struct frame_reader);

		*reader = (struct frame_reader){
			readers->python, sources->sampler, cpu, false, { 0 }
		};
		/* Without it, frames are read when their sample is unwound, and checked likewise.
		 */
		thread_start(&reader->thread, "frames", frame_reader_run, reader, &ignored);
		vec_push(&readers->all, reader);
	}
}

/* The kernel names a thread's CPU clock after its id, which pthreads has no call for. */
static pid_t thread_kernel_id(const struct thread_handle *thread)
{
	clockid_t clock;

	return thread->started && !pthread_getcpuclockid(thread->id, &clock) ? ~(clock >> 3) : 0;
}

static void frame_readers_read_blocked(struct python_sampler *python, const struct raw_event *event)
{
	const struct raw_sample *sample = &event->sample;
	struct regs regs;

	regs_from_perf(&regs, ARCH_HOST, sample->register_mask, sample->registers, false);
	python_sampler_read_blocked(python, event->pid,
				    &(struct unwind_input){ .time = event->time,
							    .tid = event->tid,
							    .regs = &regs,
							    .stack = sample->stack,
							    .stack_size = sample->stack_size });
}

void frame_readers_observe(struct python_sampler *python, const struct raw_batch *batch,
			   size_t first)
{
	for (size_t i = first; python && i < batch->events.count; i++) {
		const struct raw_event *event = batch->events.at[i];

		if (event->kind == RAW_MMAP)
			python_sampler_map(python, event->pid, &event->mmap, event->time);
		else if (event->kind == RAW_FORK && event->pid != event->fork.parent_pid)
			python_sampler_fork(python, event->pid, event->fork.parent_pid,
					    event->time);
		else if ((event->kind == RAW_EXIT && event->pid == event->tid) ||
			 (event->kind == RAW_COMM && event->comm.is_exec))
			python_sampler_leave(python, event->pid, event->time);
		else if (event->kind == RAW_SWITCH_OUT && event->cpu == CPU_NONE &&
			 event->sample.stack_size)
			frame_readers_read_blocked(python, event);
	}
}

static bool frame_readers_are_wanted(struct frame_readers *readers, const struct raw_batch *batch,
				     size_t first)
{
	uint64_t now = clock_now();
	bool has_others = false;
	uint32_t other = 0;

	if (!python_sampler_watches(readers->python, 0)) {
		readers->last_python = 0;
		return false;
	}
	for (size_t i = first; i < batch->events.count; i++) {
		const struct raw_event *event = batch->events.at[i];

		has_others |= event->kind == RAW_SAMPLE;
		if ((event->kind != RAW_SAMPLE && event->kind != RAW_MMAP) || !event->pid ||
		    event->pid == other)
			continue;
		if (python_sampler_watches(readers->python, event->pid)) {
			readers->last_python = now;
			return true;
		}
		other = event->pid;
	}
	if (!readers->last_python) {
		readers->last_python = now;
		return true;
	}
	return readers->wanted && (!has_others || now < readers->last_python + IDLE_TIME);
}

void frame_readers_step(struct frame_readers *readers, const struct sources *sources,
			const struct raw_batch *batch, size_t first)
{
	frame_readers_observe(readers->python, batch, first);
	if (!readers->python || frame_readers_are_wanted(readers, batch, first) == readers->wanted)
		return;
	readers->wanted = !readers->wanted;
	if (!sources->sampler->ops->signal_samples)
		return;
	if (!readers->all.count)
		frame_readers_start(readers, sources);
	vec_for_each(reader, &readers->all)
		sources->sampler->ops->signal_samples(
			sources->sampler, (*reader)->cpu,
			readers->wanted ? thread_kernel_id(&(*reader)->thread) : 0);
}

void frame_readers_stop(struct frame_readers *readers)
{
	if (readers->python)
		python_sampler_use_module(readers->python, -1);
	vec_for_each(each, &readers->all) {
		struct frame_reader *reader = *each;

		reader->stopping = true;
		if (reader->thread.started)
			pthread_kill(reader->thread.id, SIGIO);
		thread_join(&reader->thread);
		free(reader);
	}
	vec_free(&readers->all);
}
