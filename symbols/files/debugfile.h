/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds a binary's separate debug files. Safe in any thread.
 *
 * The names come from the binary, so they are not trusted: only regular files are opened, and
 * only inside the process's own root, except for our /usr/lib/debug/.build-id.
 */
#pragma once

#include <libelf.h>

#include "base/macros.h"

/* Where a file lies. */
struct debugfile_origin {
	int root;	  /* a descriptor of the process's root folder, or -1 for ours */
	const char *path; /* inside that root */
};

/*
 * A descriptor of the debug file of `binary`, by build id or else by .gnu_debuglink, and checked
 * against the id or the link's checksum; or -1. If `path` is not NULL it gets the file's name,
 * which the caller frees.
 */
int debugfile_find(Elf *binary, const struct debugfile_origin *origin, char **path);
/* The same by a build id in hex. `name` may be NULL; it is tried too, beside `origin`. */
int debugfile_find_by_id(const char *build_id, const char *name,
			 const struct debugfile_origin *origin, char **path);
/* Opens `name`, which is absolute or relative to the folder of `origin`; or gives -1. */
int debugfile_open(const char *name, const struct debugfile_origin *origin);
/* Bytes as hex, which the caller frees. */
char *debugfile_format_id(const void *bytes, size_t size);
