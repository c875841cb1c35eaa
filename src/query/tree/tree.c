// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/tree.h"

#include "query/intervals.h"
#include "query/scan/cache.h"
#include "query/scan/call_spans.h"
#include "query/scan/scan.h"
#include "query/tree/change.h"
#include "query/tree/invert.h"
#include "query/tree/notes.h"
#include "query/tree/tally.h"
#include "query/views/time_rate.h"
#include "query/tree/totals.h"
#include "query/views/times.h"

enum key tree_root_key(const struct query *query)
{
	CLEANUP(map_deinit) struct map processes = { 0 };
	struct scan scan;

	/* The processes of two runs have nothing in common to pair them by. */
	if (query->baseline && query_baseline(query).profile != query->profile)
		return KEY_COUNT;
	scan_init(&scan, query, SCAN_PROCESSES);
	while (processes.count <= TREE_PROCESS_ROOTS_MAX && scan_next_segment(&scan))
		for (const struct sample_row *sample; (sample = scan_next(&scan));)
			map_put(&processes, key_identity(KEY_PROCESS, scan.segment, sample), 1);
	scan_finish(&scan);
	if (processes.count > TREE_PROCESS_ROOTS_MAX)
		return KEY_COMM;
	return processes.count > 1 ? KEY_PROCESS : KEY_COUNT;
}

static double tree_cycle_time(const struct tree *tree, const struct query *query, uint32_t event)
{
	/* One core type's cycles, such as cpu_atom/cycles/, do not cover all of the target's time.
	 */
	if (tree->type->unit != UNIT_COUNT || !event_name_counts_time(tree->event_name) ||
	    (text_starts_with(tree->event_name, "cpu_") && strchr(tree->event_name, '/')))
		return 0;

	struct time_rate rate = time_rate_of(query, event);

	return rate.known ? rate.sampled : 0;
}

static bool profile_has_guest_tasks(const struct profile *profile)
{
	vec_for_each(segment, &profile->segments)
		vec_for_each(thread, &(*segment)->rows.threads)
			if (thread->guest_name)
				return true;
	return false;
}

static bool tree_nests_guests(const struct query *query, unsigned flags)
{
	if (!(flags & (TREE_PROCESS_ROOTS | TREE_GUEST_ROOTS)) || query->bottom_up ||
	    (query->baseline && query_baseline(query).profile != query->profile))
		return false;
	for (size_t i = 0; i < query->by.count; i++)
		if (!key_is_of_frame(query->by.at[i]) && query->by.at[i] != KEY_PROCESS &&
		    query->by.at[i] != KEY_COMM)
			return false;
	return profile_has_guest_tasks(query->profile);
}

static uint64_t tree_byte_period(const struct query *query)
{
	uint64_t period = query_event_row(query->profile, query_event(query)).period;

	return query_event_type(query)->unit == UNIT_BYTES && period > 1 ? period : 0;
}

static void tree_describe(struct tree *tree, const struct query *query, unsigned flags)
{
	uint32_t event = query_event(query);

	tree->by = query->by;
	if (!tree->by.count || (!(flags & TREE_RANKING) && !keys_have_frames(&tree->by)))
		keys_add(&tree->by, KEY_FUNCTION);
	if (flags & TREE_PROCESS_ROOTS && !query->bottom_up && !keys_have_groups(&tree->by)) {
		enum key root = tree_root_key(query);

		if (root != KEY_COUNT)
			keys_add(&tree->by, root);
	}
	tree->has_baseline = query->baseline;
	tree->extras = query->extras;
	tree->windows[SIDE_NOW] = query_window(query);
	tree->event_name = arena_strdup(&tree->arena, query_event_name(query->profile, event));
	tree->type = query_event_type(query);
	tree->is_wall = query_is_wall(query);
	tree->nests_guests = tree_nests_guests(query, flags);
	tree->has_latency = flags & TREE_RANKING && tree->type->is_interval && !tree->is_wall &&
			    !query->baseline && !keys_have(&tree->by, KEY_EVENT);
	tree->byte_period = tree_byte_period(query);
	tree->baseline_scale = 1;
	tree->cycle_time = tree_cycle_time(tree, query, event);
	vec_push(&tree->groups, (struct tree_group){ .event = event });
}

