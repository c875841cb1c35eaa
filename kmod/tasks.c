// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A tracepoint cannot allocate (on PREEMPT_RT not even atomically), so entries come from a pool
 * and are reused at once. A look-up that a reused entry has carried into another chain sees that
 * chain's end marker and starts again.
 */
#include <linux/hash.h>
#include <linux/pid.h>
#include <linux/rculist_nulls.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "arch.h"
#include "compat.h"
#include "probe.h"
#include "tasks.h"

#define HASH_ORDER 12

struct st_tasks {
	raw_spinlock_t lock; /* for changes */
	u32 capacity;
	u32 count;
	u32 untouched; /* the pool from here on has never been used */
	u64 missed;
	struct st_task *free;
	struct st_probe birth;
	struct st_probe death;
	struct hlist_nulls_head chains[1 << HASH_ORDER];
	struct st_task pool[];
};

const struct st_task *st_tasks_find(const struct st_tasks *tasks, const struct task_struct *task)
{
	u32 chain = hash_ptr(task, HASH_ORDER);
	struct hlist_nulls_node *node;

	do {
		for (node = READ_ONCE(tasks->chains[chain].first); !is_a_nulls(node);
		     node = READ_ONCE(node->next)) {
			struct st_task *entry = container_of(node, struct st_task, node);

			if (smp_load_acquire(&entry->task) == task)
				return entry;
		}
	} while (get_nulls_value(node) != chain);
	return NULL;
}

/* With the lock held. */
static void insert(struct st_tasks *tasks, struct task_struct *task, unsigned long first_sp,
		   bool awaits_exec)
{
	struct st_task *entry = tasks->free;

	if (st_tasks_find(tasks, task))
		return;
	if (tasks->count == tasks->capacity) {
		tasks->missed++;
		return;
	}
	if (entry)
		tasks->free = entry->next_free;
	else
		entry = &tasks->pool[tasks->untouched++];
	entry->exec_id = task->self_exec_id;
	entry->first_sp = first_sp;
	entry->awaits_exec = awaits_exec;
	smp_store_release(&entry->task, task);
	hlist_nulls_add_head_rcu(&entry->node, &tasks->chains[hash_ptr(task, HASH_ORDER)]);
	tasks->count++;
}

static void follow(struct st_tasks *tasks, struct task_struct *task, unsigned long first_sp,
		   bool awaits_exec)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&tasks->lock, flags);
	insert(tasks, task, first_sp, awaits_exec);
	raw_spin_unlock_irqrestore(&tasks->lock, flags);
}

static void on_birth(void *data, struct task_struct *child, ST_CLONE_FLAGS clone_flags)
{
	struct st_tasks *tasks = data;
	const struct st_task *parent;
	unsigned long sp;

	/* Pairs with st_tasks_add(): either it sees the child, or this sees the parent. */
	smp_mb();
	parent = st_tasks_find(tasks, current);
	if (!parent)
		return;
	sp = user_stack_pointer(task_pt_regs(child));
	if (sp == user_stack_pointer(task_pt_regs(current)))
		sp = st_task_first_sp(parent);
	follow(tasks, child, sp, st_task_awaits_exec(parent));
}

static void on_death(void *data, struct task_struct *task)
{
	struct st_tasks *tasks = data;
	struct st_task *entry = (struct st_task *)st_tasks_find(tasks, task);
	unsigned long flags;

	if (!entry)
		return;
	raw_spin_lock_irqsave(&tasks->lock, flags);
	hlist_nulls_del_rcu(&entry->node);
	WRITE_ONCE(entry->task, NULL);
	entry->next_free = tasks->free;
	tasks->free = entry;
	tasks->count--;
	raw_spin_unlock_irqrestore(&tasks->lock, flags);
}

int st_tasks_create(struct st_tasks **out, u32 capacity)
{
	struct st_tasks *tasks;

	tasks = kvzalloc(struct_size(tasks, pool, capacity),
			 GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	*out = tasks;
	if (!tasks)
		return -ENOMEM;
	raw_spin_lock_init(&tasks->lock);
	tasks->capacity = capacity;
	for (size_t i = 0; i < ARRAY_SIZE(tasks->chains); i++)
		INIT_HLIST_NULLS_HEAD(&tasks->chains[i], i);
	/* Unlike sched_process_fork, task_newtask also sees io_uring's threads. */
	return st_probe_attach_named(&tasks->death, "sched_process_free", on_death, tasks)
		       ?: st_probe_attach_named(&tasks->birth, "task_newtask", on_birth, tasks);
}

void st_tasks_detach(struct st_tasks *tasks)
{
	if (!tasks)
		return;
	st_probe_detach(&tasks->birth);
	if (st_probe_detach(&tasks->death))
		tracepoint_synchronize_unregister();
}

void st_tasks_destroy(struct st_tasks *tasks)
{
	st_tasks_detach(tasks);
	kvfree(tasks);
}

/* Under the RCU read lock. */
static u32 count_new(const struct st_tasks *tasks, struct task_struct *task, bool process)
{
	struct task_struct *thread;
	u32 count = 0;

	if (!process)
		return !st_tasks_find(tasks, task);
	for_each_thread(task, thread)
		count += !st_tasks_find(tasks, thread);
	return count;
}

int st_tasks_add(struct st_tasks *tasks, struct pid_namespace *ns,
		 const struct sampletop_task *which)
{
	bool awaits_exec = which->flags & SAMPLETOP_TASK_ON_EXEC;
	bool process = which->flags & SAMPLETOP_TASK_PROCESS;
	struct task_struct *task, *thread;
	int err = 0;

	/* A task's death is an RCU callback, so it cannot pass between finding and following. */
	rcu_read_lock();
	task = which->pid <= INT_MAX ? pid_task(find_pid_ns(which->pid, ns), PIDTYPE_PID) : NULL;
	if (!task) {
		err = -ESRCH;
	} else if (READ_ONCE(tasks->count) + count_new(tasks, task, process) > tasks->capacity) {
		err = -ENOSPC;
	} else if (!process) {
		follow(tasks, task, 0, awaits_exec);
	} else {
		for_each_thread(task, thread) {
			follow(tasks, thread, 0, awaits_exec);
			smp_mb(); /* pairs with on_birth() */
		}
	}
	rcu_read_unlock();
	return err;
}

void st_tasks_count(struct st_tasks *tasks, struct sampletop_status *status)
{
	status->tasks = READ_ONCE(tasks->count);
	status->tasks_missed = READ_ONCE(tasks->missed);
}
