// SPDX-License-Identifier: GPL-2.0-or-later
/* The targets whose events are opened on whole CPUs: the system, chosen CPUs, and a cgroup. */
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>

#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/target/cgroup.h"
#include "capture/target/kinds.h"

static bool machine_check_rights(const struct target *target, const char *article,
				 struct error *err)
{
	if (diagnosis_may_watch_cpus())
		return true;
	diagnosis_fail(diagnosis_of_whole_system(), err);
	return error_set(err, "cannot profile %s%s: %s", article, target->name, err->message);
}

static void machine_widen(struct target *wide, UNUSED const struct target *target)
{
	wide->kind = TARGET_CPUS;
	vec_push(&wide->places, (struct target_place){ .tid = -1 });
}

static bool cpus_resolve(struct target *target, struct error *err)
{
	AUTO_FREE char *list = cpuset_format(&target->cpus);

	target->name =
		target->chosen_cpus
			? mem_printf("CPU%s %s", cpuset_count(&target->cpus) > 1 ? "s" : "", list)
			: mem_strdup("whole system");
	vec_push(&target->places, (struct target_place){ .tid = -1 });
	return machine_check_rights(target, target->chosen_cpus ? "" : "the ", err);
}

static void cpus_list_processes(UNUSED const struct target *target, struct pid_list *pids)
{
	proc_list(0, pids);
}

const struct target_ops target_cpus_ops = {
	.unit = TARGET_UNIT_CPU,
	.resolve = cpus_resolve,
	.list_processes = cpus_list_processes,
	.widen = machine_widen,
};

/* The kernel gives cgroups this controller only once some other has been switched on. */
static bool cgroup_check_controller(const struct target *target, struct error *err)
{
	AUTO_CLOSE int fd =
		target_open_event(target, &target->places.at[0], &target_probe, sched_getcpu(), -1);

	return fd >= 0 || errno != ENOENT ||
	       error_set(err,
			 "cannot profile %s: it has no perf_event controller; run: echo +pids | "
			 "sudo tee /sys/fs/cgroup/cgroup.subtree_control",
			 target->name);
}

static bool cgroup_resolve(struct target *target, struct error *err)
{
	target->cgroup_fd = cgroup_open(target->cgroup, &target->cgroup_name, err);
	if (target->cgroup_fd < 0)
		return false;
	target->name = mem_printf("cgroup %s", target->cgroup_name);
	vec_push(&target->places, (struct target_place){ .tid = target->cgroup_fd });
	return machine_check_rights(target, "", err) && cgroup_check_controller(target, err);
}

static void cgroup_list_below(int parent, const char *name, struct pid_list *pids)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder) {
		file_close_at(&fd);
		return;
	}

	AUTO_CLOSE int members = openat(fd, "cgroup.procs", O_RDONLY | O_CLOEXEC);
	struct buffer text = { 0 };

	file_read_all(members, &text, 64 * MIB);
	for (char *at = buffer_text(&text), *end;; at = end) {
		long pid = strtol(at, &end, 10);

		if (end == at)
			break;
		if (pid) /* 0 is one outside our pid namespace */
			vec_push(pids, (pid_t)pid);
	}
	vec_free(&text);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_type == DT_DIR && entry->d_name[strspn(entry->d_name, ".")])
			cgroup_list_below(fd, entry->d_name, pids);
	closedir(folder);
}

static void cgroup_list_processes(const struct target *target, struct pid_list *pids)
{
	cgroup_list_below(target->cgroup_fd, ".", pids);
}

const struct target_ops target_cgroup_ops = {
	.unit = TARGET_UNIT_CGROUP,
	.resolve = cgroup_resolve,
	.list_processes = cgroup_list_processes,
	.widen = machine_widen,
};
