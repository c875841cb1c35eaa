// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/proc_scan.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

#define ARGUMENTS_MAX (16 * KIB)

/* `words` is the text of a cmdline file. */
static const char *arguments_keep(struct raw_batch *batch, const char *words, size_t size)
{
	size_t kept = MIN(size, ARGUMENTS_MAX);
	char *text = arena_alloc(&batch->arena, kept + sizeof("..."));

	for (size_t i = 0; i < kept; i++)
		text[i] = (char)(words[i] ? words[i] : ' ');
	snprintf(text + kept, sizeof("..."), "%s", kept < size ? "..." : "");
	return text_trim(text);
}

const char *proc_scan_join(struct raw_batch *batch, char *const *words)
{
	struct buffer all = { 0 };

	for (; *words; words++)
		buffer_add(&all, *words, strlen(*words) + 1);

	const char *text = arguments_keep(batch, all.at, all.count);

	vec_free(&all);
	return text;
}

static const char *arguments_read(struct raw_batch *batch, pid_t pid)
{
	AUTO_FREE char *path = mem_printf("/proc/%d/cmdline", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char words[ARGUMENTS_MAX + 1];
	ssize_t size = fd < 0 ? -1 : read(fd, words, sizeof(words));

	return size > 0 ? arguments_keep(batch, words, (size_t)size) : NULL;
}

bool proc_scan_facts(struct raw_batch *batch, uint64_t time, pid_t pid, unsigned parts)
{
	/* First, because they go first when a process ends. */
	const char *words = parts & SCAN_ARGUMENTS ? arguments_read(batch, pid) : NULL;
	long inner = proc_status_number(pid, "NSpid");

	if (inner < 0 && !words)
		return true;

	AUTO_FREE char *cgroup = proc_cgroup(pid);

	raw_batch_add(batch, RAW_TASK, time, pid, pid)->task = (struct raw_task){
		.arguments = words,
		.cgroup = cgroup ? arena_strdup(&batch->arena, cgroup) : NULL,
		.inner_pid = inner > 0 && inner != pid ? (uint32_t)inner : 0,
	};
	return words || !(parts & SCAN_ARGUMENTS);
}

/* A line is START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH. */
static bool mapping_parse(char *line, struct mapping *mapping)
{
	mapping->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	mapping->length = strtoull(line + 1, &line, 16) - mapping->start;
	if (strnlen(line, 6) < 6 || line[3] != 'x')
		return false;
	mapping->file_offset = strtoull(line + 5, &line, 16);
	mapping->major = (uint32_t)strtoul(line, &line, 16);
	if (*line != ':')
		return false;
	mapping->minor = (uint32_t)strtoul(line + 1, &line, 16);
	mapping->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	mapping->path = *line ? line : "//anon";
	return true;
}

static void proc_scan_mappings(struct raw_batch *batch, uint64_t time, pid_t pid, pid_t tid)
{
	AUTO_FREE char *text = file_read_text("/proc/%d/task/%d/maps", pid, tid);
	char *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		struct raw_event event = {
			.time = time, .pid = pid, .tid = tid, .kind = RAW_MMAP, .cpu = CPU_NONE
		};

		if (mapping_parse(line, &event.mmap))
			raw_batch_add_copy(batch, &event);
	}
}

/* Returns its parent. */
static pid_t proc_scan_one(struct raw_batch *batch, uint64_t time, pid_t pid, unsigned parts)
{
	struct pid_list threads = { 0 };
	pid_t living = 0, parent = 0;
	bool leader_is_dead = false;

	proc_list(pid, &threads);
	vec_for_each(tid, &threads) {
		struct proc_stat stat;

		if (!proc_read_stat(pid, *tid, &stat))
			continue;
		raw_batch_add(batch, RAW_TASK, time, pid, *tid)->task.name =
			arena_strdup(&batch->arena, stat.name);
		parent = stat.parent;
		leader_is_dead |= *tid == pid && proc_is_dead(&stat);
		if (!living && !proc_is_dead(&stat))
			living = *tid;
	}
	vec_free(&threads);
	if (leader_is_dead)
		raw_batch_add(batch, RAW_EXIT, time, pid, pid);
	if (living)
		proc_scan_facts(batch, time, pid, parts);
	if (living && parts & SCAN_MAPPINGS)
		proc_scan_mappings(batch, time, pid, living);
	return parent;
}

void proc_scan(struct raw_batch *batch, uint64_t time, const struct pid_list *pids, unsigned parts)
{
	AUTO_FREE pid_t *parents = mem_alloc(pids->count, sizeof(*parents));

	for (size_t i = 0; i < pids->count; i++)
		parents[i] = proc_scan_one(batch, time, pids->at[i], parts);
	/* Last, because a parent must be known first and pids wrap around. */
	for (size_t i = 0; i < pids->count; i++)
		if (parents[i])
			raw_batch_add(batch, RAW_TASK, time, pids->at[i], pids->at[i])
				->task.parent = parents[i];
}
