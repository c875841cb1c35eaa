// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses the files of a task in /proc. */
#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"

#define PF_EXITING 4

uint64_t proc_tick(void)
{
	return SEC / (uint64_t)sysconf(_SC_CLK_TCK);
}

void proc_list(pid_t pid, struct pid_list *list)
{
	AUTO_FREE char *path = pid ? mem_printf("/proc/%d/task", pid) : mem_strdup("/proc");
	DIR *dir = opendir(path);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			vec_push(list, id);
	}
	closedir(dir);
}

bool proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	AUTO_FREE char *text = tid ? file_read_text("/proc/%d/task/%d/stat", pid, tid)
				   : file_read_text("/proc/%d/stat", pid);
	/* The name may hold anything, brackets too. */
	char *open = text ? strchr(text, '(') : NULL, *close = text ? strrchr(text, ')') : NULL;
	uint64_t fields[23], tick = proc_tick();

	if (!open || !close || strlen(close) < 3)
		return false;

	char *at = close + 3;

	/* Numbered as in proc(5). */
	for (size_t i = 4; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	*stat = (struct proc_stat){ .state = close[2],
				    .is_exiting = fields[9] & PF_EXITING,
				    .parent = (pid_t)fields[4],
				    .start = fields[22] * tick,
				    .user = fields[14] * tick,
				    .kernel = fields[15] * tick,
				    .children_user = fields[16] * tick,
				    .children_kernel = fields[17] * tick,
				    .major_faults = fields[12],
				    .has_reaped = fields[11] || fields[13],
				    .threads = (unsigned)fields[20] };
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

long proc_status_number(pid_t id, const char *name)
{
	AUTO_FREE char *text = file_read_text("/proc/%d/status", id);
	AUTO_FREE char *label = mem_printf("\n%s:", name);
	char *line = text ? strstr(text, label) : NULL;

	if (!line)
		return -1;
	*strchrnul(line + 1, '\n') = '\0';

	const char *tab = strrchr(line, '\t');

	return tab ? strtol(tab, NULL, 10) : -1;
}

void proc_forget_ended(struct map *ids)
{
	struct pid_list ended = { 0 };

	map_for_each(slot, ids)
		if (kill((pid_t)slot->key, 0) && errno == ESRCH)
			vec_push(&ended, (pid_t)slot->key);
	vec_for_each(id, &ended)
		map_remove(ids, *id);
	vec_free(&ended);
}

char *proc_cgroup(pid_t pid)
{
	AUTO_FREE char *text = file_read_text("/proc/%d/cgroup", pid);
	const char *found = NULL;
	char *rest = text;

	/* Lines are ID:CONTROLLERS:PATH. A version 1 hierarchy that has perf_event comes first. */
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (line && (strstr(controllers, "perf_event") || (!*controllers && !found)))
			found = line;
	}
	return found ? mem_strdup(found) : NULL;
}
