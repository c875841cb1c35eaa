// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/tracefs.h"

#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"

int tracefs_mount(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}
