// SPDX-License-Identifier: GPL-2.0-or-later
/* Walks an output's path one part at a time, and checks each symbolic link. */
#include "base/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"

enum {
	LINKS_MAX = 40 /* as in the kernel */
};

struct walk {
	struct output_path *found;
	int object; /* what found->name is, opened with O_PATH; or -1 */
	unsigned links;
	const char *path;
	struct error *err;
};

static bool walk_fail(const struct walk *walk, int cause)
{
	errno = cause;
	return error_errno(walk->err, "cannot write %s", walk->path);
}

static bool walk_look(struct walk *walk, int flags)
{
	struct output_path *found = walk->found;

	file_close_at(&walk->object);
	walk->object = openat(found->folder, found->name, O_PATH | O_CLOEXEC | flags);
	found->exists = walk->object >= 0 && !fstat(walk->object, &found->status);
	return found->exists || errno == ENOENT || walk_fail(walk, errno);
}

static void walk_set_name(struct output_path *found, char *name)
{
	free(found->name);
	found->name = name;
}

/* Makes the last part that was looked at the folder. */
static bool walk_enter(struct walk *walk)
{
	struct output_path *found = walk->found;

	if (!found->exists || !S_ISDIR(found->status.st_mode))
		return walk_fail(walk, found->exists ? ENOTDIR : ENOENT);
	close(found->folder);
	found->folder = walk->object;
	walk->object = -1;
	return true;
}

/* Whether the owner of a link could have written where it led. */
static bool walk_may_follow(const struct output_path *found, uid_t owner)
{
	struct stat target = found->status;

	if (geteuid() || !owner)
		return true;
	if (!found->exists && fstat(found->folder, &target))
		return false;
	return target.st_uid == owner || target.st_mode & S_IWOTH;
}

static bool walk_path(struct walk *walk, const char *path);

static bool walk_link(struct walk *walk) // NOLINT(misc-no-recursion)
{
	struct output_path *found = walk->found;
	AUTO_FREE char *target = mem_alloc(PATH_MAX + 1, 1), *name = mem_strdup(found->name);
	uid_t owner = found->status.st_uid;
	struct statfs system;

	/* The links in /proc are the kernel's, and their text need not be a path. */
	if (!fstatfs(walk->object, &system) && system.f_type == PROC_SUPER_MAGIC) {
		found->is_descriptor = true;
		return walk_look(walk, 0);
	}
	if (++walk->links > LINKS_MAX)
		return walk_fail(walk, ELOOP);
	if (readlinkat(walk->object, "", target, PATH_MAX) < 0)
		return walk_fail(walk, errno);
	if (!walk_path(walk, target))
		return false;
	return walk_may_follow(found, owner) ||
	       error_set(
		       walk->err,
		       "will not write %s as root: %s is a link of uid %u to %s, which is not theirs",
		       walk->path, name, owner, target);
}

/* A relative path starts in found->folder. */
static bool walk_path(struct walk *walk, const char *path) // NOLINT(misc-no-recursion)
{
	struct output_path *found = walk->found;

	for (const char *at = path;; at += strspn(at, "/")) {
		size_t length = *at == '/' ? 1 : strcspn(at, "/");

		walk_set_name(found, length ? mem_strndup(at, length) : mem_strdup("."));
		found->is_descriptor = false;
		if (!walk_look(walk, O_NOFOLLOW))
			return false;

		bool is_link = found->exists && S_ISLNK(found->status.st_mode);

		at += length;
		found->is_link |= is_link && !*at && path == walk->path;
		if (is_link && !walk_link(walk))
			return false;
		if (!*at)
			return true;
		if (!walk_enter(walk))
			return false;
	}
}

bool output_path_find(struct output_path *found, const char *path, struct error *err)
{
	struct walk walk = { .found = found, .object = -1, .path = path, .err = err };

	*found = (struct output_path){ .folder =
					       open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC) };

	bool ok = found->folder < 0 ? walk_fail(&walk, errno) : walk_path(&walk, path);

	file_close_at(&walk.object);
	if (ok && found->exists && S_ISDIR(found->status.st_mode))
		return error_set(err, "cannot write %s: it is a folder, not a regular file", path);
	if (!ok && found->is_link && err->number == ENOENT)
		return error_set(err, "cannot write %s: it is a link that leads nowhere", path);
	return ok;
}

void output_path_deinit(struct output_path *found)
{
	if (found->name)
		file_close_at(&found->folder);
	walk_set_name(found, NULL);
}

int output_path_open(const struct output_path *found, int flags)
{
	struct stat opened;
	int fd = openat(found->folder, found->name,
			flags | O_WRONLY | O_CLOEXEC | O_NOCTTY |
				(found->is_descriptor ? 0 : O_NOFOLLOW));

	if (fd < 0 || (!fstat(fd, &opened) && file_is_same(&opened, &found->status)))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}