/* Those that no other timed call is around. False if cancelled. */
static bool tree_count_outer_calls(const struct query *query, uint64_t *count)
{
	struct interval_scan intervals;

	interval_scan_init(&intervals, query, INTERVALS_CALLS);
	for (const struct whole_interval *call; (call = interval_scan_next(&intervals));)
		*count += !call->slice.depth;
	return interval_scan_finish(&intervals);
}

/*
 * Two sets of calls are compared call for call, two windows of one profile second for second, and
 * two runs whole.
 */
static bool tree_scale_baseline(struct tree *tree, const struct query *query,
				const struct query *baseline, bool are_two_runs)
{
	const struct window *windows = tree->windows;
	uint64_t now = windows[SIDE_NOW].to - windows[SIDE_NOW].from;
	uint64_t before = windows[SIDE_BASELINE].to - windows[SIDE_BASELINE].from;
	struct call_sum sums[SIDES];

	if (filter_calls_term(query->filter) && filter_calls_term(baseline->filter)) {
		if (!call_spans_sum(query, &sums[SIDE_NOW]) ||
		    !call_spans_sum(baseline, &sums[SIDE_BASELINE]))
			return false;
		now = tree->calls[SIDE_NOW] = sums[SIDE_NOW].calls;
		before = tree->calls[SIDE_BASELINE] = sums[SIDE_BASELINE].calls;
	} else if (tree->type == &event_type_calls) {
		if (!tree_count_outer_calls(query, &tree->calls[SIDE_NOW]) ||
		    !tree_count_outer_calls(baseline, &tree->calls[SIDE_BASELINE]))
			return false;
		now = tree->calls[SIDE_NOW];
		before = tree->calls[SIDE_BASELINE];
	} else if (are_two_runs) {
		return true;
	}
	if (before && (now || !are_two_runs))
		tree->baseline_scale = (double)now / (double)before;
	return true;
}

static bool tree_add_baseline(struct grower *grower, const struct query *query, unsigned flags)
{
	struct query baseline = query_baseline(query);
	struct tree *tree = grower->tree;

	grower->adds_baseline = true;
	tree->windows[SIDE_BASELINE] = query_window(&baseline);
	tree->byte_period = MAX(tree->byte_period, tree_byte_period(&baseline));
	if (!tree->type->is_level && !tree_scale_baseline(tree, query, &baseline, grower->by_name))
		return false;
	return tally_samples(grower, &baseline, SIDE_BASELINE, flags);
}

static void tree_find_unsampled(struct tree *tree, const struct query *query)
{
	const struct filter *filter = query->filter;

	if (!(query_run(query->profile).flags & RUN_NO_KERNEL) || query->baseline ||
	    tree->groups.count > 1 || !tree->type->on_cpu || filter_picks_samples(filter))
		return;

	struct times times = times_of(query);

	tree->unsampled_kernel = times.kernel;
	tree->user_time = times.user;
}

static const char *tree_why_empty(const struct tree *tree, const struct query *query)
{
	const struct profile *profile = query->profile;
	bool ended = query_run(profile).flags & RUN_ENDED;

	if (tree->type->is_level && filter_calls_term(query->filter))
		return "Live memory cannot be split by call; the event alloc can.";
	if (!(query_sampled_events(profile) & query_event_bits(query))) {
		if (tree->type->unit == UNIT_BYTES)
			return "No allocation has been sampled. A smaller --alloc=BYTES samples more often.";
		if (tree->type == &event_type_calls)
			return "No timed function has been called.";
		if (query_run(profile).flags & RUN_BUSY_CHILDREN)
			return "No samples: the target is idle, and its children do the work. Add --descendants.";
		if (!ended && query->extras.if_no_samples_yet)
			return query->extras.if_no_samples_yet;
		return "No samples: the target hardly ran. Run it longer, raise -F, or see where it waits with --off-cpu.";
	}
	if (query->filter->terms.count)
		return query->extras.if_all_filtered
			       ? query->extras.if_all_filtered
			       : "No sample passes the filters. `--by comm,module` shows what there is.";
	if (tree->type->is_level)
		return "Nothing that was sampled is still allocated at the end of this window.";
	return "No samples in this window of time. Widen or move it.";
}

