// SPDX-License-Identifier: GPL-2.0-or-later
/* The Counters view, which `stat` prints too. */
#include <math.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "capture/events/event.h"
#include "query/views/counts.h"
#include "query/views/formula.h"
#include "query/views/ratio.h"
#include "query/views/readings.h"
#include "query/site.h"

/* The longest that the kernel leaves one set of groups on the PMU before it rotates them. */
#define ROTATION_INTERVAL (10 * MSEC)

enum {
	/* The first seven are what scripts rely on. */
	COUNTERS_SCOPE,
	COUNTERS_GROUP,
	COUNTERS_EVENT,
	COUNTERS_RAW,
	COUNTERS_SCALED,
	COUNTERS_SHOWN_SCALED,
	COUNTERS_SHOWN_RAW,
	COUNTERS_SHOWN_RATE,
	COUNTERS_ENABLED,
	COUNTERS_RUNNING,
	COUNTERS_WALL,
	COUNTERS_COUNTED,
	COUNTERS_ESTIMATE,
	COUNTERS_RATE,
	COUNTERS_TIMES,
	COUNTERS_VALUE,
	COUNTERS_UNIT,
	COUNTERS_RATIO,
	COUNTERS_RATIO_NAME,
	COUNTERS_PROBLEM,
	COUNTERS_TIME,
	COUNTERS_TREND,
	COUNTERS_SHOWN_RATIO,
	COUNTERS_COLUMNS
};

static const struct sheet_column counters_columns[COUNTERS_COLUMNS] = {
	[COUNTERS_SCOPE] = { "scope", "", CELL_TEXT, COLUMN_DATA, 0 },
	[COUNTERS_GROUP] = { "group", "Group", CELL_ID, 0, 1 },
	[COUNTERS_EVENT] = { "event", "Event", CELL_TEXT, COLUMN_NAME, 0 },
	[COUNTERS_RAW] = { "raw", "", CELL_COUNT, COLUMN_DATA, 0 },
	[COUNTERS_SCALED] = { "scaled", "", CELL_COUNT, COLUMN_DATA, 0 },
	[COUNTERS_SHOWN_SCALED] = { "shown_scaled", "Scaled", CELL_COUNT, COLUMN_HUMAN, 0 },
	[COUNTERS_SHOWN_RAW] = { "shown_raw", "Raw", CELL_COUNT, COLUMN_HUMAN, 5 },
	[COUNTERS_SHOWN_RATE] = { "shown_rate", "Rate/s", CELL_NUMBER, COLUMN_HUMAN, 2 },
	[COUNTERS_ENABLED] = { "enabled_ns", "Enabled", CELL_DURATION, 0, 6 },
	[COUNTERS_RUNNING] = { "running_ns", "Running", CELL_DURATION, 0, 7 },
	[COUNTERS_WALL] = { "wall_ns", "", CELL_DURATION, COLUMN_DATA, 0 },
	[COUNTERS_COUNTED] = { "counted_percent", "Counted", CELL_PERCENT, 0, 0 },
	[COUNTERS_ESTIMATE] = { "estimate", "", CELL_ID, COLUMN_DATA, 0 },
	[COUNTERS_RATE] = { "per_second", "", CELL_NUMBER, COLUMN_DATA, 0 },
	[COUNTERS_TIMES] = { "times_of", "", CELL_TEXT, COLUMN_DATA, 0 },
	[COUNTERS_VALUE] = { "value", "", CELL_NUMBER, COLUMN_DATA, 0 },
	[COUNTERS_UNIT] = { "unit", "", CELL_TEXT, COLUMN_DATA, 0 },
	[COUNTERS_RATIO] = { "ratio", "", CELL_NUMBER, COLUMN_DATA, 0 },
	[COUNTERS_RATIO_NAME] = { "ratio_name", "", CELL_TEXT, COLUMN_DATA, 0 },
	[COUNTERS_PROBLEM] = { "problem", "", CELL_TEXT, COLUMN_DATA, 0 },
	[COUNTERS_TIME] = { "time_ns", "", CELL_DURATION, COLUMN_DATA, 0 },
	[COUNTERS_TREND] = { "trend", "Trend", CELL_TREND, 0, 4 },
	[COUNTERS_SHOWN_RATIO] = { "shown_ratio", "Ratio", CELL_TEXT, COLUMN_HUMAN, 3 },
};

