// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For --off-cpu: reads blocked threads' stacks through /proc. No switch reports those that are
 * blocked at the start, and a user who may not sample the kernel gets switches without stacks.
 */
#include <asm/perf_regs.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "profile/wait_classify.h"
#include "capture/source.h"

/* In the order of perf's numbers. A system call's first two arguments tell which lock it awaits. */
struct blocked_registers {
#ifdef __aarch64__
	uint64_t first, second;
#else
	uint64_t second, first;
#endif
	uint64_t sp, pc;
};

#ifdef __aarch64__
#define ARGUMENTS (1ULL << PERF_REG_ARM64_X0 | 1ULL << PERF_REG_ARM64_X1)
#define SP_AND_PC (1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC)
#else
#define ARGUMENTS (1ULL << PERF_REG_X86_DI | 1ULL << PERF_REG_X86_SI)
#define SP_AND_PC (1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP)
#endif

#define STACK_BYTES (64 * KIB)

enum {
	COST_FACTOR = 50, /* it may use one part in so many of a core */
	STACKS_AT_ONCE = 256
};

struct blocked_source {
	struct source source;
	const struct target *target;
	enum call_graph call_graph;
	struct map unread; /* tid to pid, of threads that have blocked since they were read */
	uint64_t due;
	char stack[STACK_BYTES];
};

/*
 * The file has a system call's number, its arguments if there is one, the stack pointer and the
 * program counter. Reading it needs ptrace rights. Returns the mask of what it had, or 0.
 */
static uint64_t blocked_read_registers(const struct target_place *place,
				       struct blocked_registers *registers)
{
	AUTO_FREE char *text = file_read_text("/proc/%d/task/%d/syscall", place->pid, place->tid);
	uint64_t values[8];
	size_t count = 0;

	for (char *at = text; at && count < ARRAY_SIZE(values) && (at = strchr(at, ' '));)
		values[count++] = strtoull(++at, NULL, 16);
	if (count < 2)
		return 0;
	*registers = (struct blocked_registers){ .first = values[0],
						 .second = values[1],
						 .sp = values[count - 2],
						 .pc = values[count - 1] };
	return count > 2 ? ARGUMENTS | SP_AND_PC : SP_AND_PC;
}

/* Fills in the switch of a thread that is blocked in a user's program; otherwise false. */
static bool blocked_read(struct blocked_source *self, const struct target_place *place,
			 struct raw_event *event, struct blocked_registers *registers)
{
	struct raw_sample *sample = &event->sample;
	struct proc_stat stat;

	*event = (struct raw_event){
		.pid = place->pid, .tid = place->tid, .kind = RAW_SWITCH_OUT, .cpu = CPU_NONE
	};
	if (!proc_read_stat(place->pid, place->tid, &stat) || !strchr("SDTt", stat.state))
		return false;

	uint64_t mask = blocked_read_registers(place, registers);

	/* A kernel thread. */
	if (mask && !registers->sp)
		return false;

	AUTO_FREE char *function = file_read_text("/proc/%d/task/%d/wchan", place->pid, place->tid);

	sample->state = stat.state == 'D' ? RAW_STATE_IO : RAW_STATE_SLEEPING;
	sample->wait = function ? wait_classify(text_trim(function), true).wait : WAIT_NONE;
	sample->ip = registers->pc;
	if (mask && self->call_graph != CALL_GRAPH_NONE) {
		struct iovec here = { self->stack, STACK_BYTES };
		struct iovec there = { (void *)registers->sp, STACK_BYTES };
		ssize_t size = process_vm_readv(place->tid, &here, 1, &there, 1, 0);

		sample->registers = mask & ARGUMENTS ? (void *)registers : &registers->sp;
		sample->register_mask = mask;
		sample->stack = self->stack;
		sample->stack_size = (uint32_t)MAX(size, 0);
	}
	return true;
}

