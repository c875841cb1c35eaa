// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/tally.h"

#include "query/tree/tally_state.h"
#include "query/tree/totals.h"

static uint32_t tally_label(struct tally *tally, uint32_t group, uint32_t site)
{
	uint64_t key = (uint64_t)group << 32 | site;
	uint32_t place = group != tally->first_group ? (uint32_t)map_get(&tally->group_labels, key)
						     : tally->label_of.at[site];

	if (place)
		return place - 1;
	place = grow_site_label(tally->grower, group, &tally->scan->paths->sites.at[site]) + 1;
	if (group != tally->first_group)
		map_put(&tally->group_labels, key, place);
	else
		tally->label_of.at[site] = place;
	return place - 1;
}

/* The child of `node` for a call to the site, unless that is hidden or merged with a caller. */
static uint32_t tally_call(struct tally *tally, uint32_t group, uint32_t node, uint32_t site)
{
	if (scan_hides(tally->scan, site))
		return node;

	uint32_t label = tally_label(tally, group, site);
	const struct tree_node *nodes = tally->tree->nodes.at;

	if (tally->merges_repeats && nodes[node].label == label)
		return node;
	for (uint32_t above = node; tally->folds && above; above = nodes[above].parent)
		if (nodes[above].label == label)
			return above;
	return grow_child(tally->grower, node, label,
			  tally->by_function && tally->scan->paths->sites.at[site].inlined);
}

static uint32_t tally_special(struct tally *tally, uint32_t group, uint32_t parent,
			      enum label_role role, const char *name)
{
	return grow_child(tally->grower, parent, grow_label(tally->grower, group, role, name),
			  false);
}

static inline uint32_t tally_cached_node(const struct tally *tally, uint32_t group, uint32_t path)
{
	return group != tally->first_group
		       ? (uint32_t)map_get(&tally->group_nodes, (uint64_t)group << 32 | path)
		       : tally->node_of.at[path];
}

static void tally_cache_node(struct tally *tally, uint32_t group, uint32_t path, uint32_t node)
{
	if (group != tally->first_group)
		map_put(&tally->group_nodes, (uint64_t)group << 32 | path, (uint64_t)node + 1);
	else
		tally->node_of.at[path] = node + 1;
}

/* Climbs to a path that has a node, and adds the nodes on the way back down. */
static uint32_t tally_new_path(struct tally *tally, uint32_t group, uint32_t path)
{
	const struct path *paths = tally->scan->paths->nodes.at;
	uint32_t known, node = tally->tree->groups.at[group].node;

	for (; !(known = tally_cached_node(tally, group, path)) && path >= STACK_ROOTS;
	     path = paths[path].parent)
		vec_push(&tally->descent, path);
	if (known)
		node = known - 1;
	else if (stack_end_is_cut(path))
		node = tally_special(tally, group, node, LABEL_TRUNCATED, "[truncated]");
	while (tally->descent.count) {
		path = tally->descent.at[--tally->descent.count];
		node = tally_call(tally, group, node, paths[path].site);
		tally_cache_node(tally, group, path, node);
		if (++tally->calls % GROW_STRETCH == 0)
			scan_go_on(tally->scan);
	}
	return node;
}

/* What stands for a stack that has no frame left to show. */
static const char *tally_hidden_name(const struct filter *filter)
{
	if (filter->fold_libraries)
		return "[library code]";
	return filter->frames == FRAMES_RUNTIME ? "[native code]" : "[hidden]";
}

/* Always a node of code, so that every sample has a row in the table. */
static inline uint32_t tally_node(struct tally *tally, uint32_t group, uint32_t path)
{
	uint32_t known = tally_cached_node(tally, group, path);
	uint32_t node = known ? known - 1 : tally_new_path(tally, group, path);

	/* Below depth 3 every node is code: above it may be the root, groups or [truncated]. */
	if (tally->tree->nodes.at[node].depth > 3 ||
	    tree_label_of(tally->tree, node)->role == LABEL_CODE)
		return node;
	return tally_special(tally, group, node, LABEL_CODE,
			     path < STACK_ROOTS ? "[no stack]"
						: tally_hidden_name(tally->query->filter));
}

