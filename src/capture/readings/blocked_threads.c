// SPDX-License-Identifier: GPL-2.0-or-later
/* For --off-cpu: the threads that are already blocked at the start, and may never wake. */
#include <asm/perf_regs.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "profile/wait_classify.h"
#include "capture/source.h"

#ifdef __aarch64__
#define SP_AND_PC (1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC)
#else
#define SP_AND_PC (1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP)
#endif

#define STACK_BYTES (64 * KIB)

struct sleepers {
	struct source source;
	const struct target *target;
	enum call_graph call_graph;
	char stack[STACK_BYTES];
};

/* The file ends with the stack pointer and the program counter. Reading it needs ptrace rights. */
static bool sleeper_read_registers(const struct target_place *place, uint64_t sp_and_pc[2])
{
	AUTO_FREE char *text = file_read_text("/proc/%d/task/%d/syscall", place->pid, place->tid);

	for (int i = 1; i >= 0; i--) {
		char *space = text ? strrchr(text, ' ') : NULL;

		if (!space)
			return false;
		sp_and_pc[i] = strtoull(space, NULL, 16);
		*space = '\0';
	}
	return true;
}

static void sleepers_add(struct sleepers *sleepers, struct raw_batch *batch,
			 const struct target_place *place, uint64_t time)
{
	struct raw_event event = { .time = time,
				   .pid = place->pid,
				   .tid = place->tid,
				   .kind = RAW_SWITCH_OUT,
				   .cpu = CPU_NONE };
	struct raw_sample *sample = &event.sample;
	struct proc_stat stat;
	uint64_t sp_and_pc[2] = { 0 };

	if (!proc_read_stat(place->pid, place->tid, &stat) || !strchr("SDTt", stat.state))
		return;

	bool has_registers = sleeper_read_registers(place, sp_and_pc);

	/* A kernel thread. */
	if (has_registers && !sp_and_pc[0])
		return;

	AUTO_FREE char *function = file_read_text("/proc/%d/task/%d/wchan", place->pid, place->tid);

	sample->state = stat.state == 'D' ? RAW_STATE_IO : RAW_STATE_SLEEPING;
	sample->wait = function ? wait_classify(text_trim(function), true).wait : WAIT_NONE;
	sample->ip = sp_and_pc[1];
	if (has_registers && sleepers->call_graph != CALL_GRAPH_NONE) {
		struct iovec here = { sleepers->stack, STACK_BYTES };
		struct iovec there = { (void *)sp_and_pc[0], STACK_BYTES };
		ssize_t size = process_vm_readv(place->tid, &here, 1, &there, 1, 0);

		sample->registers = sp_and_pc;
		sample->register_mask = SP_AND_PC;
		sample->stack = sleepers->stack;
		sample->stack_size = (uint32_t)MAX(size, 0);
	}
	raw_batch_add_sample(batch, &event);
}

static void sleepers_add_machine(struct sleepers *sleepers, struct raw_batch *batch, uint64_t now)
{
	struct pid_list pids = { 0 }, tids = { 0 };

	target_list_processes(sleepers->target, &pids);
	vec_for_each(pid, &pids) {
		tids.count = 0;
		proc_list(*pid, &tids);
		vec_for_each(tid, &tids)
			sleepers_add(sleepers, batch, &(struct target_place){ *tid, *pid }, now);
	}
	vec_free(&pids);
	vec_free(&tids);
}

/* The sampler runs already, and `now` is before that, so its records replace these. */
static bool sleepers_start(struct source *source, struct raw_batch *batch, uint64_t now,
			   UNUSED struct error *err)
{
	struct sleepers *sleepers = CONTAINER_OF(source, struct sleepers, source);
	const struct target *target = sleepers->target;

	/* A thread could wake on a CPU that is not watched, and its wait would never end. */
	if (target->chosen_cpus || target_starts_at_exec(target))
		return true;
	if (!target_is_tasks(target))
		sleepers_add_machine(sleepers, batch, now);
	else
		vec_for_each(place, &target->places)
			sleepers_add(sleepers, batch, place, now);
	return true;
}

static void sleepers_destroy(struct source *source)
{
	free(CONTAINER_OF(source, struct sleepers, source));
}

struct source *blocked_source_open(const struct source_setup *setup, UNUSED struct error *err)
{
	static const struct source_ops ops = { .start = sleepers_start,
					       .destroy = sleepers_destroy };
	struct sleepers *sleepers = mem_new(struct sleepers);

	sleepers->source.ops = &ops;
	sleepers->target = setup->target;
	sleepers->call_graph = setup->options->call_graph;
	return &sleepers->source;
}