static void blocked_add(struct blocked_source *self, struct raw_batch *batch,
			const struct target_place *place, uint64_t time)
{
	struct raw_event event;
	struct blocked_registers registers = { 0 };

	if (!blocked_read(self, place, &event, &registers))
		return;
	event.time = time;
	raw_batch_add_sample(batch, &event);
}

/* Adds the stack of a wait that a switch began. With no state, the event begins none itself. */
static void blocked_add_stack(struct blocked_source *self, struct raw_batch *batch,
			      const struct target_place *place)
{
	AUTO_FREE char *before =
		file_read_text("/proc/%d/task/%d/schedstat", place->pid, place->tid);
	struct blocked_registers registers = { 0 };
	struct raw_event event;

	if (!blocked_read(self, place, &event, &registers) || !event.sample.ip)
		return;
	event.time = clock_now();
	event.sample.state = RAW_STATE_UNKNOWN;

	AUTO_FREE char *after =
		file_read_text("/proc/%d/task/%d/schedstat", place->pid, place->tid);

	/* If it ran meanwhile, the stack may be torn, or another wait's. */
	if (before && after && !strcmp(before, after))
		raw_batch_add_sample(batch, &event);
	else if (after)
		map_put(&self->unread, place->tid, place->pid);
}

static void blocked_task_blocked(struct source *source, pid_t pid, pid_t tid)
{
	map_put(&CONTAINER_OF(source, struct blocked_source, source)->unread, tid, pid);
}

static uint64_t blocked_poll(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct blocked_source *self = CONTAINER_OF(source, struct blocked_source, source);
	struct target_place places[STACKS_AT_ONCE];
	size_t count = 0;

	if (!self->unread.count)
		return 0;
	if (now < self->due)
		return self->due - now;

	uint64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);

	map_for_each(slot, &self->unread)
		if (count < STACKS_AT_ONCE)
			places[count++] =
				(struct target_place){ (pid_t)slot->key, (pid_t)slot->value };
	for (size_t i = 0; i < count; i++) {
		map_remove(&self->unread, places[i].tid);
		blocked_add_stack(self, batch, &places[i]);
	}
	self->due = now + (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_time) * COST_FACTOR + 1;
	return self->unread.count ? self->due - now : 0;
}

static void blocked_add_machine(struct blocked_source *self, struct raw_batch *batch, uint64_t now)
{
	struct pid_list pids = { 0 }, tids = { 0 };

	target_list_processes(self->target, &pids);
	vec_for_each(pid, &pids) {
		tids.count = 0;
		proc_list(*pid, &tids);
		vec_for_each(tid, &tids)
			blocked_add(self, batch, &(struct target_place){ *tid, *pid }, now);
	}
	vec_free(&pids);
	vec_free(&tids);
}

/* The sampler runs already, and `now` is before that, so its records replace these. */
static bool blocked_start(struct source *source, struct raw_batch *batch, uint64_t now,
			  UNUSED struct error *err)
{
	struct blocked_source *self = CONTAINER_OF(source, struct blocked_source, source);
	const struct target *target = self->target;

	/* A thread could wake on a CPU that is not watched, and its wait would never end. */
	if (target->chosen_cpus || target_starts_at_exec(target))
		return true;
	if (!target_is_tasks(target))
		blocked_add_machine(self, batch, now);
	else
		vec_for_each(place, &target->places)
			blocked_add(self, batch, place, now);
	return true;
}

static void blocked_destroy(struct source *source)
{
	struct blocked_source *self = CONTAINER_OF(source, struct blocked_source, source);

	map_deinit(&self->unread);
	free(self);
}

struct source *blocked_source_open(const struct source_setup *setup, UNUSED struct error *err)
{
	static const struct source_ops ops = { .start = blocked_start,
					       .task_blocked = blocked_task_blocked,
					       .poll = blocked_poll,
					       .destroy = blocked_destroy };
	struct blocked_source *self = mem_new(struct blocked_source);

	self->source.ops = &ops;
	self->target = setup->target;
	self->call_graph = setup->options->call_graph;
	return &self->source;
}
