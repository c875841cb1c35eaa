// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/timeline/lanes.h"

enum {
	FEW_THREADS = 24, /* all get a lane, in the order in which they started */
	MANY_ENDED = 50,
	MINOR_PARTS = 20, /* a name that ran for less than one in these has a single lane */
};

struct member {
	const struct timeline_thread *thread;
	uint64_t group;
	uint64_t group_running, group_first; /* the second is the least serial */
	bool by_running;
};

void lanes_deinit(struct lanes *lanes)
{
	vec_free(&lanes->all);
	vec_free(&lanes->members);
	arena_deinit(&lanes->arena);
}

enum lanes_by lanes_choose(const struct timeline *timeline)
{
	return timeline->ended > MANY_ENDED ? LANES_BY_NAME : LANES_BY_THREAD;
}

bool lane_holds(const struct lanes *lanes, const struct lane *lane, uint64_t serial)
{
	for (size_t i = 0; i < lane->count; i++)
		if (lanes->members.at[lane->first + i]->serial == serial)
			return true;
	return false;
}

/* The time for which a thread needs its lane. */
static struct window occupied(const struct timeline_thread *thread)
{
	return (struct window){ thread->start ?: thread->active.from, thread->end ?: UINT64_MAX };
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	if (a->by_running && a->group_running != b->group_running)
		return COMPARE(b->group_running, a->group_running);
	if (a->group_first != b->group_first)
		return COMPARE(a->group_first, b->group_first);
	return COMPARE(a->thread->start, b->thread->start)
		       ?: COMPARE(a->thread->serial, b->thread->serial);
}

static const char *keep(struct lanes *lanes, char *text)
{
	const char *kept = arena_strdup(&lanes->arena, text);

	free(text);
	return kept;
}

static struct narrowing task_narrowing(struct lanes *lanes, enum filter_kind kind, const char *name,
				       uint32_t id, uint64_t serial)
{
	return (struct narrowing){ kind, keep(lanes, mem_printf("%u", id)),
				   span_task_title(&lanes->arena, name, id), serial };
}

static struct lane *add_lane(struct lanes *lanes, struct lane lane, const struct member *members)
{
	lane.first = lanes->members.count;
	for (size_t i = 0; i < lane.count; i++)
		vec_push(&lanes->members, members[i].thread);
	vec_push(&lanes->all, lane);
	return &lanes->all.at[lanes->all.count - 1];
}

/* Under the last lane, one for each depth of its threads' timed calls. */
static void add_calls(struct lanes *lanes)
{
	struct lane lane = lanes->all.at[lanes->all.count - 1];

	lane.kind = LANE_CALLS;
	lane.indent++;
	for (lane.level = 1; lane.level < SPAN_LEVELS; lane.level++) {
		bool has_calls = false;

		for (size_t i = 0; i < lane.count; i++)
			has_calls |=
				lanes->members.at[lane.first + i]->levels[lane.level].spans.count;
		lane.title = lane.level == 1 ? "calls" : "inner calls";
		if (has_calls)
			vec_push(&lanes->all, lane);
	}
}

static void add_thread(struct lanes *lanes, const struct member *member, unsigned indent)
{
	const struct timeline_thread *thread = member->thread;
	struct narrowing narrowing =
		task_narrowing(lanes, FILTER_TID, thread->name, thread->tid, thread->serial);

	add_lane(lanes, (struct lane){ LANE_THREADS, 0, indent, narrowing.label, 0, 1, narrowing },
		 member);
	add_calls(lanes);
}

static void add_process(struct lanes *lanes, const struct member *members, size_t count,
			bool with_threads)
{
	const struct timeline_thread *thread = members->thread;
	struct narrowing narrowing = task_narrowing(lanes, FILTER_PID, thread->process_name,
						    thread->pid, thread->process);

	if (count == 1 && with_threads) {
		add_thread(lanes, members, 0);
		return;
	}
	add_lane(lanes,
		 (struct lane){ count > 1 ? LANE_SUM : LANE_THREADS, 0, 0, narrowing.label, 0,
				count, narrowing },
		 members);
	for (size_t i = 0; with_threads && i < count; i++)
		add_thread(lanes, &members[i], 1);
}

