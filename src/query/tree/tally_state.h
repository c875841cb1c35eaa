/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the passes of a tally share. */
#pragma once

#include "query/distribution.h"
#include "query/tree/groups.h"
#include "query/tree/waiters.h"

/* Like its time, a row's percentiles are those of idle threads only if it has no others. */
struct label_durations {
	struct distribution active, idle;
};

struct tally {
	struct grower *grower;
	struct tree *tree;
	const struct query *query;
	enum side side;
	struct scan *scan;
	struct steps trend; /* with no count if there is none */
	struct waiters waiters;
	bool has_frames, has_groups;
	bool ranks_waiters,
		ends_at_waiters; /* a wait's label, and also its node, is its caller's */
	bool by_function, merges_repeats, folds;
	int8_t member_of[EVENTS_MAX]; /* the event's place in a label's members, plus 1 */

	struct groups groups;
	bool keeps_runs;
	size_t runs;
	VEC(struct label_durations) durations; /* by label */

	/* Nodes by path and labels by site, plus 1. The maps hold those of the other groups. */
	uint32_t first_group;
	VEC(uint32_t) node_of, label_of;
	struct map group_nodes, group_labels;
	VEC(uint32_t) descent;
	size_t calls; /* followed so far */
	/* With more nodes than these, a tree for the table is collapsed, and any other refused. */
	size_t most_nodes, most_labels;
	bool collapses;

	/* Sums by path for one step of the trend, and the paths that have one. */
	VEC(struct amount) sums;
	VEC(uint32_t) summed;
	size_t step;
};

/* Where a sample counts: its node, and the label whose self amount it is. */
struct placing {
	uint32_t group, node, label;
	bool is_idle;
};

/* Call it only while no node's number is held. False once the tree has been found too large. */
bool tally_make_room(struct tally *tally);
/* Makes room to cache the node of each of the scan's paths, and the label of each site. */
void tally_see_paths(struct tally *tally);
/* For when the paths have been numbered anew. */
void tally_forget_paths(struct tally *tally);
struct placing tally_place(struct tally *tally, const struct group_member *member, uint32_t path);
/* The same for a sample of the scan's segment. */
struct placing tally_place_sample(struct tally *tally, const struct sample_row *sample);
void tally_add_amount(struct tally *tally, struct placing place, enum wait_kind wait,
		      uint64_t samples, uint64_t weight);

/*
 * Adds the amounts of the `whole` events, and the durations for the latency. A wait's waker is
 * known only at its end, and a call's time includes that of the calls in it, so neither can go by
 * slices.
 */
bool tally_scan_intervals(struct tally *tally, unsigned scan_flags, uint64_t whole);
/* A level's trend is its value at the end of each step. */
bool tally_scan_levels(struct tally *tally, unsigned flags, struct steps steps);