static void tally_forget_nodes(struct tally *tally)
{
	if (tally->node_of.count)
		memset(tally->node_of.at, 0, tally->node_of.count * sizeof(*tally->node_of.at));
	map_deinit(&tally->group_nodes);
}

bool tally_make_room(struct tally *tally)
{
	struct tree *tree = tally->tree;
	bool is_full = tree->nodes.count - tree->groups.count + tally->runs / 4 > tally->most_nodes;

	if (is_full && tally->collapses) {
		totals_collapse(tally->grower);
		tally_forget_nodes(tally);
	} else if (is_full || tree->labels.count > tally->most_labels) {
		tree->too_large = tally->scan->cancelled = true;
		return scan_go_on(tally->scan);
	}
	return true;
}

struct placing tally_place(struct tally *tally, const struct group_member *member, uint32_t path)
{
	struct tree *tree = tally->tree;
	uint32_t group = tally->has_groups ? groups_find(&tally->groups, member) : 0;
	uint32_t node = tree->groups.at[group].node, ranked = node;
	bool idle = member->sample->wait &&
		    waiters_is_idle(&tally->waiters, member->segment, member->sample);

	if (idle && tree->extras.fold_idle && tally->has_frames) {
		ranked = node = tally_special(tally, group, node, LABEL_IDLE, "[idle threads]");
	} else if (tally->has_frames) {
		ranked = node = tally_node(tally, group, path);
		if (tally->ranks_waiters && member->sample->wait)
			ranked = tally_node(
				tally, group,
				waiters_classify(&tally->waiters, tally->scan, path).caller);
		if (tally->ends_at_waiters)
			node = ranked;
	}
	return (struct placing){ group, node, tree->nodes.at[ranked].label, idle };
}

struct placing tally_place_sample(struct tally *tally, const struct sample_row *sample)
{
	const struct scan *scan = tally->scan;

	return tally_place(tally, &(struct group_member){ scan->segment, sample, "[running]", 0 },
			   tally->has_frames ? scan->path_of[sample->stack] : 0);
}

static void tally_add_run(struct tally *tally, struct placing place, struct amount amount)
{
	struct tree_group *group = &tally->tree->groups.at[place.group];

	if (!group->runs.count || group->runs.at[group->runs.count - 1].node != place.node) {
		vec_push(&group->runs, (struct tree_run){ .node = place.node });
		tally->runs++;
	}
	group->runs.at[group->runs.count - 1].samples += (uint32_t)amount.samples;
	group->runs.at[group->runs.count - 1].weight += amount.weight;
}

void tally_add_amount(struct tally *tally, struct placing place, enum wait_kind wait,
		      uint64_t samples, uint64_t weight)
{
	struct tree_label *label = &tally->tree->labels.at[place.label];
	struct amount amount = { samples, weight, place.is_idle ? weight : 0 };

	amount_add(&tally->tree->nodes.at[place.node].self[tally->side], amount);
	amount_add(&label->self[tally->side], amount);
	if (tally->side != SIDE_NOW)
		return;
	label->waits[wait] += weight;
	if (tally->keeps_runs)
		tally_add_run(tally, place, amount);
}

static void tally_add(struct tally *tally, const struct sample_row *sample)
{
	if (!tally_make_room(tally))
		return;

	struct scan *scan = tally->scan;
	struct placing place = tally_place_sample(tally, sample);
	struct tree_label *label = &tally->tree->labels.at[place.label];

	if (tally->member_of[sample->event]) {
		if (tally->member_of[sample->event] > 0)
			label->members[tally->member_of[sample->event] - 1] += scan->weight;
		return;
	}
	tally_add_amount(tally, place, sample->wait, scan->samples, scan->weight);
	if (scan->steps.count)
		scan_spread(scan, sample, label->trend);
}

static void tally_flush_sums(struct tally *tally)
{
	struct tree *tree = tally->tree;

	vec_for_each(path, &tally->summed) {
		if (tally->scan->cancelled || !tally_make_room(tally))
			break;

		uint32_t node = tally_node(tally, 0, *path);
		struct tree_label *label = &tree->labels.at[tree->nodes.at[node].label];
		struct amount sum = tally->sums.at[*path];

		amount_add(&tree->nodes.at[node].self[tally->side], sum);
		amount_add(&label->self[tally->side], sum);
		label->waits[WAIT_NONE] += tally->side == SIDE_NOW ? sum.weight : 0;
		if (tally->scan->steps.count)
			label->trend[tally->step] += sum.weight;
		tally->sums.at[*path] = (struct amount){ 0 };
	}
	tally->summed.count = 0;
}