struct counters {
	struct sheet *sheet;
	const struct query *query;
	const struct segment *description;
	struct counts counts;
	uint64_t wall;
	uint64_t rotation; /* the time in which every group that fits gets a turn */
	bool has_estimates, has_totals, has_task_times, has_cpu_times;
};

static const char *counters_text(const struct counters *self, text_id text)
{
	return segment_text(self->description, text);
}

static const struct count *counters_count(const struct count_scope *scope, uint64_t counter)
{
	static const struct count nothing;
	const struct count *count = map_get_pointer(&scope->counts, counter);

	return count ? count : &nothing;
}

static struct cell counters_words(struct sheet *sheet, const struct cell *cell, enum cell_type type,
				  const char *unit)
{
	struct short_text room;

	return (struct cell){ .text = sheet_printf(sheet, "%s%s%s", cell_format(cell, type, &room),
						   *unit ? " " : "", unit) };
}

/* An amount for people: a count, a time, or a number in the PMU's own unit. */
static struct cell counters_show(const struct counters *self, const struct counter_row *counter,
				 struct cell cell, double amount)
{
	double factor = strtod(counters_text(self, counter->scale), NULL);

	if (counter->flags & COUNTER_TIME) {
		cell.count = (uint64_t)MIN(amount, 1e19);
		return counters_words(self->sheet, &cell, CELL_DURATION, "");
	}
	if (!counter->unit && !counter->scale)
		return cell;
	cell.number = amount * (isnormal(factor) ? factor : 1);
	return counters_words(self->sheet, &cell, CELL_NUMBER, counters_text(self, counter->unit));
}

static void counters_set_ratio(const struct counters *self, struct sheet_row *row,
			       struct ratio ratio, double value, bool is_estimate)
{
	struct cell *cell = &row->cells[COUNTERS_RATIO];

	*cell = cell_number(ratio.is_percent ? 100 * value : value);
	cell->estimate = is_estimate;
	row->cells[COUNTERS_RATIO_NAME] =
		cell_text(self->sheet, sheet_printf(self->sheet, "%s%s",
						    ratio.is_percent ? "% " : "", ratio.name));
	row->cells[COUNTERS_SHOWN_RATIO] = counters_words(
		self->sheet, cell, ratio.is_percent ? CELL_PERCENT : CELL_NUMBER, ratio.name);
}

/* Only members of one group have counted over the very same time. */
static void counters_add_ratio(const struct counters *self, struct sheet_row *row,
			       const struct count_scope *scope, const struct counter_row *counter,
			       uint64_t total)
{
	const struct scale *over = &counters_count(scope, total | counter->id)->scale;
	const struct counter_row *all = self->description->rows.counters.at;
	size_t count = self->description->rows.counters.count;

	if (counter->flags & COUNTER_TIME && self->wall)
		counters_set_ratio(self, row, (struct ratio){ .name = "CPUs" },
				   (double)over->scaled / (double)self->wall, over->is_estimate);
	for (uint32_t id = counter->leader; id < count && all[id].leader == counter->leader; id++) {
		const struct scale *under = &counters_count(scope, total | id)->scale;
		struct ratio ratio = ratio_find(counters_text(self, counter->name),
						counters_text(self, all[id].name));

		if (ratio.name && under->scaled)
			counters_set_ratio(self, row, ratio,
					   (double)over->scaled / (double)under->scaled,
					   over->is_estimate);
	}
}

static void counters_set_counted(struct counters *self, struct sheet_row *row,
				 const struct counter_row *counter, const struct count *count)
{
	const struct scale *scale = &count->scale;
	struct cell *cells = row->cells;
	double factor = strtod(counters_text(self, counter->scale), NULL);
	double rate = self->wall ? (double)scale->scaled * SEC / (double)self->wall : 0;

	cells[COUNTERS_SCALED] = cell_count(scale->scaled);
	cells[COUNTERS_RATE] = cell_number(rate);
	cells[COUNTERS_SCALED].estimate = cells[COUNTERS_RATE].estimate = scale->is_estimate;
	cells[COUNTERS_ESTIMATE] = cell_count(scale->is_estimate);
	cells[COUNTERS_SHOWN_SCALED] =
		counters_show(self, counter, cells[COUNTERS_SCALED], (double)scale->scaled);
	cells[COUNTERS_SHOWN_RAW] =
		counters_show(self, counter, cells[COUNTERS_RAW], (double)scale->raw);
	cells[COUNTERS_SHOWN_RATE] = counters_show(self, counter, cells[COUNTERS_RATE], rate);
	if (isnormal(factor))
		cells[COUNTERS_VALUE] = cell_number((double)scale->scaled * factor);
	if (self->query->extras.trends)
		cells[COUNTERS_TREND] = cell_trend(self->sheet, count->trend, COUNT_TREND_STEPS, 0);
	self->has_estimates |= scale->is_estimate;
}

