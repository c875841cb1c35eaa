// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/counts.h"

#include "query/views/strip.h"

/* One counter on one CPU, for one process: what is scaled by itself. */
struct stream {
	struct scale scale;
	struct count *count; /* NULL until it has a reading in the window */
};

struct gathering {
	struct counts *counts;
	const struct query *query;
	struct window window;
	bool system_wide, picks_tasks, picks_cpus;
	struct map scope_places, streams;
};

static enum key counts_key(const struct keys *by)
{
	static const enum key keys[] = { KEY_CPU, KEY_PROCESS, KEY_CGROUP, KEY_VM, KEY_COMM };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys_have(by, keys[i]))
			return keys[i];
	return KEY_COUNT;
}

/* In a system-wide run, rows with a thread repeat a part of those without. */
static bool counts_take(struct gathering *gathering, const struct segment *segment,
			const struct count_row *row)
{
	struct counts *counts = gathering->counts;
	const struct filter *filter = gathering->query->filter;
	uint32_t process = segment->rows.threads.at[row->thread].process;

	if (gathering->system_wide && counts->of_parts != (row->thread != 0))
		return false;
	if (counts->by == KEY_VM && !segment->rows.processes.at[process].vm)
		return false;
	if (gathering->picks_tasks && !filter_takes_process(filter, segment, process))
		return false;
	counts->lacks_cpus |= row->cpu == CPU_NONE;
	return !gathering->picks_cpus || filter_takes_cpu(filter, row->cpu);
}

static struct count *counts_find(struct gathering *gathering, const struct segment *segment,
				 const struct count_row *row)
{
	struct counts *counts = gathering->counts;
	const struct sample_row whose = { .thread = row->thread, .cpu = row->cpu };
	uint64_t id = counts->by == KEY_COUNT ? 0 : key_identity(counts->by, segment, &whose);

	if (!map_get(&gathering->scope_places, id)) {
		struct count_scope *scope = vec_extend(&counts->scopes, 1);

		scope->id = id;
		scope->name = key_describe(counts->by, gathering->query->profile, segment, &whose,
					   &counts->arena);
		if (counts->by == KEY_CPU ? row->cpu == CPU_NONE : !row->thread)
			scope->name = (struct key_value){ .text = "all" };
		map_put(&gathering->scope_places, id, counts->scopes.count);
	}

	struct map *known = &counts->scopes.at[map_get(&gathering->scope_places, id) - 1].counts;

	if (!map_get(known, row->counter))
		map_put_pointer(
			known, row->counter,
			arena_copy(&counts->arena, &(struct count){ 0 }, sizeof(struct count)));
	return map_get_pointer(known, row->counter);
}

static struct stream *counts_stream(struct gathering *gathering, const struct segment *segment,
				    const struct count_row *row)
{
	const struct sample_row whose = { .thread = row->thread };
	uint64_t key = map_mix(key_identity(KEY_PROCESS, segment, &whose),
			       (uint64_t)row->counter << 16 | row->cpu);
	struct stream *stream = map_get_pointer(&gathering->streams, key);

	if (!stream) {
		stream = arena_copy(&gathering->counts->arena, &(struct stream){ 0 },
				    sizeof(*stream));
		map_put_pointer(&gathering->streams, key, stream);
	}
	return stream;
}

/* A reading is past the window if most of it is, unless it holds all of the window. */
static bool counts_is_later(const struct filter *filter, struct window reading)
{
	return filter->to && reading.from > filter->from &&
	       reading.from + (reading.to - reading.from) / 2 >= filter->to;
}

static void counts_add(struct gathering *gathering, const struct segment *segment,
		       const struct count_row *row)
{
	const struct filter *filter = gathering->query->filter;
	struct counts *counts = gathering->counts;
	struct window reading = strip_reading(row->time, row->span);
	bool is_earlier = filter->from && row->time <= filter->from;

	if (counts_is_later(filter, reading))
		return;
	if (!is_earlier) {
		counts->read.from =
			counts->read.to ? MIN(counts->read.from, reading.from) : reading.from;
		counts->read.to = MAX(counts->read.to, reading.to);
	}
	if ((!row->enabled && !row->raw) || !counts_take(gathering, segment, row))
		return;

	struct stream *stream = counts_stream(gathering, segment, row);

	if (is_earlier) {
		scale_skip(&stream->scale, row->enabled, row->running);
		return;
	}
	if (!stream->count)
		stream->count = counts_find(gathering, segment, row);

	uint64_t added = scale_add(&stream->scale, row->raw, row->enabled, row->running);

	if (gathering->query->extras.trends)
		strip_spread(stream->count->trend, COUNT_TREND_STEPS, gathering->window, reading,
			     added);
}

