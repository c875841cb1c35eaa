/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is profiled. */
#pragma once

#include <errno.h>
#include <sys/types.h>

#include "base/cpuset.h"
#include "base/vec.h"

enum target_kind {
	TARGET_DEFAULT, /* target_resolve() makes it TARGET_CPUS or TARGET_PROCESSES */
	TARGET_COMMAND,
	TARGET_PROCESSES, /* --vm too */
	TARGET_THREADS,
	TARGET_CPUS, /* -a and -C */
	TARGET_CGROUP,
};

/* A first argument for perf_event_open: a thread, a cgroup's descriptor, or -1 for any task. */
struct target_place {
	pid_t tid;
	pid_t pid; /* the thread's process, or 0 */
};

struct target {
	/* From the command line. */
	enum target_kind kind;
	VEC(pid_t) ids; /* processes or threads; a launched command's pid */
	const char *cgroup, *vm;
	char *const *command; /* beside another kind, it only sets the duration */
	bool chosen_cpus;     /* -C */
	struct cpuset cpus;   /* otherwise all that are present, offline ones too */

	/* From target_resolve(). */
	VEC(struct target_place) places;
	int cgroup_fd;
	char *cgroup_name; /* as /proc/PID/cgroup shows it */
	char *name;
	bool is_own;	  /* no target was given, and these are the user's own processes */
	size_t ended_ids; /* so many of the first are known to have ended */
};

struct perf_event_attr;

static inline bool target_is_tasks(const struct target *target)
{
	return target->kind != TARGET_CPUS && target->kind != TARGET_CGROUP;
}

/* Whether target_open_event() failed only because the thread has ended or the CPU is offline. */
static inline bool target_place_is_gone(const struct target *target, int number)
{
	return number == (target_is_tasks(target) ? ESRCH : ENODEV);
}

/* Checks that it exists and may be profiled, and lists its places. */
bool target_resolve(struct target *target, struct error *err);
/* Adds the threads that have appeared since, and returns how many. */
size_t target_add_new_threads(struct target *target);
/* Whether all the processes or threads that were attached to have ended. */
bool target_has_ended(struct target *target);
void target_deinit(struct target *target);

/*
 * perf_event_open on one place, or -1 with errno. The event follows a task's descendants, and has
 * the clock of raw events. A leader
 * (`group` -1) is disabled; for TARGET_COMMAND the exec enables it, unless `attr` says disabled.
 */
int target_open_event(const struct target *target, const struct target_place *place,
		      const struct perf_event_attr *attr, int cpu, int group);
