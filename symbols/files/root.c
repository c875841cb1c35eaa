// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
	ROOTS_MAX = 256
};

/* Every mount namespace has mounts of its own, so the mount's id tells them apart too. */
static uint64_t root_key(int folder, const char *path)
{
	struct statx status = { 0 };

	if (statx(folder, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID,
		  &status))
		return 0;
	return map_mix(status.stx_mnt_id, status.stx_ino);
}

void roots_init(struct roots *roots)
{
	*roots = (struct roots){ .ours = root_key(AT_FDCWD, "/") };
}

void roots_deinit(struct roots *roots)
{
	map_deinit(&roots->open);
}

void roots_update(struct roots *roots, struct root **root, uint32_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", tid);

	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	uint64_t key = fd < 0 ? 0 : root_key(fd, "");

	if (!key)
		return;

	struct root *found = map_get_pointer(&roots->open, key);

	if (!found && key != roots->ours) {
		if (roots->open.count >= ROOTS_MAX)
			return;
		found = mem_new(struct root);
		*found = (struct root){ roots, key, 0, fcntl(fd, F_DUPFD_CLOEXEC, 0) };
		map_put_pointer(&roots->open, key, found);
	}
	root_hold(found);
	root_release(*root);
	*root = found;
}

struct root *root_hold(struct root *root)
{
	if (root)
		root->users++;
	return root;
}

void root_release(struct root *root)
{
	if (!root || --root->users)
		return;
	map_remove(&root->roots->open, root->key);
	close(root->fd);
	free(root);
}
