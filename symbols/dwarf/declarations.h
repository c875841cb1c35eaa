/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds where the function of a scope is declared. Starts as `{ 0 }`. */
#pragma once

#include "base/arena.h"
#include "symbols/declaration.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/scopes.h"

struct dw_declaration {
	struct declaration source;
	struct declaration identity; /* the same in every unit that has a copy of the function */
	bool is_external;
};

struct dw_declarations {
	struct map by_place;
	struct map file_tables; /* by unit, for units that entries refer into */
	struct map measured;	/* the units whose functions have been placed by their code */
	struct arena arena;
};

/* The tables of the unit that the scope is in. */
struct dw_code {
	const struct dw_unit *unit;
	const struct dw_scopes *scopes;
	struct dw_lines *lines;
};

/* It lasts as long as `declarations`. */
const struct dw_declaration *dw_declarations_get(struct dw_declarations *declarations,
						 const struct dw_code *code,
						 const struct dw_scope *scope);
void dw_declarations_deinit(struct dw_declarations *declarations);
