/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of functions, as a symbol table would give them. Starts as `{ 0 }`. */
#pragma once

#include "base/arena.h"
#include "symbols/dwarf/die.h"

struct dw_names {
	struct map by_place;
	struct arena text;
};

/*
 * The name of the function or inlined call at `place`, or "". It lasts as long as `names`. With
 * `qualify`, a name that has no mangled form gets its namespaces and classes.
 */
const char *dw_names_get(struct dw_names *names, struct dw_place place, bool qualify);
/* The entry that directly holds this one. */
struct dw_place dw_names_parent(struct dw_place place);
void dw_names_deinit(struct dw_names *names);
