/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file that a recording goes to, and the care of the one that was there before. */
#pragma once

#include "base/error.h"

struct destination {
	char *name; /* for messages */
	int fd;
	char *kept; /* where the earlier file of this name is now, or NULL */

	char *created;	 /* the real path, if the file is new */
	char *displaced; /* where the earlier FILE.old waits for destination_commit(), or NULL */
	bool reused;	 /* an empty file was there */
	bool committed;
};

/*
 * Opens "-", a pipe or a device as it is. A file is made with mode 0600 and locked, and one that
 * was there becomes FILE.old.
 */
bool destination_open(struct destination *destination, const char *path, struct error *err);
/* Says that the file has something worth keeping. Only this deletes an earlier FILE.old. */
void destination_commit(struct destination *destination);
/* A full disk or a closed pipe is an errno here, never a signal. */
bool destination_write(struct destination *destination, const void *bytes, size_t size);
/* False, with errno, if a write has failed late, as it can over a network. */
bool destination_flush(struct destination *destination);
/* Without a commit, puts the earlier files back. */
void destination_close(struct destination *destination);