static const char *counters_problem(const struct counters *self, const struct counter_row *counter,
				    const struct scale *scale)
{
	if (counter->problem)
		return counters_text(self, counter->problem);
	if (scale->running)
		return NULL;
	if (scale->enabled >= self->rotation)
		return "the PMU never had room for its whole group; split the group, or count fewer events";
	if (scale->enabled)
		return "the target ran there too briefly for this group to get its turn on the PMU";
	if (!self->wall)
		return "no reading lies in this time";
	return filter_picks_tasks(self->query->filter)
		       ? "what is selected did not run, or was not counted separately; see 'stat --by process'"
		       : "the target did not run on a CPU that counts this";
}

/* With the cells that say whose it is. `total` is COUNT_TOTAL or 0, and a total has no group. */
static struct sheet_row *counters_start_row(struct counters *self, const struct count_scope *scope,
					    const struct counter_row *counter, uint64_t total,
					    uint64_t group)
{
	const char *name = counters_text(self, counter->name);
	AUTO_FREE char *shared_name = total ? event_name_without_pmu(name) : NULL;
	struct sheet *sheet = self->sheet;
	struct sheet_row *row = sheet_add_row(sheet, map_mix(scope->id, (total | counter->id) + 1),
					      self->counts.by != KEY_COUNT);

	sheet_set_narrowing(sheet, row, scope->name.narrowing);
	row->cells[COUNTERS_SCOPE] = cell_text(sheet, scope->name.text);
	if (!total)
		row->cells[COUNTERS_GROUP] = cell_count(group);
	row->cells[COUNTERS_EVENT] = cell_text(sheet, total ? shared_name : name);
	row->cells[COUNTERS_WALL] = cell_count(self->wall);
	row->cells[COUNTERS_TIME] = cell_count(self->counts.read.to);
	return row;
}

static void counters_set_not_counted(struct sheet_row *row)
{
	row->cells[COUNTERS_SHOWN_SCALED].text = "not counted";
	row->flags |= ROW_DIM;
}

static void counters_add_row(struct counters *self, const struct count_scope *scope,
			     const struct counter_row *counter, uint64_t total, uint64_t group)
{
	const struct count *count = counters_count(scope, total | counter->id);
	const struct scale *scale = &count->scale;
	const char *problem = counters_problem(self, counter, scale);
	bool of_cpus = counter->flags & COUNTER_CPU_TIMES && !self->counts.of_parts;
	struct sheet *sheet = self->sheet;
	struct sheet_row *row = counters_start_row(self, scope, counter, total, group);
	struct cell *cells = row->cells;

	cells[COUNTERS_RAW] = cell_count(scale->raw);
	cells[COUNTERS_ENABLED] = cell_count(scale->enabled);
	cells[COUNTERS_RUNNING] = cell_count(scale->running);
	cells[COUNTERS_COUNTED] = cell_percent(scale->running, scale->enabled);
	cells[COUNTERS_TIMES] = cell_text(sheet, of_cpus ? "cpu" : "task");
	cells[COUNTERS_UNIT] = cell_text(
		sheet, counter->flags & COUNTER_TIME ? "ns" : counters_text(self, counter->unit));
	cells[COUNTERS_PROBLEM] = cell_text(sheet, problem);
	*(of_cpus ? &self->has_cpu_times : &self->has_task_times) = true;
	self->has_totals |= total != 0;
	if (scale->running) {
		counters_set_counted(self, row, counter, count);
		counters_add_ratio(self, row, scope, counter, total);
	} else {
		counters_set_not_counted(row);
	}
}

