// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/owner.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

/* Dates of files and of processes are coarse. */
#define SLACK SEC

/* The last number on a line of /proc/PID/status. */
static uint32_t status_number(const char *status, const char *label, uint32_t otherwise)
{
	const char *line = strstr(status, label), *last = NULL;

	if (line)
		last = memrchr(line, '\t', (size_t)(strchrnul(line + 1, '\n') - line));
	return last ? (uint32_t)strtoul(last, NULL, 10) : otherwise;
}

static uint64_t read_start_time(uint32_t pid)
{
	AUTO_FREE char *stat = file_read_text("/proc/%u/stat", pid);
	const char *field = stat ? strrchr(stat, ')') : NULL;

	/* The 22nd field counts ticks since boot, and the name is the 2nd. */
	for (int i = 2; field && i < 22; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;

	uint64_t since_boot =
		mul_div(strtoull(field, NULL, 10), SEC, (uint64_t)sysconf(_SC_CLK_TCK));

	return sub_or_zero(clock_now(), sub_or_zero(clock_read(CLOCK_BOOTTIME), since_boot));
}

void jit_owner_identify(struct jit_owner *owner)
{
	AUTO_FREE char *status =
		owner->offline ? NULL : file_read_text("/proc/%u/status", owner->pid);

	if (!status)
		return;
	owner->uid = status_number(status, "\nUid:", owner->uid);
	owner->inner_pid = status_number(status, "\nNStgid:", owner->inner_pid);
	if (!owner->start)
		owner->start = read_start_time(owner->pid);
}

void jit_owner_init(struct jit_owner *owner, uint32_t pid, bool offline,
		    const struct jit_owner *parent)
{
	*owner = (struct jit_owner){ pid, pid, parent ? parent->uid : geteuid(), 0, offline };
	jit_owner_identify(owner);
}

uint64_t jit_owner_write_time(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);

	uint64_t date = (uint64_t)status.st_mtim.tv_sec * SEC + (uint64_t)status.st_mtim.tv_nsec;

	return sub_or_zero(clock_now(), sub_or_zero(clock_read(CLOCK_REALTIME), date));
}

bool jit_owner_wrote(const struct jit_owner *owner, int fd)
{
	struct stat status;

	return !fstat(fd, &status) && (!status.st_uid || status.st_uid == owner->uid) &&
	       jit_owner_write_time(fd) + SLACK >= owner->start;
}
