// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/processes.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"

static void list_cgroup_processes(int parent, const char *name, struct pid_list *pids)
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
			list_cgroup_processes(fd, entry->d_name, pids);
	closedir(folder);
}

void target_list_processes(const struct target *target, struct pid_list *pids)
{
	if (target->kind == TARGET_CPUS)
		proc_list(0, pids);
	else if (target->kind == TARGET_CGROUP)
		list_cgroup_processes(target->cgroup_fd, ".", pids);
	vec_for_each(place, &target->places)
		if (place->pid && (!pids->count || pids->at[pids->count - 1] != place->pid))
			vec_push(pids, place->pid);
}