/* For the usual case, where only a sample's path matters: sums are far smaller than nodes. */
static void tally_sum_segment(struct tally *tally)
{
	struct scan *scan = tally->scan;

	/* Paths that are about to be forgotten are not worth a sum each. */
	bool sums = !scan_paths_are_full(scan) && !tally->keeps_runs;

	vec_extend(&tally->sums, sums ? scan->paths->nodes.count - tally->sums.count : 0);
	for (const struct sample_row *sample; (sample = scan_next(scan));) {
		uint32_t path = scan->path_of[sample->stack];

		if (!sums || sample->wait || tally->member_of[sample->event]) {
			tally_add(tally, sample);
			continue;
		}
		if (scan->steps.count && steps_seek(&scan->steps, sample->time) != tally->step) {
			tally_flush_sums(tally);
			tally->step = scan->steps.step;
		}
		if (!tally->sums.at[path].samples)
			vec_push(&tally->summed, path);
		amount_add(&tally->sums.at[path],
			   (struct amount){ .samples = scan->samples, .weight = scan->weight });
	}
}

void tally_see_paths(struct tally *tally)
{
	const struct paths *paths = tally->scan->paths;

	if (!paths || (tally->node_of.count == paths->nodes.count &&
		       tally->label_of.count == paths->sites.count))
		return;
	vec_extend(&tally->node_of, paths->nodes.count - tally->node_of.count);
	vec_extend(&tally->label_of, paths->sites.count - tally->label_of.count);
}

void tally_forget_paths(struct tally *tally)
{
	tally_forget_nodes(tally);
	tally->node_of.count = tally->sums.count = tally->waiters.by_path.count = 0;
}

static void tally_segment(struct tally *tally)
{
	const struct paths *paths = tally->scan->paths;

	tally_see_paths(tally);
	if (tally->has_frames) {
		/* There may be as many, and growing by steps would copy them again and again. */
		vec_reserve(&tally->tree->nodes, MIN(paths->nodes.count, tally->most_nodes));
		vec_reserve(&tally->tree->labels, paths->sites.count);
		mem_prefer_huge_pages(tally->tree->nodes.at);
	}
	if (tally->has_groups)
		for (const struct sample_row *sample; (sample = scan_next(tally->scan));)
			tally_add(tally, sample);
	else
		tally_sum_segment(tally);
	if (!scan_paths_are_full(tally->scan))
		return;
	tally_flush_sums(tally);
	scan_trim_paths(tally->scan);
	tally_forget_paths(tally);
}

static bool tally_scan_samples(struct tally *tally, unsigned flags, uint64_t *whole)
{
	struct scan scan;

	scan_init(tally->scan = &scan, tally->query, flags);
	*whole &= scan.events;
	scan.events &= ~*whole;
	if (!tally->tree->type->is_level)
		scan.steps = tally->trend;
	while (scan_next_segment(&scan))
		tally_segment(tally);
	tally_flush_sums(tally);
	tally->scan = NULL;
	return scan_finish(&scan);
}

/* The tree's maps, its spare room and the segment being read take the rest of the memory. */
static void tally_set_bounds(struct tally *tally, bool ranks)
{
	const struct profile *profile = tally->query->profile;
	size_t limit = profile->memory_limit ? profile->memory_limit / 3 : SIZE_MAX;
	size_t target = profile->memory_target ? profile->memory_target / 6 : SIZE_MAX;

	tally->collapses = ranks;
	tally->most_nodes =
		ranks ? target / sizeof(struct tree_node)
		      : limit / (sizeof(struct tree_node) + tally->query->extras.node_bytes);
	tally->most_labels = limit / sizeof(struct tree_label);
}

/* Members past the limit have no column, and are marked with -1. */
static void tally_find_members(struct tally *tally)
{
	const struct profile *profile = tally->query->profile;
	struct tree *tree = tally->tree;
	uint32_t leader = tree->groups.at[0].event;

	for (uint32_t event = 0; event < EVENTS_MAX; event++) {
		struct event_row row = query_event_row(profile, event);

		if (!(row.flags & EVENT_MEMBER) || row.leader != leader || event == leader)
			continue;
		tally->member_of[event] = -1;
		if (tree->member_names.count == TREE_MEMBERS_MAX)
			continue;
		vec_push(&tree->member_names,
			 arena_strdup(&tree->arena, query_event_name(profile, event)));
		tally->member_of[event] = (int8_t)tree->member_names.count;
	}
}

