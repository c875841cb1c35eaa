// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/find.h"

#include <fcntl.h>
#include <strings.h>

#include "base/file.h"

enum {
	COMM_MAX = 15 /* the kernel cuts a task's name here */
};

static bool find_read(pid_t pid, struct proc_stat *stat)
{
	return pid != getpid() && proc_read_stat(pid, pid, stat) && stat->parent != getpid() &&
	       (!proc_is_dead(stat) || stat->threads > 1);
}

static bool find_has_name(pid_t pid, const char *name,
			  int (*compare)(const char *a, const char *b, size_t most))
{
	struct proc_stat stat;

	if (!find_read(pid, &stat) || compare(stat.name, name, COMM_MAX))
		return false;
	if (!compare(stat.name, name, SIZE_MAX))
		return true;

	/* The whole of a long name is in the first argument, or for a script in the second. */
	AUTO_FREE char *path = mem_printf("/proc/%d/cmdline", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char words[4 * KIB] = "";

	if (fd < 0 || read(fd, words, sizeof(words) - 2) <= 0)
		return false;
	return !compare(basename(words), name, SIZE_MAX) ||
	       !compare(basename(words + strlen(words) + 1), name, SIZE_MAX);
}

void find_by_name(const char *name, struct pid_list *found)
{
	CLEANUP(pid_list_deinit) struct pid_list all = { 0 };
	size_t before = found->count;

	proc_list(0, &all);
	vec_for_each(pid, &all)
		if (find_has_name(*pid, name, strncmp))
			vec_push(found, *pid);
	if (found->count > before)
		return;
	vec_for_each(pid, &all)
		if (find_has_name(*pid, name, strncasecmp))
			vec_push(found, *pid);
}

void find_descendants(const struct pid_list *ancestors, struct pid_list *found)
{
	CLEANUP(pid_list_deinit) struct pid_list all = { 0 };
	CLEANUP(map_deinit) struct map family = { 0 }, parents = { 0 };
	struct proc_stat stat;

	vec_for_each(pid, ancestors)
		map_put(&family, *pid, 1);
	proc_list(0, &all);
	vec_for_each(pid, &all)
		if (find_read(*pid, &stat) && stat.parent)
			map_put(&parents, *pid, stat.parent);
	/* Pids wrap around, so a child may come before its parent. */
	for (size_t known = 0; known < family.count;) {
		known = family.count;
		vec_for_each(pid, &all) {
			if (map_get(&family, *pid) || !map_get(&family, map_get(&parents, *pid)))
				continue;
			map_put(&family, *pid, 1);
			vec_push(found, *pid);
		}
	}
}
