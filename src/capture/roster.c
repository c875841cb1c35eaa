// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/roster.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"

static void roster_numbers(pid_t pid, const char *name, struct id_list *ids)
{
	AUTO_FREE char *path = pid ? mem_printf("/proc/%d/%s", pid, name) : mem_strdup("/proc");
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char *end;
		long id = strtol(entry->d_name, &end, 10);

		if (!*end)
			vec_push(ids, (pid_t)id);
	}
	closedir(folder);
}

void roster_all_processes(struct id_list *pids)
{
	roster_numbers(0, NULL, pids);
}

void roster_threads(pid_t pid, struct id_list *tids)
{
	roster_numbers(pid, "task", tids);
}

void roster_descriptors(pid_t pid, struct id_list *fds)
{
	roster_numbers(pid, "fd", fds);
}

static void roster_cgroup(int parent, const char *name, struct id_list *pids)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder)
		return;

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
			roster_cgroup(fd, entry->d_name, pids);
	closedir(folder);
}

void roster_target_processes(const struct target *target, struct id_list *pids)
{
	if (target->kind == TARGET_CPUS)
		roster_all_processes(pids);
	else if (target->kind == TARGET_CGROUP)
		roster_cgroup(target->cgroup_fd, ".", pids);
	vec_for_each(place, &target->places)
		if (place->pid && (!pids->count || pids->at[pids->count - 1] != place->pid))
			vec_push(pids, place->pid);
}
