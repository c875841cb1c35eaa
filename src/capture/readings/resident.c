// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/readings/resident.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/proc.h"
#include "capture/readings/fields.h"

/* What the launched command may touch between our look at it and its exec, besides a quarter more.
 */
#define EXEC_SLACK MIB

enum {
	PEAK_TOLERANCE = 25 /* a peak that is known to one part in so many counts as known */
};

/* NULL if it has no memory. A leader that has exited has none, but its threads may. */
static char *status_read(pid_t pid)
{
	char *text = file_read_text("/proc/%d/status", pid);
	CLEANUP(pid_list_deinit) struct pid_list tids = { 0 };

	if (field_find(text, "VmHWM:"))
		return text;
	if (field_number(text, "Threads:") > 1)
		proc_list(pid, &tids);
	free(text);
	vec_for_each(tid, &tids) {
		text = file_read_text("/proc/%d/task/%d/status", pid, *tid);
		if (field_find(text, "VmHWM:"))
			return text;
		free(text);
	}
	return NULL;
}

static void resident_add(const struct watched_process *process, struct raw_batch *batch,
			 uint64_t time, struct memory_row row)
{
	struct raw_event *event;

	row.major_faults = sub_or_zero(process->faults, process->first_faults);
	event = raw_batch_add_row(batch, time, TABLE_MEMORY, &row, NULL);
	event->pid = event->tid = (uint32_t)process->pid;
}

/* An earlier program's mark went with its exec, so it may have been higher than was seen. */
static struct memory_row resident_peak(const struct watched_process *process)
{
	return (struct memory_row){ .peak = MAX(process->peak, process->earlier_peak),
				    .flags = process->earlier_peak > process->peak
						     ? MEMORY_PEAK_AT_LEAST
						     : 0 };
}

void resident_read(struct watched_process *process, struct raw_batch *batch, uint64_t now,
		   bool with_faults)
{
	AUTO_FREE char *status = status_read(process->pid);
	struct proc_stat stat;

	process->is_silent = !status;
	if (!status)
		return;
	if ((with_faults || (!process->is_read && !process->is_new)) &&
	    proc_read_stat(process->pid, 0, &stat))
		process->faults = stat.major_faults;
	if (!process->is_read && !process->is_new)
		process->first_faults = process->faults;
	process->is_read = true;
	process->peak = MAX(process->peak, field_number(status, "VmHWM:") * KIB);

	struct memory_row row = resident_peak(process);

	row.anonymous = field_number(status, "RssAnon:") * KIB;
	row.file = field_number(status, "RssFile:") * KIB;
	row.shared = field_number(status, "RssShmem:") * KIB;
	row.swap = field_number(status, "VmSwap:") * KIB;
	resident_add(process, batch, now, row);
}

void resident_exec(struct watched_process *process)
{
	process->earlier_peak = MAX(process->earlier_peak, process->peak);
	process->peak = 0;
	process->is_silent = process->leader_exited = false;
}

void resident_exit(struct watched_process *process, struct raw_batch *batch, uint64_t time,
		   const struct exit_record *record)
{
	process->peak = MAX(process->peak, record->peak);
	if (process->is_new || process->is_read)
		process->faults = MAX(process->faults, record->major_faults);

	struct memory_row row = resident_peak(process);

	row.flags |= MEMORY_ENDED;
	resident_add(process, batch, time, row);
}

uint64_t resident_before_exec(pid_t pid)
{
	AUTO_FREE char *status = status_read(pid);

	return field_number(status, "VmHWM:") * KIB;
}

/*
 * ru_maxrss is the largest of three peaks: the command's own, that of our copy before its exec, and
 * those of the descendants that it waited for. So it is the command's only where the other two are
 * ruled out, and otherwise an upper bound.
 */
bool resident_reap(struct watched_process *process, struct raw_batch *batch, uint64_t now,
		   uint64_t before_exec)
{
	siginfo_t info = { 0 };
	struct rusage usage = { 0 };
	struct proc_stat stat;

	/* The C library's waitid() has no room for the usage. */
	if (syscall(SYS_waitid, P_PID, process->pid, &info, WEXITED | WNOHANG | WNOWAIT, &usage) ||
	    !info.si_pid || info.si_code == CLD_TRAPPED || !proc_read_stat(process->pid, 0, &stat))
		return false;

	uint64_t most = (uint64_t)usage.ru_maxrss * KIB;
	bool is_ours = most <= before_exec + before_exec / 4 + EXEC_SLACK;
	struct memory_row row = { .peak = MAX(process->peak, process->earlier_peak),
				  .flags = MEMORY_ENDED };

	if (!is_ours && !stat.has_reaped)
		row.peak = MAX(row.peak, most);
	else if (row.peak < most - most / PEAK_TOLERANCE)
		row.flags |= MEMORY_PEAK_AT_LEAST;
	process->faults = stat.major_faults;
	resident_add(process, batch, now, row);
	if (!is_ours && stat.has_reaped)
		resident_add(process, batch, now,
			     (struct memory_row){ .peak = most, .flags = MEMORY_FAMILY_PEAK });
	return true;
}