size_t counts_group_end(const struct segment *description, size_t first)
{
	const struct counter_row *all = description->rows.counters.at;
	size_t end = first + 1;

	while (end < description->rows.counters.count && all[end].leader == all[first].leader)
		end++;
	return end;
}

size_t counts_copies_end(const struct segment *description, size_t first)
{
	size_t end = counts_group_end(description, first), size = end - first;

	while (end < description->rows.counters.count &&
	       description->rows.counters.at[end].flags & COUNTER_COPY &&
	       counts_group_end(description, end) == end + size)
		end += size;
	return end;
}

/* Adds up the counters from `first` to `end` in steps of `step`, unless one cannot be counted. */
static void counts_add_total(struct counts *counts, struct count_scope *scope,
			     const struct segment *description, size_t first, size_t end,
			     size_t step)
{
	struct count total = { 0 };

	for (size_t id = first; id < end; id += step) {
		const struct count *part = map_get_pointer(&scope->counts, id);

		if (description->rows.counters.at[id].problem)
			return;
		if (!part)
			continue;
		scale_merge(&total.scale, &part->scale);
		for (size_t i = 0; i < COUNT_TREND_STEPS; i++)
			total.trend[i] += part->trend[i];
	}
	if (total.scale.enabled)
		map_put_pointer(&scope->counts, COUNT_TOTAL | first,
				arena_copy(&counts->arena, &total, sizeof(total)));
}

static void counts_add_totals(struct counts *counts, struct count_scope *scope,
			      const struct segment *description)
{
	for (size_t first = 0, end; first < description->rows.counters.count; first = end) {
		size_t size = counts_group_end(description, first) - first;

		end = counts_copies_end(description, first);
		for (size_t i = 0; end > first + size && i < size; i++)
			counts_add_total(counts, scope, description, first + i, end, size);
	}
}

static void counts_settle(struct count_scope *scope)
{
	map_for_each(slot, &scope->counts)
		scale_settle(&((struct count *)slot->pointer)->scale);
}

/* Time that is still carried belongs to a later reading, if there can be one. */
static void counts_add_up(struct gathering *gathering)
{
	const struct segment *description = profile_description(gathering->query->profile);
	bool is_last = gathering->window.to == gathering->query->profile->end;

	map_for_each(slot, &gathering->streams) {
		struct stream *stream = slot->pointer;

		if (is_last)
			scale_settle(&stream->scale);
		if (stream->count)
			scale_merge(&stream->count->scale, &stream->scale);
	}
	vec_for_each(scope, &gathering->counts->scopes) {
		if (is_last)
			counts_settle(scope);
		if (description && gathering->counts->by != KEY_CPU)
			counts_add_totals(gathering->counts, scope, description);
		if (is_last) /* for a core type on which the group never ran */
			counts_settle(scope);
	}
}

void counts_gather(struct counts *counts, const struct query *query)
{
	const struct profile *profile = query->profile;
	struct gathering gathering = { .counts = counts,
				       .query = query,
				       .window = query_window(query),
				       .system_wide = query_run(profile).flags & RUN_SYSTEM_WIDE,
				       .picks_tasks = filter_picks_tasks(query->filter),
				       .picks_cpus = filter_has(query->filter, FILTER_CPU) };

	*counts = (struct counts){ .by = counts_key(&query->by) };
	counts->of_parts =
		gathering.system_wide &&
		(gathering.picks_tasks || (counts->by != KEY_COUNT && counts->by != KEY_CPU));
	if (counts->by == KEY_COUNT) {
		vec_push(&counts->scopes, (struct count_scope){ .name.text = "all" });
		map_put(&gathering.scope_places, 0, 1);
	}
	for (size_t i = 0; i < profile->segments.count; i++) {
		const struct segment *segment = profile->segments.at[i];

		/* Time is carried into the window from as far back as the segment before it. */
		if (i + 1 < profile->segments.count &&
		    profile->segments.at[i + 1]->end < gathering.window.from)
			continue;
		vec_for_each(row, &segment->rows.counts)
			counts_add(&gathering, segment, row);
	}
	counts_add_up(&gathering);
	map_deinit(&gathering.scope_places);
	map_deinit(&gathering.streams);
}

void counts_deinit(struct counts *counts)
{
	vec_for_each(scope, &counts->scopes)
		map_deinit(&scope->counts);
	vec_free(&counts->scopes);
	arena_deinit(&counts->arena);
}
