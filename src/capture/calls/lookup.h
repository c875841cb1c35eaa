// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds a named function among a target's files, or says why there is no such single function. */
#pragma once

#include "capture/calls/files.h"
#include "capture/target/target.h"
#include "symbols/probe/search.h"

/* The files that a target has now, or that a command will start with. */
struct lookup {
	const struct target *target;
	struct code_files *files;
	size_t own_count; /* the later files were only named on the command line */
	bool is_before_exec;
	bool is_open_ended; /* more code is known to be coming */
};

/* `pids` are the processes of a target of tasks. Adds their files to `files`. */
void lookup_init(struct lookup *lookup, const struct target *target, struct code_files *files,
		 const struct map *pids, bool is_before_exec);
/* True if one function was found, or if none was and a file that comes later may have it. */
bool lookup_function(struct lookup *lookup, struct probe_search *search, struct error *err);
/* Whether what was found is one function that has code of its own. */
bool lookup_check(struct probe_search *search, struct error *err);
/* Adds "; did you mean ...?" if any name was like it. */
void lookup_add_suggestions(const struct probe_search *search, struct buffer *text);
/* Adds where the function that was found is also inlined, if that is quick to tell. */
bool lookup_add_inliners(const struct probe_search *search, struct buffer *text);
