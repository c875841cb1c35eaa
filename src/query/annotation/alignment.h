// SPDX-License-Identifier: GPL-2.0-or-later
/* Pairs the rows of two annotations by their text, as diff(1) pairs lines. */
#pragma once

#include "query/annotation/annotation.h"

struct row_pair {
	const struct annotation_row *before, *after; /* one of them may be NULL */
	bool is_same;
};

/* Starts as `{ 0 }`, and vec_free() frees it. */
struct alignment {
	struct row_pair *at;
	size_t count, capacity;
};

/* Every row of both, in order. False if they differ too much to match: rows then pair by place. */
bool alignment_build(struct alignment *pairs, const struct annotation *before,
		     const struct annotation *after);
