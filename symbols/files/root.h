// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The root folders of processes in containers, shared and kept open, so that the files of a
 * process that has already ended can be found. NULL stands for our own root.
 */
#pragma once

#include "base/map.h"

struct root {
	struct roots *roots;
	uint64_t key;
	size_t users;
	int fd;
};

struct roots {
	struct map open; /* by mount and inode */
	uint64_t ours;
};

void roots_init(struct roots *roots);
void roots_deinit(struct roots *roots);
/* Makes `*root` that of a live thread. It stays as it is if the thread is out of reach. */
void roots_update(struct roots *roots, struct root **root, uint32_t tid);
struct root *root_hold(struct root *root);
void root_release(struct root *root);

/* For path_open_inside(). */
static inline int root_fd(const struct root *root)
{
	return root ? root->fd : -1;
}