static bool tree_invert(struct tree *tree, const struct query *query, unsigned flags)
{
	AUTO_FREE bool *starts = NULL;

	vec_for_each(term, &query->filter->terms) {
		if (!(flags & TREE_FROM_FOCUS) || term->kind != FILTER_FUNCTION ||
		    !keys_have(&tree->by, KEY_FUNCTION))
			continue;
		/* The newest focus decides. */
		if (!starts)
			starts = mem_alloc(tree->labels.count, sizeof(*starts));
		for (size_t i = 0; i < tree->labels.count; i++)
			starts[i] = tree->labels.at[i].role == LABEL_CODE &&
				    site_matches(&tree->labels.at[i].site, term);
	}
	return invert_tree(tree, query, starts);
}

static bool tree_fill(struct grower *grower, const struct query *query, unsigned flags)
{
	struct tree *tree = grower->tree;

	if (!tally_samples(grower, query, SIDE_NOW, flags) ||
	    (query->baseline && !tree_add_baseline(grower, query, flags)))
		return false;
	if (tree->no_calls)
		totals_collapse(grower);
	totals_sum(tree);
	if (!query_go_on(query, 1) || !notes_add(tree, query))
		return false;
	if (tree->has_baseline)
		change_set_limits(tree, query);
	if (!(flags & TREE_RANKING))
		return !query->bottom_up || tree_invert(tree, query, flags);
	tree_find_unsampled(tree, query);
	return query_go_on(query, 1);
}

static void tree_free_runs(struct tree *tree)
{
	vec_for_each(group, &tree->groups)
		vec_free(&group->runs);
}

/* Leaves only a root, and says why. False for an asker who wants no such tree. */
static bool tree_refuse(struct tree *tree, const struct query *query)
{
	AUTO_FREE char *why = mem_printf(
		"This view needs more than the %s of memory allowed. Choose a shorter time, or start again with --time or more --memory.",
		text_size(query->profile->memory_limit).text);

	if (query->extras.too_large) {
		*query->extras.too_large = true;
		return false;
	}
	tree_free_runs(tree);
	tree->nodes.count = tree->labels.count = tree->groups.count = 1;
	tree->nodes.at =
		mem_resize(tree->nodes.at, tree->nodes.capacity = 1, sizeof(*tree->nodes.at));
	tree->nodes.at[0] = (struct tree_node){ 0 };
	tree->empty = arena_strdup(&tree->arena, why);
	return true;
}

static bool tree_is_empty(const struct tree *tree)
{
	const struct tree_node *root = &tree->nodes.at[0];

	if (tree->type->is_level)
		return !root->total[SIDE_NOW].weight && !root->total[SIDE_BASELINE].weight;
	return !root->child && !tree->no_calls;
}

struct tree *tree_build(const struct query *query, unsigned flags)
{
	struct tree *tree = mem_new(struct tree);
	CLEANUP(grower_deinit)
	struct grower grower = {
		.tree = tree,
		.by_name = query->baseline && query_baseline(query).profile != query->profile,
	};

	if (grower.by_name)
		pairing_init(&grower.pairing, cache_names(query->profile),
			     cache_names(query_baseline(query).profile));
	tree_describe(tree, query, flags);
	vec_push(&tree->nodes,
		 (struct tree_node){ .label = grow_label(&grower, 0, LABEL_ROOT, "all") });
	if (!tree_fill(&grower, query, flags) && !(tree->too_large && tree_refuse(tree, query))) {
		tree_destroy(tree);
		return NULL;
	}
	if (tree_is_empty(tree) && !tree->too_large)
		tree->empty = tree_why_empty(tree, query);
	return tree;
}

