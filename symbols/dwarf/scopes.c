// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/scopes.h"

#include <dwarf.h>

enum {
	DEPTH_MAX = 2048
};

/* Returns the scope that the entry's children are in. */
static uint32_t add_scope(struct dw_scopes *scopes, struct dw_walk *walk, uint32_t caller)
{
	uint32_t number = scopes->list.count + 1;
	struct dw_die die;

	dw_die_read(walk, &die);
	/* A function without code is a declaration, or the pattern for its inlined copies. */
	if (!dw_ranges_add_die(&scopes->ranges, walk->unit, &die, number) && !caller)
		return 0;
	vec_push(&scopes->list, (struct dw_scope){
					.die = walk->offset - walk->unit->offset,
					.caller = caller,
					.call_file = die.at[DW_SLOT_CALL_FILE].number,
					.call_line = die.at[DW_SLOT_CALL_LINE].number,
				});
	return number;
}

/* It looks inside types too: Rust's methods and C++'s lambdas have their code there. */
void dw_scopes_load(struct dw_scopes *scopes, const struct dw_unit *unit)
{
	struct dw_walk walk = dw_die_walk(unit, unit->root);
	uint32_t enclosing[DEPTH_MAX] = { 0 };
	size_t depth = 0;

	while (depth + 1 < DEPTH_MAX && dw_die_next(&walk)) {
		uint32_t scope = enclosing[depth];

		if (walk.tag == DW_TAG_subprogram)
			scope = add_scope(scopes, &walk, 0);
		else if (walk.tag == DW_TAG_inlined_subroutine && scope)
			scope = add_scope(scopes, &walk, scope);
		else
			dw_die_skip(&walk);

		if (walk.has_children)
			enclosing[++depth] = scope;
		else if (!walk.tag && depth)
			depth--;
	}
	dw_ranges_finish(&scopes->ranges);
}

void dw_scopes_deinit(struct dw_scopes *scopes)
{
	vec_free(&scopes->list);
	vec_free(&scopes->ranges);
}
