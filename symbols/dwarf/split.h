/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Split DWARF: finds the full unit that a skeleton stands for, in a .dwp package or a .dwo. */
#pragma once

#include "symbols/files/debugfile.h"
#include "symbols/dwarf/die.h"

/* Starts as `{ 0 }`. */
struct dw_split {
	bool package_sought;
	struct dw_object *package;
	VEC(struct dw_object *) files;
	char *missing; /* the first .dwo that was not found, or NULL */
};

/* The unit lasts as long as `split`. NULL if it is missing, or from another build. */
const struct dw_unit *dw_split_find(struct dw_split *split, const struct dw_unit *skeleton,
				    const struct dw_die *root,
				    const struct debugfile_origin *binary);
void dw_split_deinit(struct dw_split *split);
