/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tasks that a context follows. They are keyed by their task_struct, from birth until just
 * before it is freed, so neither a reused pid nor the change of pid in an exec can confuse them.
 */
#ifndef SAMPLETOP_TASKS_H
#define SAMPLETOP_TASKS_H

#include <linux/list_nulls.h>
#include <linux/sched.h>

#include "abi.h"

#define ST_TASKS_MAX (1 << 20)

struct st_task {
	struct hlist_nulls_node node;
	struct task_struct *task;
	struct st_task *next_free;
	/* The two fields below lapse when the task's self_exec_id moves on from this. */
	u64 exec_id;
	unsigned long first_sp; /* of a thread that was born on a stack of its own */
	bool awaits_exec;
};

struct st_tasks;

/* Sets *out even on failure, for st_tasks_destroy(). */
int st_tasks_create(struct st_tasks **out, u32 capacity);
/* Stops following births and deaths. Both take NULL. */
void st_tasks_detach(struct st_tasks *tasks);
void st_tasks_destroy(struct st_tasks *tasks);

/* Fails with ESRCH, or ENOSPC if the set is full. */
int st_tasks_add(struct st_tasks *tasks, struct pid_namespace *ns,
		 const struct sampletop_task *which);
void st_tasks_count(struct st_tasks *tasks, struct sampletop_status *status);

/* Takes no lock and is safe in an NMI. The result lasts while the task is alive. */
const struct st_task *st_tasks_find(const struct st_tasks *tasks, const struct task_struct *task);

static inline bool st_task_awaits_exec(const struct st_task *entry)
{
	return entry->awaits_exec && entry->exec_id == entry->task->self_exec_id;
}

/* 0 if it is not known. */
static inline unsigned long st_task_first_sp(const struct st_task *entry)
{
	return entry->exec_id == entry->task->self_exec_id ? entry->first_sp : 0;
}

#endif