/* The counters that a metric's formula can name. */
struct operands {
	const struct counters *self;
	const struct count_scope *scope;
	size_t first, end;
};

static double counters_find_operand(const void *context, const char *wanted, size_t wanted_length)
{
	const struct operands *operands = context;
	const struct counter_row *all = operands->self->description->rows.counters.at;

	for (size_t id = operands->first; id < operands->end; id++) {
		const struct scale *scale = &counters_count(operands->scope, id)->scale;
		size_t length;
		const char *name =
			ratio_bare_name(counters_text(operands->self, all[id].name), &length);

		if (length == wanted_length && !memcmp(name, wanted, length) && scale->running)
			return (double)scale->scaled;
	}
	return NAN;
}

static void counters_add_metric(struct counters *self, const struct count_scope *scope,
				const struct counter_row *metric, size_t first, uint64_t group)
{
	const struct operands operands = { self, scope, first, MIN(metric->id, first + 64) };
	const struct scale *leader = &counters_count(scope, first)->scale;
	double share = formula_evaluate(counters_text(self, metric->scale), counters_find_operand,
					&operands);
	struct sheet_row *row = counters_start_row(self, scope, metric, 0, group);
	struct cell *cells = row->cells;

	if (!isfinite(share)) {
		counters_set_not_counted(row);
		return;
	}
	/* The counters are not read at one instant, so a small difference can come out below 0. */
	counters_set_ratio(self, row, (struct ratio){ "of slots", true }, CLAMP(share, 0, 1),
			   leader->is_estimate);
	cells[COUNTERS_VALUE] = cells[COUNTERS_RATIO];
	cells[COUNTERS_UNIT] = cell_text(self->sheet, "%");
	cells[COUNTERS_ESTIMATE] = cell_count(leader->is_estimate);
	cells[COUNTERS_COUNTED] = cell_percent(leader->running, leader->enabled);
	cells[COUNTERS_SHOWN_SCALED] =
		counters_words(self->sheet, &cells[COUNTERS_RATIO], CELL_PERCENT, "");
}

static void counters_add_group(struct counters *self, const struct count_scope *scope, size_t first,
			       size_t end, uint64_t group)
{
	for (size_t id = first; id < end; id++) {
		const struct counter_row *counter = &self->description->rows.counters.at[id];
		bool is_metric = counter->flags & COUNTER_METRIC;

		/* Another core type's copy of a group has nothing to say about this CPU. */
		if (self->counts.by != KEY_COUNT && !counter->problem &&
		    !map_get(&scope->counts, is_metric ? first : id))
			continue;
		if (is_metric)
			counters_add_metric(self, scope, counter, first, group);
		else
			counters_add_row(self, scope, counter, 0, group);
	}
}

static void counters_add_scope(struct counters *self, const struct count_scope *scope)
{
	const struct segment *description = self->description;
	bool is_split = self->counts.by != KEY_COUNT;
	uint64_t group = 0;

	if (is_split) {
		struct sheet_row *row = sheet_add_row(self->sheet, map_mix(scope->id, 0), 0);
		bool is_cpu = scope->name.narrowing.kind == FILTER_CPU;

		row->flags = ROW_HUMAN | ROW_OPEN;
		row->cells[COUNTERS_EVENT] = cell_text(
			self->sheet,
			sheet_printf(self->sheet, "%s%s", is_cpu ? "CPU " : "", scope->name.text));
		sheet_set_narrowing(self->sheet, row, scope->name.narrowing);
	}
	for (size_t first = 0, end; first < description->rows.counters.count; first = end) {
		size_t size = counts_group_end(description, first) - first;

		end = counts_copies_end(description, first);
		for (size_t copy = first; copy < end; copy += size)
			counters_add_group(self, scope, copy, copy + size, ++group);
		for (size_t id = first; id < first + size; id++)
			if (map_get(&scope->counts, COUNT_TOTAL | id))
				counters_add_row(self, scope, &description->rows.counters.at[id],
						 COUNT_TOTAL, 0);
	}
}

