// SPDX-License-Identifier: GPL-2.0-or-later
/* The scaled counts in a query's window, for the whole target or for each of its parts. */
#pragma once

#include "query/query.h"
#include "query/views/scale.h"

enum {
	COUNT_TREND_STEPS = 16
};

/* With a counter's id, the key of its sum with its copies on other core types. */
#define COUNT_TOTAL ((uint64_t)1 << 32)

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
/* The index after the group that starts at `first`. */
size_t counts_group_end(const struct segment *description, size_t first);
/* The index after that group's last copy. Every copy has the same number of counters. */
size_t counts_copies_end(const struct segment *description, size_t first);
void counts_deinit(struct counts *counts);
