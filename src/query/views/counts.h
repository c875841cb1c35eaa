// SPDX-License-Identifier: GPL-2.0-or-later
/* The scaled counts in a query's window, for the whole target or for each of its parts. */
#pragma once

#include "query/query.h"
#include "query/views/scale.h"

enum {
	COUNT_TREND_STEPS = 16
};

struct count {
	struct scale scale;
	uint64_t trend[COUNT_TREND_STEPS];
};

struct count_scope {
	uint64_t id;
	struct key_value name;
	struct map counts; /* by counter; one that was never enabled here is absent */
};

struct counts {
	enum key by; /* KEY_COUNT if they are not split */
	VEC(struct count_scope) scopes;
	struct window read; /* what the readings cover: they are never cut to fit the window */
	bool of_parts;	    /* of tasks that were counted separately, in a system-wide run */
	bool lacks_cpus;    /* some counts belong to no one CPU */
	struct arena arena;
};

void counts_gather(struct counts *counts, const struct query *query);
void counts_deinit(struct counts *counts);
