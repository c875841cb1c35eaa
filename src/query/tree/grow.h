// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds labels and nodes to a tree that is being built. */
#pragma once
#include "query/pairing.h"
#include "query/tree/tree.h"

enum {
	GROW_STRETCH = 1 << 13 /* steps of work between two calls of a query's `progress` */
};

/* Starts as `{ tree }`. */
struct grower {
	struct tree *tree;
	bool by_name; /* it compares two profiles, so paths and clones' suffixes are ignored */
	struct pairing pairing; /* with by_name */
	bool adds_baseline;
	struct map labels, texts;
	struct map children; /* all but each node's first */
};

void grower_deinit(struct grower *grower);
/* The group's label for what is not code. `name` must outlast the tree. */
uint32_t grow_label(struct grower *grower, uint32_t group, enum label_role role, const char *name);
/* The group's label for the site, by the tree's keys. */
uint32_t grow_site_label(struct grower *grower, uint32_t group, const struct site *site);
/* The node's child with this label, which is added if it is new. */
uint32_t grow_child(struct grower *grower, uint32_t parent, uint32_t label, bool inlined);

static inline void amount_add(struct amount *sum, struct amount amount)
{
	sum->samples += amount.samples;
	sum->weight += amount.weight;
	sum->idle += amount.idle;
}
