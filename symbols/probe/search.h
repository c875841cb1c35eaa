// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks for the function that a name stands for, in any number of files. */
#pragma once

#include "base/buffer.h"
#include "symbols/probe/file.h"
#include "symbols/probe/name.h"

/* The function itself or a copy of it, such as "f.constprop.0". */
struct probe_entry {
	uint64_t address;
	bool is_split; /* "f.part.0": the rest of a function whose first lines were inlined */
};

struct probe_function {
	struct probe_file *file;
	char *name;   /* demangled */
	char *source; /* of a static function, or "" */
	VEC(struct probe_entry) entries;
};

struct probe_suggestion {
	char *name;
	size_t distance;
};

/* Starts with its name, and zeros. */
struct probe_search {
	const struct probe_name *name;
	bool takes_internals; /* the static functions of system libraries, even without MODULE */
	enum name_match match;
	VEC(struct probe_function) found; /* those that match best */
	VEC(struct probe_suggestion) closest;
};

void probe_search_deinit(struct probe_search *search);
/* Forgets what was found, and keeps the suggestions. */
void probe_search_reset(struct probe_search *search);
void probe_search_file(struct probe_search *search, struct probe_file *file);
/* Notes the names in the file that are like the one that was typed. */
void probe_search_suggest(struct probe_search *search, struct probe_file *file);
/* Whether different functions were found, and not one function in copies of one file. */
bool probe_search_is_ambiguous(const struct probe_search *search);
/* Adds what was found, or else the suggestions, each as it would have to be typed. */
void probe_search_list(const struct probe_search *search, struct buffer *text);
/* Its name in stacks, which may be an alias of the one that was typed. The caller frees it. */
char *probe_function_shown_name(const struct probe_function *function);
/* Whether one of its entries is at this address. */
bool probe_function_has(const struct probe_function *function, uint64_t address);
