// SPDX-License-Identifier: GPL-2.0-or-later
/* Function names as people type them, and how well they match those of a symbol table. */
#pragma once

#include "base/macros.h"

/* [MODULE:]FUNCTION[ [FILE]] */
struct probe_name {
	char *typed;
	char *module; /* a binary or a source file; or NULL */
	char *function;
	char *file; /* NULL, or the source file in closing brackets, as the views show it */
	char *word; /* the function's own identifier, without scopes or parameters */
};

enum name_match {
	MATCH_NONE,
	MATCH_UNQUALIFIED, /* outer namespaces or packages were left out */
	MATCH_QUALIFIED,   /* only parameters, template arguments or the return type were */
	MATCH_EXACT,
};

/* Takes the next item of a list, whose commas may also be inside brackets. False at its end. */
bool probe_name_next(const char **list, struct probe_name *name);
void probe_name_deinit(struct probe_name *name);
/* False only if no demangling of the symbol can match. It is quick. */
bool probe_name_may_match(const struct probe_name *name, const char *symbol);
enum name_match probe_name_match(const struct probe_name *name, const char *demangled);
/* Whether MODULE, if there is one, names this file: by its path, its name or its name's stem. */
bool probe_name_is_in(const struct probe_name *name, const char *path);
/* How far a function is from what was typed, for suggestions. SIZE_MAX if it is nothing like it. */
size_t probe_name_distance(const struct probe_name *name, const char *demangled);