static unsigned tally_plan(struct tally *tally, unsigned tree_flags)
{
	const struct tree *tree = tally->tree;
	const struct keys *by = &tree->by;
	bool ranks = tree_flags & TREE_RANKING;
	unsigned flags = tree_flags & TREE_RUNS ? 0 : SCAN_MERGED;

	tally->has_frames = keys_have_frames(by);
	tally->by_function = keys_have(by, KEY_FUNCTION);
	tally->merges_repeats = !tally->by_function && !keys_have(by, KEY_LINE);
	tally->ends_at_waiters = tree_flags & TREE_FROM_FOCUS && tally->query->bottom_up &&
				 !filter_has(tally->query->filter, FILTER_FUNCTION);
	tally->ranks_waiters = ranks || tally->ends_at_waiters;
	/* Folding drops the functions between two calls of one, which the table's totals count. */
	tally->folds = tally->query->fold_recursion && !ranks;
	tally->has_groups = keys_have_groups(by) || tree->nests_guests;
	tally->first_group = keys_have_groups(by);
	tally->keeps_runs = tree_flags & TREE_RUNS;
	if (ranks && tree->extras.trends && !tree->has_baseline)
		tally->trend =
			(struct steps){ .window = tree->windows[SIDE_NOW], .count = TREND_STEPS };

	if (keys_have(by, KEY_CPU) || keys_have(by, KEY_CORE_TYPE))
		flags |= SCAN_CPUS;
	if (tally->has_groups || tree->type->ranking == RANK_BY_WAITER)
		flags |= SCAN_THREADS;
	if (tally->has_frames)
		flags |= keys_have(by, KEY_FILE) || keys_have(by, KEY_LINE) ? SCAN_LINES
									    : SCAN_PATHS;
	if (keys_have(by, KEY_EVENT) && !tally->query->filter->event)
		return flags | SCAN_ALL_EVENTS;
	if (!ranks || tree->has_baseline)
		return flags;
	tally_find_members(tally);
	return flags | SCAN_MEMBERS;
}

static void tally_deinit(struct tally *tally)
{
	waiters_deinit(&tally->waiters);
	groups_deinit(&tally->groups);
	vec_for_each(durations, &tally->durations) {
		distribution_deinit(&durations->active);
		distribution_deinit(&durations->idle);
	}
	vec_free(&tally->durations);
	vec_free(&tally->node_of);
	vec_free(&tally->label_of);
	map_deinit(&tally->group_nodes);
	map_deinit(&tally->group_labels);
	vec_free(&tally->descent);
	vec_free(&tally->sums);
	vec_free(&tally->summed);
}

bool tally_samples(struct grower *grower, const struct query *query, enum side side,
		   unsigned tree_flags)
{
	struct tree *tree = grower->tree;
	CLEANUP(tally_deinit)
	struct tally tally = { .grower = grower, .tree = tree, .query = query, .side = side };
	unsigned flags = tally_plan(&tally, tree_flags);
	uint64_t whole = query_events_of_type(query->profile, &event_type_calls);

	if (keys_have(&tree->by, KEY_WAKER))
		whole |= query_events_of_type(query->profile, &event_type_off_cpu);
	groups_init(&tally.groups, grower);
	if (tree->type->ranking == RANK_BY_WAITER && !(flags & SCAN_ALL_EVENTS) &&
	    !waiters_find_idle(&tally.waiters, query, flags))
		return false;
	if (side == SIDE_NOW)
		tree->idle_threads = tally.waiters.idle.count;
	tally_set_bounds(&tally, tree_flags & TREE_RANKING);
	if (!tally_scan_samples(&tally, flags, &whole) ||
	    !tally_scan_intervals(&tally, flags, whole))
		return false;
	if (tree->type->is_level && !tally_scan_levels(&tally, flags, tally.trend))
		return false;
	groups_name(&tally.groups, query->profile);
	return true;
}
