/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The call tree of a selection. The table of functions, callers and callees, the Tree and Flame
 * views and the exports are all read off it: keep it, and they need no further look at the samples.
 */
#pragma once

#include "query/query.h"
#include "query/sheet.h"
#include "query/site.h"

enum {
	TREND_STEPS = 8,
	TREE_MEMBERS_MAX = 12,
	TREE_PROCESS_ROOTS_MAX = 16
};

struct amount {
	uint64_t samples, weight;
	uint64_t idle; /* the part of `weight` that is waits of idle threads */
};

/* What people's shares are made of: idle threads would drown out the others. */
static inline uint64_t amount_active(struct amount amount)
{
	return amount.weight - amount.idle;
}

/* Index of `self` and `total`. The baseline's are zeros if the query had none. */
enum side {
	SIDE_NOW,
	SIDE_BASELINE,
	SIDES
};

/* Consecutive samples of one group that have one stack. */
struct tree_run {
	uint32_t node, samples;
	uint64_t weight;
};

/* The samples that agree in every key of a sample. */
struct tree_group {
	uint64_t id;
	struct key_value values[KEY_COUNT - KEY_PROCESS]; /* by key - KEY_PROCESS */
	uint32_t event;
	uint32_t node;
	bool has_ended;		   /* its newest sample's process had, by the end of the window */
	struct keys by;		   /* its own, with TREE_GUEST_ROOTS; or none, for the tree's */
	VEC(struct tree_run) runs; /* with TREE_RUNS, in time order */
};

/* The waits or calls that are a label's self time, each cut to the window. */
struct latency {
	uint64_t count;
	struct cell median, p99, longest;
};

enum label_role {
	LABEL_ROOT,
	LABEL_GROUP,
	LABEL_TRUNCATED, /* the root of cut stacks */
	LABEL_CODE,
	LABEL_IDLE, /* with fold_idle, stands for all the waits of idle threads */
};

/* What nodes stand for, and one row of the table: a function, say, within one group. */
struct tree_label {
	uint64_t id;	  /* grouped by function alone, site.function_id */
	const char *name; /* the function, module, file or line; or the group's values */
	struct site site; /* inlined if all its nodes are */
	enum label_role role;
	uint32_t group;
	struct amount self[SIDES], total[SIDES]; /* recursion counts once */
	/* Parts of its own weight. */
	uint64_t trend[TREND_STEPS], waits[WAIT_COUNT];
	uint64_t members[TREE_MEMBERS_MAX];
	const struct latency *latency; /* or NULL; see `has_latency` */
};

struct tree_node {
	uint64_t id; /* of the whole path, so the same in every refresh */
	uint32_t label;
	uint32_t parent;	 /* an earlier node */
	uint32_t child, sibling; /* the first and the next, or 0 */
	uint32_t depth;		 /* the root's is 0 */
	bool inlined;
	struct amount self[SIDES], total[SIDES];
};

struct tree {
	VEC(struct tree_node) nodes; /* node 0 is the root, "all" */
	VEC(struct tree_label) labels;
	VEC(struct tree_group) groups;
	struct keys by;
	bool has_baseline, bottom_up;
	bool has_latency; /* it is for a table of waits or of calls */
	bool is_wall, nests_guests;
	struct query_extras extras;
	struct window windows[SIDES];

	const char *event_name;
	const struct event_type *type;
	double cycle_time; /* for cycles: the nanoseconds that one took on average; or 0 */
	VEC(const char *) member_names;
	uint64_t
		byte_period; /* the mean of the bytes between two samples; 0 if all were recorded */
	/* What makes the baseline's weights comparable: 1, or a ratio of calls or of lengths. */
	double baseline_scale;
	/* What a change must exceed to be more than chance, and than a busier machine. */
	double least_deviations, drift_percent;
	double kernel_drift; /* a weight, for a row of the kernel */
	/* The CPU times, if the table has a row for kernel time that was not sampled. */
	uint64_t unsampled_kernel, user_time;
	size_t idle_threads;
	uint64_t calls[SIDES];	 /* those that a term about calls selects, if both sides have one */
	VEC(const char *) notes; /* about the selection, for every sheet that is read off it */
	const char *empty;	 /* why it has no samples, if so */
	/* Set in a tree for the table whose nodes of code were dropped to save memory: says so. */
	const char *no_calls;
	bool too_large; /* for the profile's memory_limit, so it is empty */
	struct arena arena;
};

enum tree_flag {
	/*
	 * For the table: a wait is the self time of the label of its first caller outside the
	 * kernel and libc, and there are frames only if a key asks for them.
	 */
	TREE_RANKING = 1 << 0,
	/*
	 * Bottom-up: start at the functions that the filter focuses on, if any; or else, for a
	 * wait, at the function that it is the self time of.
	 */
	TREE_FROM_FOCUS = 1 << 1,
	/* For a flame graph: the roots are those of tree_root_key(), if query->by names none. */
	TREE_PROCESS_ROOTS = 1 << 2,
	TREE_RUNS = 1 << 3, /* top-down: keep the order of each group's samples */
	/*
	 * Top-down, where the roots are processes or commands: a VM is one root, with a group under
	 * it for each guest process and one for the host's work. TREE_PROCESS_ROOTS implies this.
	 */
	TREE_GUEST_ROOTS = 1 << 4,
};

/*
 * The roots of a flame graph: KEY_PROCESS if several processes have samples, KEY_COMM if they are
 * too many to draw, or KEY_COUNT for none.
 */
enum key tree_root_key(const struct query *query);

/*
 * Follows query->by, bottom_up and fold_recursion. Bottom-up, a node's total is the weight of the
 * stacks that end in its path, and paths under 0.01% are not followed. NULL if cancelled.
 */
struct tree *tree_build(const struct query *query, unsigned flags);
void tree_destroy(struct tree *tree); /* takes NULL */

enum tree_order {
	TREE_BY_WEIGHT,
	TREE_BY_NAME /* frames keep their places as a live flame graph grows */
};

/* Orders every node's children. Until then their order means nothing. */
void tree_sort(struct tree *tree, enum tree_order order);
/* The same for one node, which is all that a view needs for the nodes that it shows. */
void tree_sort_children(struct tree *tree, uint32_t node, enum tree_order order);
/* The node with this id, or 0. */
uint32_t tree_find(const struct tree *tree, uint64_t id);
/* The active weight of the stacks that hold a label whose `matches[label]` is set. */
uint64_t tree_matched_weight(const struct tree *tree, const bool *matches);
/* What Enter on it narrows to. The strings are the tree's. */
struct narrowing tree_narrowing(const struct tree *tree, const struct tree_label *label);

static inline const struct tree_label *tree_label_of(const struct tree *tree, uint32_t node)
{
	return &tree->labels.at[tree->nodes.at[node].label];
}

/* The node after `node` in outline order, going below it only if `descend`; 0 at the end. */
static inline uint32_t tree_next(const struct tree *tree, uint32_t node, bool descend)
{
	if (descend && tree->nodes.at[node].child)
		return tree->nodes.at[node].child;
	while (node && !tree->nodes.at[node].sibling)
		node = tree->nodes.at[node].parent;
	return tree->nodes.at[node].sibling;
}
