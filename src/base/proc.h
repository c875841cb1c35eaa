// SPDX-License-Identifier: GPL-2.0-or-later
/* What /proc says of processes and threads. Anything may be gone by the time it is asked for. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

struct pid_list {
	pid_t *at;
	size_t count, capacity;
};

static inline void pid_list_deinit(struct pid_list *list)
{
	vec_free(list);
}

struct proc_stat {
	char name[64];
	char state;
	bool is_exiting; /* from the moment it begins to */
	pid_t parent;
	unsigned threads;
	uint64_t start;				 /* nanoseconds since boot */
	uint64_t user, kernel;			 /* nanoseconds */
	uint64_t children_user, children_kernel; /* of those that it has waited for */
	uint64_t major_faults;
	bool has_reaped; /* it has waited for a child that ran */
};

/* The unit of times in /proc, in nanoseconds. */
uint64_t proc_tick(void);
/* Adds a process's threads to the list, or for 0 every process. */
void proc_list(pid_t pid, struct pid_list *list);
/* Of one thread, or for a `tid` of 0 of the whole process. */
bool proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat);
/* The last number on a line of its status file, such as "Tgid" or "NSpid"; -1 if there is none. */
long proc_status_number(pid_t id, const char *name);
/* Removes from a map of pids or tids those that are gone. Zombies stay. */
void proc_forget_ended(struct map *ids);
/* Its cgroup's path, or NULL. The caller frees it. */
char *proc_cgroup(pid_t pid);

static inline bool proc_is_dead(const struct proc_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}
