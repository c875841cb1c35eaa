// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/owner.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/proc.h"

/* Dates of files and of processes are coarse. */
#define SLACK SEC

void jit_owner_identify(struct jit_owner *owner)
{
	pid_t pid = (pid_t)owner->pid;
	long uid = owner->offline ? -1 : proc_status_number(pid, "Uid");
	struct proc_stat stat;

	if (uid < 0)
		return;
	owner->uid = (uint32_t)uid;
	clock_read_offset(pid, &owner->clock_offset);

	long inner = proc_status_number(pid, "NStgid");

	if (inner > 0)
		owner->inner_pid = (uint32_t)inner;
	if (!owner->start && proc_read_stat(pid, pid, &stat))
		owner->start = sub_or_zero(clock_now(),
					   sub_or_zero(clock_read(CLOCK_BOOTTIME), stat.start));
}

void jit_owner_init(struct jit_owner *owner, uint32_t pid, bool offline,
		    const struct jit_owner *parent)
{
	*owner = (struct jit_owner){ pid, pid, parent ? parent->uid : geteuid(), 0, offline, 0 };
	if (!offline)
		owner->clock_offset = parent ? parent->clock_offset : clock_offset;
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
