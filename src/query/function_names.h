/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides which function rows of a profile are one function, and gives each function a name that
 * no other in its module has. Where several share a name, each gets a qualifier: "work [other.c]",
 * "main [build 1a2b3c4d]". Everything else can then go by module path and name. Starts as `{ 0 }`.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "profile/profile.h"

/* The rows that agree in build and declaration, as in struct function_row. */
struct function_variant {
	uint64_t id;	/* the same in every profile */
	uint64_t build; /* the start of the module's build id, or its stamp */
	const char *file;
	uint32_t line, column;
	const char *name; /* as it is shown */
	/* The variant that stands for the function: itself, or one that is better described. */
	struct function_variant *same;
	struct function_variant *next;
};

/* The variants that have one module path and name. */
struct name_group {
	const char *name;
	struct function_variant *variants; /* newest first */
	bool is_new;			   /* it has variants that have no name yet */
	bool is_qualified;
};

struct function_names {
	struct map groups;   /* by site_function_id() */
	struct map variants; /* by id */
	struct map at_start; /* by group, build and start: the first variant with that code */
	struct map rows_read, revisions; /* by segment number */
	size_t qualified_groups;
	struct arena arena;
};

/* Reads the profile's new rows. Returns whether a name that was given out before has changed. */
bool function_names_update(struct function_names *names, const struct profile *profile);
void function_names_deinit(struct function_names *names);
size_t function_names_size(const struct function_names *names);

/* NULL for a row that has no name, is generated code, or came after the last update. */
const struct function_variant *function_names_find(const struct function_names *names,
						   const struct segment *segment,
						   const struct function_row *function);
/* The name to show. It lasts as long as both `names` and the segment's text. */
const char *function_names_get(const struct function_names *names, const struct segment *segment,
			       const struct function_row *function);

/* Whether anything says where it is declared. */
static inline bool function_variant_is_placed(const struct function_variant *variant)
{
	return *variant->file || variant->column;
}
