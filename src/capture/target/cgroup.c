// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"

/* Where the hierarchy that perf_event_open uses is mounted, or NULL. */
static char *cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *found = NULL;

	if (!mounts)
		return NULL;
	for (const struct mntent *mount; (mount = getmntent(mounts));) {
		if ((!found && !strcmp(mount->mnt_type, "cgroup2")) ||
		    (!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event"))) {
			free(found);
			found = mem_strdup(mount->mnt_dir);
		}
	}
	endmntent(mounts);
	return found;
}

static bool path_is_within(const char *path, const char *folder)
{
	return text_starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}

int cgroup_open(const char *path, char **name, struct error *err)
{
	AUTO_FREE char *mount = cgroup_mount();

	if (!mount) {
		error_set(err,
			  "cannot profile cgroup %s: no cgroup file system is mounted; run: "
			  "sudo mount -t cgroup2 none /sys/fs/cgroup",
			  path);
		return -1;
	}

	AUTO_FREE char *whole = mem_printf("%s/%s", path_is_within(path, mount) ? "" : mount, path);
	AUTO_FREE char *real = realpath(whole, NULL);

	if (real && !path_is_within(real, mount))
		errno = ENOENT;

	int fd = real && path_is_within(real, mount)
			 ? open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
			 : -1;

	if (fd >= 0)
		*name = mem_strdup(real[strlen(mount)] ? real + strlen(mount) : "/");
	else if (errno == ENOENT || errno == ENOTDIR)
		error_set(err, "no cgroup %s under %s; /proc/PID/cgroup names that of a process",
			  path, mount);
	else
		error_errno(err, "cannot open cgroup %s", path);
	return fd;
}

bool cgroup_holds(const char *name, pid_t pid)
{
	AUTO_FREE char *own = proc_cgroup(pid);

	return own && (!strcmp(name, "/") || path_is_within(own, name));
}
