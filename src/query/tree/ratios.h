/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For a sampled group: each row's instructions per cycle, and events per thousand instructions. */
#pragma once

#include "query/tree/tree.h"

enum {
	/* With fewer samples of its own, a row's ratios say more about the code that ran before it.
	 */
	RATIO_LEAST_SAMPLES = 30
};

/* Events are numbered within the group: 0 is the leader, and the tree's members follow. */
struct group_ratio {
	uint8_t numerator, denominator;
	bool is_ipc; /* or else per thousand instructions */
};

struct group_ratios {
	size_t count;
	struct group_ratio at[TREE_MEMBERS_MAX];
};

/* The ratios that the tree's group of events gives; IPC comes first. */
struct group_ratios ratios_find(const struct tree *tree);
const char *ratios_event_name(const struct tree *tree, unsigned event);
/* Of the label's self weights. Unset if too few samples support it. */
struct cell ratios_cell(const struct tree_label *label, struct group_ratio ratio);
