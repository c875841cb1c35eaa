// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds the task that a vCPU ran from its stack pointer or CR3, by an index of the guest's task
 * list. This happens a moment after the sample, so it misses a task that has ended since.
 */
#include "symbols/guest/kernel.h"

#define STACK_BYTES (16 * KIB)

enum {
	TASKS_MAX = 65536,
	CPUS_MAX = 4096,
};

bool guest_tasks_layout(const struct guest_kernel *kernel, struct guest_task_layout *layout)
{
	*layout = (struct guest_task_layout){ .root = kernel->paging.root,
					      .current = kernel->variables.current_task,
					      .group_leader = kernel->structs.task.group_leader,
					      .tgid = kernel->structs.task.tgid,
					      .comm = kernel->structs.task.comm };
	return kernel->structs.task.is_known && kernel->variables.current_task;
}

static uint64_t task_stack(struct guest_kernel *kernel, uint64_t task)
{
	return memory_u64(guest_kernel_memory(kernel), task + kernel->structs.task.stack);
}

/* As CR3 would have it, or 0 for a kernel thread. */
static uint64_t task_table(struct guest_kernel *kernel, uint64_t task)
{
	struct memory *memory = guest_kernel_memory(kernel);
	uint64_t mm = memory_u64(memory, task + kernel->structs.task.mm), table;
	uint64_t pgd = mm ? memory_u64(memory, mm + kernel->structs.task.mm_pgd) : 0;

	return guest_paging_translate(&kernel->paging, pgd, &table) ? table : 0;
}

static void tasks_add_process(struct guest_kernel *kernel, uint64_t leader, size_t *budget)
{
	uint64_t signal =
		memory_u64(guest_kernel_memory(kernel), leader + kernel->structs.task.signal);
	struct guest_list threads =
		guest_list_start(kernel, signal + kernel->structs.task.signal_threads, budget);
	uint64_t table = 0;

	while (guest_list_next(&threads)) {
		uint64_t task = threads.node - kernel->structs.task.thread_node;

		if (!task)
			break;
		map_put(&kernel->tasks_by_stack, task_stack(kernel, task), task);
		/* The leader may have exited. After vfork, the child is the one that runs. */
		if (!table && (table = task_table(kernel, task)))
			map_put(&kernel->tasks_by_table, table, task);
	}
}

/* The idle tasks are on no list. */
static void tasks_add_idle(struct guest_kernel *kernel)
{
	const struct guest_variables *variables = &kernel->variables;
	struct memory *memory = guest_kernel_memory(kernel);
	uint32_t count = variables->idle_threads ? memory_u32(memory, variables->cpu_count) : 0;

	map_put(&kernel->tasks_by_stack, task_stack(kernel, variables->init_task),
		variables->init_task);
	for (uint64_t cpu = 0; cpu < MIN(count, CPUS_MAX); cpu++) {
		uint64_t base = memory_u64(memory, variables->cpu_offsets + 8 * cpu);
		uint64_t task = memory_u64(memory, base + variables->idle_threads);

		if (task)
			map_put(&kernel->tasks_by_stack, task_stack(kernel, task), task);
	}
}

/* Makes the index anew, unless it is newer than the sample already. */
static bool tasks_walk(struct guest_kernel *kernel, uint64_t time)
{
	uint64_t mark;
	size_t budget = TASKS_MAX;

	if (time < kernel->tasks_read_at || !kernel->structs.task.is_known ||
	    !kernel->variables.init_task || !guest_kernel_begin_work(kernel, &mark))
		return false;
	kernel->tasks_read_at = clock_now();
	map_deinit(&kernel->tasks_by_stack);
	map_deinit(&kernel->tasks_by_table);
	tasks_add_idle(kernel);

	struct guest_list leaders = guest_list_start(
		kernel, kernel->variables.init_task + kernel->structs.task.tasks, &budget);

	while (guest_list_next(&leaders))
		tasks_add_process(kernel, leaders.node - kernel->structs.task.tasks, &budget);
	guest_kernel_end_work(kernel, mark);
	return true;
}

/* False for a task that began after the sample, and so has inherited its stack or tables. */
static bool task_describe(struct guest_kernel *kernel, uint64_t task, uint64_t time,
			  struct guest_process *process)
{
	struct memory *memory = guest_kernel_memory(kernel);
	uint64_t leader = memory_u64(memory, task + kernel->structs.task.group_leader);
	uint64_t start = memory_u64(memory, task + kernel->structs.task.start_time);

	process->pid = memory_u32(memory, task + kernel->structs.task.tgid);
	return (!kernel->has_ticked || !process->pid || start <= time - kernel->booted_at) &&
	       memory_read(memory, leader + kernel->structs.task.comm, process->name,
			   sizeof(process->name));
}

static uint64_t tasks_look_up_stack(struct guest_kernel *kernel, uint64_t address)
{
	/* A stack is aligned to its size. */
	uint64_t stack = address & -(kernel->variables.kasan ? 2 * STACK_BYTES : STACK_BYTES);
	uint64_t task = map_get(&kernel->tasks_by_stack, stack);

	return task && task_stack(kernel, task) == stack ? task : 0;
}

bool guest_tasks_find_by_stack(struct guest_kernel *kernel, uint64_t address, uint64_t time,
			       struct guest_process *process)
{
	if (!guest_is_kernel_address(address))
		return false;

	uint64_t task = tasks_look_up_stack(kernel, address);

	if (!task && tasks_walk(kernel, time))
		task = tasks_look_up_stack(kernel, address);
	return task && task_describe(kernel, task, time, process);
}

static uint64_t tasks_look_up_table(struct guest_kernel *kernel, uint64_t cr3)
{
	uint64_t tables[] = { cr3 & kernel->paging.frame_mask,
			      cr3 & kernel->paging.frame_mask & ~GUEST_PTI_BIT };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		uint64_t task = map_get(&kernel->tasks_by_table, tables[i]);

		if (task && task_table(kernel, task) == tables[i])
			return task;
	}
	return 0;
}

bool guest_tasks_find_by_table(struct guest_kernel *kernel, uint64_t cr3, uint64_t time,
			       struct guest_process *process)
{
	uint64_t task = tasks_look_up_table(kernel, cr3);

	if (!task && tasks_walk(kernel, time))
		task = tasks_look_up_table(kernel, cr3);
	return task && task_describe(kernel, task, time, process);
}