void tree_destroy(struct tree *tree)
{
	if (!tree)
		return;
	vec_free(&tree->nodes);
	vec_free(&tree->labels);
	tree_free_runs(tree);
	vec_free(&tree->groups);
	vec_free(&tree->member_names);
	vec_free(&tree->notes);
	arena_deinit(&tree->arena);
	free(tree);
}

static int tree_compare_names(const void *left, const void *right, void *context)
{
	const struct tree *tree = context;
	const struct tree_node *a = &tree->nodes.at[*(const uint32_t *)left];
	const struct tree_node *b = &tree->nodes.at[*(const uint32_t *)right];
	int order = strcmp(tree->labels.at[a->label].name, tree->labels.at[b->label].name);

	return order ? order : COMPARE(a->id, b->id);
}

static int tree_compare_weights(const void *left, const void *right, void *context)
{
	const struct tree *tree = context;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct amount *a = tree->nodes.at[i].total, *b = tree->nodes.at[j].total;
	int order = COMPARE(tree_label_of(tree, i)->role == LABEL_IDLE,
			    tree_label_of(tree, j)->role == LABEL_IDLE);

	if (!order)
		order = COMPARE(amount_active(b[SIDE_NOW]), amount_active(a[SIDE_NOW]));
	for (enum side side = 0; !order && side < SIDES; side++)
		order = COMPARE(b[side].weight, a[side].weight);
	return order ? order : tree_compare_names(left, right, context);
}

void tree_sort_children(struct tree *tree, uint32_t node, enum tree_order order)
{
	struct tree_node *nodes = tree->nodes.at;
	VEC(uint32_t) children = { 0 };

	if (!nodes[node].child || !nodes[nodes[node].child].sibling)
		return;
	for (uint32_t child = nodes[node].child; child; child = nodes[child].sibling)
		vec_push(&children, child);
	qsort_r(children.at, children.count, sizeof(*children.at),
		order == TREE_BY_NAME ? tree_compare_names : tree_compare_weights, tree);
	nodes[node].child = 0;
	for (size_t i = children.count; i--;) {
		nodes[children.at[i]].sibling = nodes[node].child;
		nodes[node].child = children.at[i];
	}
	vec_free(&children);
}

void tree_sort(struct tree *tree, enum tree_order order)
{
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		tree_sort_children(tree, node, order);
}

uint32_t tree_find(const struct tree *tree, uint64_t id)
{
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		if (tree->nodes.at[node].id == id)
			return node;
	return 0;
}

uint64_t tree_matched_weight(const struct tree *tree, const bool *matches)
{
	uint64_t weight = 0;
	uint32_t node = 0;
	bool matched;

	do {
		matched = matches[tree->nodes.at[node].label];
		weight += matched ? amount_active(tree->nodes.at[node].total[SIDE_NOW]) : 0;
	} while ((node = tree_next(tree, node, !matched)));
	return weight;
}

struct narrowing tree_narrowing(const struct tree *tree, const struct tree_label *label)
{
	const struct tree_group *group = &tree->groups.at[label->group];
	const struct keys *by = group->by.count ? &group->by : &tree->by;

	for (size_t i = by->count; label->role == LABEL_GROUP && i--;)
		if (!key_is_of_frame(by->at[i]))
			return group->values[by->at[i] - KEY_PROCESS].narrowing;
	if (label->role != LABEL_CODE || label->site.kind == SITE_NONE)
		return (struct narrowing){ 0 };
	if (keys_have(&tree->by, KEY_FUNCTION) || keys_have(&tree->by, KEY_LINE))
		return (struct narrowing){ .kind = FILTER_FUNCTION, .value = label->site.function };
	if (keys_have(&tree->by, KEY_FILE) && *label->site.file)
		return (struct narrowing){ .kind = FILTER_FILE, .value = label->site.file };
	return (struct narrowing){ .kind = FILTER_MODULE, .value = label->site.module };
}
