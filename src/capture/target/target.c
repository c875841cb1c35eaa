// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/target.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "capture/doctor/diagnosis.h"
#include "capture/target/kinds.h"
#include "capture/vm/vm.h"
#include "capture/xen/hypervisor.h"

const struct perf_event_attr target_probe = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

static bool target_resolve_default(struct target *target, struct error *err)
{
	target->kind = diagnosis_may_watch_cpus() ? TARGET_CPUS : TARGET_OWN_PROCESSES;
	return target_ops(target)->resolve(target, err);
}

static const struct target_ops default_ops = { .resolve = target_resolve_default };

const struct target_ops *target_ops(const struct target *target)
{
	static const struct target_ops *const kinds[] = {
		[TARGET_DEFAULT] = &default_ops,
		[TARGET_COMMAND] = &target_command_ops,
		[TARGET_PROCESSES] = &target_processes_ops,
		[TARGET_OWN_PROCESSES] = &target_own_processes_ops,
		[TARGET_THREADS] = &target_threads_ops,
		[TARGET_CPUS] = &target_cpus_ops,
		[TARGET_CGROUP] = &target_cgroup_ops,
		[TARGET_DOMAINS] = &target_domains_ops,
	};

	return kinds[target->kind];
}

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
	full.enable_on_exec = group < 0 && target_starts_at_exec(target) && !attr->disabled;
	if (target_is_cgroup(target))
		flags |= PERF_FLAG_PID_CGROUP;

	int fd = (int)syscall(SYS_perf_event_open, &full, place->tid, cpu, group, flags);

	/* The kernel's answer to a member whose leader has ended with its thread. */
	if (fd < 0 && errno == ENODEV && group >= 0 && target_is_tasks(target))
		errno = ESRCH;
	return fd;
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
	if (target->vm && (target->xen || hypervisor_is_here())) {
		target->kind = TARGET_DOMAINS;
		return target_ops(target)->resolve(target, err);
	}

	int refusal = diagnosis_try_event(target_probe);

	if (refusal) {
		diagnosis_perf_refused(refusal, err);
		return error_set(err, "cannot profile: %s", err->message);
	}
	if (target->vm && !vm_find_pids(target->vm, target, err))
		return false;
	return target_ops(target)->resolve(target, err);
}

void target_list_processes(const struct target *target, struct pid_list *pids)
{
	target_ops(target)->list_processes(target, pids);
}

size_t target_add_new_threads(struct target *target)
{
	size_t before = target->places.count;

	if (target_ops(target)->add_new_threads)
		target_ops(target)->add_new_threads(target);
	return target->places.count - before;
}

bool target_has_ended(struct target *target)
{
	return target_ops(target)->has_ended && target_ops(target)->has_ended(target);
}

bool target_widen(struct target *wide, const struct target *target, struct error *err)
{
	*wide = (struct target){ .command = target->command };
	target_ops(target)->widen(wide, target);
	return cpuset_read(&wide->cpus, CPUSET_PRESENT, err);
}

void target_deinit(struct target *target)
{
	if (target->cgroup_name)
		close(target->cgroup_fd);
	vec_for_each(name, &target->names)
		free(*name);
	vec_free(&target->names);
	vec_free(&target->ids);
	vec_free(&target->places);
	hypervisor_close(target->xen);
	free(target->cgroup_name);
	free(target->name);
}