/* One note for each reason, which names the first few events that it applies to. */
static void counters_explain(struct sheet *sheet)
{
	struct reason {
		const char *text;
		struct buffer events;
		size_t count;
	};
	VEC(struct reason) reasons = { 0 };
	CLEANUP(map_deinit) struct map seen = { 0 };

	vec_reserve(&reasons, 1);
	vec_for_each(row, &sheet->rows) {
		const char *text = (*row)->cells[COUNTERS_PROBLEM].text;
		const char *event = (*row)->cells[COUNTERS_EVENT].text;

		if (!text || map_get(&seen, map_mix(site_hash(text), site_hash(event))))
			continue;
		map_put(&seen, map_mix(site_hash(text), site_hash(event)), 1);
		if (!map_get(&seen, site_hash(text))) {
			vec_push(&reasons, (struct reason){ .text = text });
			map_put(&seen, site_hash(text), reasons.count);
		}

		struct reason *reason = &reasons.at[map_get(&seen, site_hash(text)) - 1];

		if (reason->count++ <= 4)
			buffer_printf(&reason->events, "%s%s", reason->count > 1 ? ", " : "",
				      reason->count > 4 ? "..." : event);
	}
	vec_for_each(reason, &reasons) {
		sheet_note(sheet, "Not counted (%s): %s.", buffer_text(&reason->events),
			   reason->text);
		vec_free(&reason->events);
	}
	vec_free(&reasons);
}

static void counters_add_notes(const struct counters *self)
{
	const struct filter *filter = self->query->filter;
	struct sheet *sheet = self->sheet;

	counters_explain(sheet);
	if (self->has_totals)
		sheet_note(sheet, "A row without a group is the total over all core types.");
	if (self->has_estimates)
		sheet_note(
			sheet,
			"~ is an estimate: the group shared the PMU, and is scaled up from the time that it ran.");
	if (self->counts.lacks_cpus &&
	    (self->counts.by == KEY_CPU || filter_has(filter, FILTER_CPU)))
		sheet_note(
			sheet,
			"These tasks were not counted on each CPU separately; 'stat --by cpu' does that.");
	if (filter_has(filter, FILTER_TID) || filter_has(filter, FILTER_VCPU) ||
	    filter_has(filter, FILTER_FUNCTION) || filter_has(filter, FILTER_MODULE))
		sheet_note(
			sheet,
			"Counts cannot be narrowed to a thread or to code; sample a group for that: -e '{a,b}'.");
	if (sheet->rows.count)
		sheet_note(sheet, "Wall time %s. Enabled and running times are %s.",
			   text_duration(self->wall).text,
			   !self->has_cpu_times	  ? "the tasks', on a CPU"
			   : self->has_task_times ? "the tasks', but for uncore events the CPUs'"
						  : "the CPUs', idle time included");
}

static const char *counters_why_empty(const struct counters *self)
{
	if (!self->description || !self->description->rows.counters.count)
		return "This profile has no counters; 'sampletop record' counts some by default.";
	if (self->counts.by == KEY_VM)
		return "No VM was counted in this time.";
	if (self->counts.of_parts)
		return "No task was counted separately; 'sampletop stat --by process' does that.";
	return "Nothing was counted in this time.";
}

static int counters_compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct count_scope *)a)->id, ((const struct count_scope *)b)->id);
}

static int counters_compare_sizes(const void *a, const void *b)
{
	return COMPARE(counters_count(b, 0)->scale.scaled, counters_count(a, 0)->scale.scaled);
}

static uint64_t counters_rotation(const struct segment *description)
{
	uint64_t groups = 0;

	if (description)
		vec_for_each(counter, &description->rows.counters)
			groups +=
				counter->leader == counter->id && !(counter->flags & COUNTER_COPY);
	return ROTATION_INTERVAL * (MAX(groups, 2) - 1);
}

struct sheet *counters_sheet(const struct query *query)
{
	struct counters self = { .sheet = sheet_create(counters_columns, COUNTERS_COLUMNS),
				 .query = query,
				 .description = profile_description(query->profile) };

	counts_gather(&self.counts, query);
	self.rotation = counters_rotation(self.description);
	self.wall = self.counts.read.to - self.counts.read.from;
	vec_sort(&self.counts.scopes,
		 self.counts.by == KEY_CPU ? counters_compare_ids : counters_compare_sizes);
	vec_for_each(scope, &self.counts.scopes)
		if (self.description)
			counters_add_scope(&self, scope);
	counters_add_notes(&self);
	self.sheet->empty = counters_why_empty(&self);
	counts_deinit(&self.counts);
	return self.sheet;
}
