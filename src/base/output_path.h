/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds where an output's path leads, without letting another user redirect root. The answer is an
 * open folder and a name in it, so a link that is swapped in later changes nothing.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct output_path {
	int folder; /* opened with O_PATH */
	char *name; /* never a symbolic link, except in /proc */
	bool exists;
	struct stat status;
	bool is_link;	    /* the path's last part was a link */
	bool is_descriptor; /* it led to one such as /dev/stdout, which cannot be replaced */
};

/*
 * Root follows another user's link only to what that user owns, or to what everyone may write.
 * Call output_path_deinit() whatever the result.
 */
bool output_path_find(struct output_path *found, const char *path, struct error *err);
void output_path_deinit(struct output_path *found);
/* Opens the existing file for writing, with these further flags. -1 and errno on failure. */
int output_path_open(const struct output_path *found, int flags);
