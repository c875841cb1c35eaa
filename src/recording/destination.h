/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file that a recording goes to, and the earlier one that it moves aside. */
#pragma once

#include "base/output_path.h"

struct destination {
	char *name; /* for messages */
	int fd;
	char *kept; /* where the earlier file of this name is now, or NULL */

	struct output_path found;
	bool created;	 /* the file is new */
	char *displaced; /* the name under which the earlier FILE.old awaits the commit, or NULL */
	bool reused;	 /* an empty file was there */
	bool committed;
};

/*
 * Opens "-", a pipe or a device as it is. A file is made with mode 0600 and locked, and one that
 * was there becomes FILE.old.
 */
bool destination_open(struct destination *destination, const char *path, struct error *err);
/* Where a file at this path would be kept. The caller frees it. */
char *destination_old_path(const char *path);
/* Says that the file has something worth keeping. Only this deletes an earlier FILE.old. */
void destination_commit(struct destination *destination);
/* Without a commit, puts the earlier files back. */
void destination_close(struct destination *destination);
