/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is profiled. Each kind of target is a table of operations: see kinds.h. */
#pragma once

#include <errno.h>
#include <sys/types.h>

#include "base/cpuset.h"
#include "base/proc.h"

enum target_kind {
	TARGET_DEFAULT, /* target_resolve() makes it TARGET_CPUS or TARGET_OWN_PROCESSES */
	TARGET_COMMAND,
	TARGET_PROCESSES, /* --vm too */
	TARGET_OWN_PROCESSES,
	TARGET_THREADS,
	TARGET_CPUS, /* -a and -C */
	TARGET_CGROUP,
	TARGET_DOMAINS, /* what --vm means in Xen's dom0 */
};

/* A first argument for perf_event_open: a thread, a cgroup's descriptor, or -1 for any task. */
struct target_place {
	pid_t tid;
	pid_t pid; /* the thread's process, or 0 */
};

struct target {
	/* From the command line. */
	enum target_kind kind;
	struct pid_list ids;   /* processes, threads or domains; a launched command's pid */
	VEC(char *) names;     /* of more processes */
	bool with_descendants; /* those that exist already */
	const char *cgroup, *vm;
	char *const *command; /* beside another kind, it only sets the duration */
	pid_t command_pid;
	bool chosen_cpus;   /* -C */
	struct cpuset cpus; /* otherwise all that are present, offline ones too */

	/* From target_resolve(). */
	VEC(struct target_place) places;
	int cgroup_fd;
	char *cgroup_name;	/* as /proc/PID/cgroup shows it */
	struct hypervisor *xen; /* for domains; a test may set it first */
	char *name;
	size_t descendant_count; /* the last of `ids`; the run does not wait for their end */
	size_t refused_count;	 /* processes found by name or descent that may not be profiled */
	size_t ended_ids;	 /* so many of the first are known to have ended */
};

/* What a target is made of. */
enum target_unit {
	TARGET_UNIT_PROCESS,
	TARGET_UNIT_THREAD,
	TARGET_UNIT_CPU,
	TARGET_UNIT_CGROUP,
	TARGET_UNIT_DOMAIN, /* it has no places, processes or perf events */
};

struct target_ops {
	enum target_unit unit;
	bool starts_at_exec; /* its exec enables its events, and it has no earlier state to read */
	bool omits_children; /* those that exist already, unless `with_descendants` */

	/* Each is described at the function that calls it. */
	bool (*resolve)(struct target *target, struct error *err);
	void (*list_processes)(const struct target *target, struct pid_list *pids);
	void (*widen)(struct target *wide, const struct target *target);
	void (*add_new_threads)(struct target *target); /* may be NULL */
	bool (*has_ended)(struct target *target);	/* NULL if it never ends by itself */
};

struct perf_event_attr;

const struct target_ops *target_ops(const struct target *target);

static inline bool target_is_threads(const struct target *target)
{
	return target_ops(target)->unit == TARGET_UNIT_THREAD;
}

static inline bool target_is_cpus(const struct target *target)
{
	return target_ops(target)->unit == TARGET_UNIT_CPU;
}

static inline bool target_is_cgroup(const struct target *target)
{
	return target_ops(target)->unit == TARGET_UNIT_CGROUP;
}

static inline bool target_is_domains(const struct target *target)
{
	return target_ops(target)->unit == TARGET_UNIT_DOMAIN;
}

/* Whether its events belong to tasks and are inherited, rather than to CPUs. */
static inline bool target_is_tasks(const struct target *target)
{
	return !target_is_cpus(target) && !target_is_cgroup(target);
}

static inline bool target_starts_at_exec(const struct target *target)
{
	return target_ops(target)->starts_at_exec;
}

/* Whether target_open_event() failed only because the thread has ended or the CPU is offline. */
static inline bool target_place_is_gone(const struct target *target, int number)
{
	return number == (target_is_tasks(target) ? ESRCH : ENODEV);
}

/* Checks that it exists and may be profiled, and lists its places. */
bool target_resolve(struct target *target, struct error *err);
/* Adds the processes that it has now; of chosen processes, not those that they have started. */
void target_list_processes(const struct target *target, struct pid_list *pids);
/*
 * Makes the target whose mappings this one depends on: whole processes, on all CPUs. Any thread
 * can map code for the others, and a task can map it on one CPU and run it on another.
 */
bool target_widen(struct target *wide, const struct target *target, struct error *err);
/* Adds the threads that have appeared since, and returns how many. */
size_t target_add_new_threads(struct target *target);
/* Whether all the processes or threads that were attached to have ended. */
bool target_has_ended(struct target *target);
/* For domains: whether it has this one, and the CPU time of those that still run. */
bool target_has_domain(const struct target *target, uint32_t domain);
uint64_t target_domains_time(const struct target *target);
void target_deinit(struct target *target);

/*
 * perf_event_open on one place, or -1 with errno. The event follows a task's descendants, and has
 * the clock of raw events. A leader (`group` -1) is disabled; a command's exec enables it, unless
 * `attr` says disabled.
 */
int target_open_event(const struct target *target, const struct target_place *place,
		      const struct perf_event_attr *attr, int cpu, int group);
