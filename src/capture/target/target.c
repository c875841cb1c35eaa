// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/target.h"

#include <errno.h>
#include <pwd.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/proc.h"
#include "capture/target/cgroup.h"
#include "capture/doctor/diagnosis.h"
#include "capture/vm/vm.h"

static const struct perf_event_attr target_probe = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

int target_open_event(const struct target *target, const struct target_place *place,
		      const struct perf_event_attr *attr, int cpu, int group)
{
	struct perf_event_attr full = *attr;
	unsigned long flags = PERF_FLAG_FD_CLOEXEC;

	full.size = sizeof(full);
	full.inherit = target_is_tasks(target);
	full.use_clockid = 1;
	full.clockid = CLOCK_MONOTONIC;
	full.disabled = group < 0;
	full.enable_on_exec = group < 0 && target->kind == TARGET_COMMAND && !attr->disabled;
	if (target->kind == TARGET_CGROUP)
		flags |= PERF_FLAG_PID_CGROUP;

	int fd = (int)syscall(SYS_perf_event_open, &full, place->tid, cpu, group, flags);

	/* The kernel's answer to a member whose leader has ended with its thread. */
	if (fd < 0 && errno == ENODEV && group >= 0 && target_is_tasks(target))
		errno = ESRCH;
	return fd;
}

/* 0 if the process, or with `is_thread` the thread, may be watched; otherwise errno. */
static int target_try(const struct target *target, pid_t id, bool is_thread)
{
	struct pid_list threads = { 0 };
	int number = ESRCH;

	if (is_thread)
		vec_push(&threads, id);
	else
		proc_list(id, &threads);
	for (size_t i = 0; i < threads.count && number == ESRCH; i++) {
		struct target_place place = { threads.at[i], id };
		AUTO_CLOSE int fd = target_open_event(target, &place, &target_probe, -1, -1);

		number = fd < 0 ? errno : 0;
	}
	vec_free(&threads);
	return number;
}

static bool target_refuse_task(const char *what, pid_t id, int number, struct error *err)
{
	AUTO_FREE char *path = mem_printf("/proc/%d", id);
	struct stat folder;

	if (stat(path, &folder))
		return error_set(err, "cannot profile %s %d: no such process; see 'ps -e%s'", what,
				 id, *what == 't' ? "L" : "");
	if (number == ESRCH)
		return error_set(err, "cannot profile %s %d: it has already ended", what, id);
	if (number != EACCES && number != EPERM) {
		diagnosis_perf_refused(number, err);
		return error_set(err, "cannot profile %s %d: %s", what, id, err->message);
	}
	if (folder.st_uid == geteuid())
		return error_set(err,
				 "cannot profile %s %d: it has privileges that you lack, or "
				 "forbids tracing; run with sudo",
				 what, id);

	const struct passwd *owner = getpwuid(folder.st_uid);
	AUTO_FREE char *name =
		owner ? mem_strdup(owner->pw_name) : mem_printf("user %u", (unsigned)folder.st_uid);

	return error_set(err, "cannot profile %s %d: it belongs to %s; run with sudo", what, id,
			 name);
}

size_t target_add_new_threads(struct target *target)
{
	size_t before = target->places.count;
	struct pid_list threads = { 0 };
	struct map known = { 0 };

	if (target->kind != TARGET_PROCESSES)
		return 0;
	vec_for_each(place, &target->places)
		map_put(&known, place->tid, 1);
	vec_for_each(pid, &target->ids) {
		threads.count = 0;
		proc_list(*pid, &threads);
		vec_for_each(tid, &threads)
			if (!map_get(&known, *tid))
				vec_push(&target->places, (struct target_place){ *tid, *pid });
	}
	vec_free(&threads);
	map_deinit(&known);
	return target->places.count - before;
}

static char *target_name_tasks(const struct target *target)
{
	const char *thread = target->kind == TARGET_THREADS ? "thread " : "";
	pid_t id = target->ids.at[0];
	struct proc_stat stat = { .name = "?" };

	proc_read_stat(id, id, &stat);
	if (target->ids.count == 1)
		return mem_printf("%s%s (%d)", thread, stat.name, id);
	return mem_printf("%s%s (%d) and %zu more", thread, stat.name, id, target->ids.count - 1);
}

static bool target_resolve_tasks(struct target *target, struct error *err)
{
	bool threads = target->kind == TARGET_THREADS;
	CLEANUP(map_deinit) struct map seen = { 0 };
	size_t kept = 0;

	vec_for_each(given, &target->ids) {
		pid_t pid = (pid_t)proc_status_number(*given, "Tgid"), id = threads ? *given : pid;
		int number = pid > 0 ? target_try(target, id, threads) : ESRCH;

		if (number)
			return target_refuse_task(threads ? "thread" : "pid", *given, number, err);
		if (map_get(&seen, id))
			continue;
		map_put(&seen, id, 1);
		target->ids.at[kept++] = id;
		if (threads)
			vec_push(&target->places, (struct target_place){ id, pid });
	}
	target->ids.count = kept;
	target_add_new_threads(target);
	if (!target->name)
		target->name = target_name_tasks(target);
	return true;
}

