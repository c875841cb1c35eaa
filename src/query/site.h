/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A place in the code as views see it: one function, or one line of it, inlined or not. */
#pragma once

#include "base/arena.h"
#include "profile/rows.h"

struct filter_term;

/* What gives a frame its colour. Inlining is marked separately. */
enum site_kind {
	SITE_NONE, /* not code: a root, a task, "[truncated]" */
	SITE_USER,
	SITE_LIBRARY,
	SITE_KERNEL,
	SITE_JIT,
	SITE_GUEST,
};

/* What a site is to a runtime, which decides the enum frames that show it. */
enum site_role {
	ROLE_NATIVE,	/* in a stack that has no frame of a runtime */
	ROLE_RUNTIME,	/* a function of the language */
	ROLE_CALLED,	/* native code that such a function calls */
	ROLE_INTERNAL,	/* the interpreter or VM, and what started it */
	ROLE_GENERATED, /* the nameless code that runs its caller, a function of the language */
	ROLE_MAPPED,	/* a function of the language, named by a perf map or a jitdump */
	ROLE_STUB,	/* a part of the VM that only the runtime can name */
};

struct site {
	uint64_t function_id;  /* site_function_id() */
	uint64_t variant_id;   /* of a struct function_variant, or 0 */
	const char *function;  /* with its qualifier, where it needs one: "work [other.c]" */
	uint32_t plain_length; /* of `function` without the qualifier; 0 if this is not code */
	const char *module, *module_name; /* its path, and the last part of that */
	const char *build_id;
	const char *file; /* "" where unknown, or where lines were not asked for */
	uint32_t line;
	uint8_t kind;	 /* enum site_kind */
	uint8_t role;	 /* enum site_role */
	bool in_library; /* it is not the program's own code */
	bool inlined;
	bool unnamed; /* `function` is an address */
};

/* The identity of a function in any segment, and of its row when rows are grouped by function. */
uint64_t site_function_id(const char *module_path, const char *function);
/* Whether a filter on functions takes it. A qualifier counts only where the filter spells one. */
bool site_matches(const struct site *site, const struct filter_term *term);
/* The last part of a module's path. */
const char *site_module_name(const char *path);
/* "libc" and "libc.so" name libc.so.6, and "kernel" names [kernel]. */
bool site_module_is_named(const char *path, const char *name);
/* With its strings in the arena. */
struct site site_copy(const struct site *original, struct arena *arena);
uint64_t site_hash(const char *text);