/* Gives each member, in its `group`, the first lane that is free. Returns how many that takes. */
static size_t pack(struct member *members, size_t count)
{
	VEC(uint64_t) free_at = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct window life = occupied(members[i].thread);
		size_t lane = 0;

		while (lane < free_at.count && free_at.at[lane] > life.from)
			lane++;
		if (lane == free_at.count)
			vec_push(&free_at, 0);
		free_at.at[lane] = life.to;
		members[i].group_first = lane;
	}
	count = free_at.count;
	vec_free(&free_at);
	return count;
}

static void add_name(struct lanes *lanes, struct member *members, size_t count, bool is_minor)
{
	const char *name = members->thread->name;
	struct lane lane = { .kind = LANE_SUM,
			     .title = keep(lanes, mem_printf("%s ×%zu", name, count)),
			     .count = count,
			     .narrowing = { .kind = FILTER_COMM, .value = name } };

	if (count == 1) {
		add_thread(lanes, members, 0);
		return;
	}
	if (is_minor) {
		add_lane(lanes, lane, members);
		return;
	}
	pack(members, count);
	qsort(members, count, sizeof(*members), compare_members);
	lane.kind = LANE_THREADS;
	for (size_t first = 0; first < count; first += lane.count) {
		for (lane.count = 1;
		     first + lane.count < count &&
		     members[first + lane.count].group_first == members[first].group_first;)
			lane.count++;
		add_lane(lanes, lane, members + first);
		add_calls(lanes);
		lane.title = "";
		lane.indent = 1;
	}
}

/* Sorts them, so that each group's members are together. Returns the running time of all. */
static uint64_t sort_members(struct member *members, size_t count)
{
	struct map running = { 0 }, first = { 0 };
	uint64_t all = 0;

	for (struct member *member = members; member < members + count; member++) {
		uint64_t least = map_get(&first, member->group) ?: UINT64_MAX;

		all += member->thread->running;
		map_put(&running, member->group,
			(map_get(&running, member->group) ?: 1) + member->thread->running);
		map_put(&first, member->group, MIN(least, member->thread->serial + 1));
	}
	for (struct member *member = members; member < members + count; member++) {
		member->group_running = map_get(&running, member->group) - 1;
		member->group_first = map_get(&first, member->group);
	}
	qsort(members, count, sizeof(*members), compare_members);
	map_deinit(&running);
	map_deinit(&first);
	return all;
}

void lanes_arrange(struct lanes *lanes, const struct timeline *timeline, enum lanes_by by,
		   uint64_t kept)
{
	AUTO_FREE struct member *members = mem_alloc(timeline->threads.count + 1, sizeof(*members));
	bool are_many = timeline->threads.count > FEW_THREADS;
	/* With waits recorded, a thread that has no span is no part of the target: it only woke
	 * one. */
	bool lists_all = !are_many && timeline->events.waits < 0;
	size_t count = 0;

	lanes->all.count = lanes->members.count = 0;
	arena_reset(&lanes->arena, 0);
	vec_for_each(thread, &timeline->threads)
		if (lists_all || thread->active.to || thread->serial == kept)
			members[count++] =
				(struct member){ thread,
						 by == LANES_BY_NAME ? site_hash(thread->name)
								     : thread->process,
						 .by_running = are_many || by == LANES_BY_NAME };

	uint64_t running = sort_members(members, count);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && members[end].group == members[first].group)
			end++;
		if (by == LANES_BY_NAME)
			add_name(lanes, members + first, end - first,
				 members[first].group_running < running / MINOR_PARTS);
		else
			add_process(lanes, members + first, end - first, by == LANES_BY_THREAD);
	}
}