static bool target_resolve_own(struct target *target, struct error *err)
{
	struct pid_list all = { 0 };

	target->kind = TARGET_PROCESSES;
	target->is_own = true;
	proc_list(0, &all);
	vec_for_each(pid, &all)
		if (*pid != getpid() && !target_try(target, *pid, false))
			vec_push(&target->ids, *pid);
	vec_free(&all);
	if (!target->ids.count)
		return error_set(err, "you have no other process to profile; name a command, as "
				      "in: sampletop -- COMMAND");
	target_add_new_threads(target);
	target->name = mem_strdup("your own processes");
	return true;
}

/* The kernel gives cgroups this controller only once some other has been switched on. */
static bool target_try_cgroup(const struct target *target, struct error *err)
{
	AUTO_CLOSE int fd =
		target_open_event(target, &target->places.at[0], &target_probe, sched_getcpu(), -1);

	return fd >= 0 || errno != ENOENT ||
	       error_set(err,
			 "cannot profile %s: it has no perf_event controller; run: echo +pids | "
			 "sudo tee /sys/fs/cgroup/cgroup.subtree_control",
			 target->name);
}

static bool target_resolve_machine(struct target *target, struct error *err)
{
	AUTO_FREE char *list = cpuset_format(&target->cpus);

	if (target->kind == TARGET_CGROUP) {
		target->cgroup_fd = cgroup_open(target->cgroup, &target->cgroup_name, err);
		if (target->cgroup_fd < 0)
			return false;
		target->name = mem_printf("cgroup %s", target->cgroup_name);
	} else if (target->chosen_cpus) {
		target->name =
			mem_printf("CPU%s %s", cpuset_count(&target->cpus) > 1 ? "s" : "", list);
	} else {
		target->name = mem_strdup("whole system");
	}
	vec_push(&target->places, (struct target_place){ .tid = target->cgroup_fd });
	if (diagnosis_may_watch_cpus())
		return target->kind != TARGET_CGROUP || target_try_cgroup(target, err);
	diagnosis_fail(diagnosis_of_whole_system(), err);
	return error_set(err, "cannot profile %s%s: %s",
			 target->kind == TARGET_CPUS && !target->chosen_cpus ? "the " : "",
			 target->name, err->message);
}

static bool target_check_cpus(struct target *target, struct error *err)
{
	struct cpuset present, online;

	if (!cpuset_read(&present, CPUSET_PRESENT, err) ||
	    !cpuset_read(&online, CPUSET_ONLINE, err))
		return false;
	if (!target->chosen_cpus)
		target->cpus = present;

	AUTO_FREE char *list = cpuset_format(&online);

	cpuset_for_each(cpu, &target->cpus)
		if (!cpuset_has(&present, cpu))
			return error_set(err, "there is no CPU %u; the online CPUs are %s", cpu,
					 list);
	cpuset_intersect(&online, &target->cpus);
	return cpuset_count(&online) || error_set(err, "CPU %u is offline; the online CPUs are %s",
						  cpuset_next(&target->cpus, 0), list);
}

bool target_resolve(struct target *target, struct error *err)
{
	target->cgroup_fd = -1;
	if (!target_check_cpus(target, err))
		return false;

	int refusal = diagnosis_try_event(target_probe);

	if (refusal) {
		diagnosis_perf_refused(refusal, err);
		return error_set(err, "cannot profile: %s", err->message);
	}
	if (target->vm && !vm_find_pids(target->vm, target, err))
		return false;
	if (target->kind == TARGET_DEFAULT && diagnosis_may_watch_cpus())
		target->kind = TARGET_CPUS;
	if (target->kind == TARGET_DEFAULT)
		return target_resolve_own(target, err);
	if (!target_is_tasks(target))
		return target_resolve_machine(target, err);
	if (target->kind != TARGET_COMMAND)
		return target_resolve_tasks(target, err);
	vec_push(&target->places, (struct target_place){ target->ids.at[0], target->ids.at[0] });
	target->name = mem_printf("%s (%d)", basename(target->command[0]), target->ids.at[0]);
	return true;
}

bool target_has_ended(struct target *target)
{
	if (target->is_own || (target->kind != TARGET_PROCESSES && target->kind != TARGET_THREADS))
		return false;
	for (; target->ended_ids < target->ids.count; target->ended_ids++) {
		pid_t id = target->ids.at[target->ended_ids];
		struct proc_stat stat;

		if (proc_read_stat(id, id, &stat) &&
		    (!proc_is_dead(&stat) ||
		     (target->kind == TARGET_PROCESSES && stat.threads > 1)))
			return false;
	}
	return true;
}

void target_deinit(struct target *target)
{
	if (target->cgroup_name)
		close(target->cgroup_fd);
	vec_free(&target->ids);
	vec_free(&target->places);
	free(target->cgroup_name);
	free(target->name);
}
