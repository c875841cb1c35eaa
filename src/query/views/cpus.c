// SPDX-License-Identifier: GPL-2.0-or-later
/* The CPUs view. */
#include "base/cpuset.h"
#include "query/scan/top_item.h"
#include "query/views/readings.h"
#include "query/scan/scan.h"
#include "query/views/strip.h"

enum {
	HISTORY_STEPS = 16,
	MANY_CPUS = 16
};

enum {
	CPUS_CPU,
	CPUS_SOCKET,
	CPUS_CORE,
	CPUS_TYPE,
	CPUS_BUSY,
	CPUS_USER, /* in the order of `times` */
	CPUS_KERNEL,
	CPUS_INTERRUPT,
	CPUS_GUEST,
	CPUS_STEAL,
	CPUS_IDLE,
	CPUS_HISTORY,
	CPUS_FREQUENCY,
	CPUS_SAMPLES,
	CPUS_LOST,
	CPUS_STATE,
	CPUS_PROCESS,
	CPUS_FUNCTION,
	CPUS_COLUMNS,
	CPUS_TIMES = CPUS_IDLE - CPUS_USER + 1
};

static const struct sheet_column cpus_columns[CPUS_COLUMNS] = {
	[CPUS_CPU] = { "cpu", "CPU", CELL_ID, 0, 0 },
	[CPUS_SOCKET] = { "socket", "Socket", CELL_ID, 0, 11 },
	[CPUS_CORE] = { "core", "Core", CELL_ID, 0, 10 },
	[CPUS_TYPE] = { "type", "Type", CELL_TEXT, 0, 4 },
	[CPUS_BUSY] = { "busy_percent", "Busy", CELL_PERCENT, COLUMN_BAR, 0 },
	[CPUS_USER] = { "user_percent", "User", CELL_PERCENT, 0, 1 },
	[CPUS_KERNEL] = { "kernel_percent", "Kernel", CELL_PERCENT, 0, 1 },
	[CPUS_INTERRUPT] = { "interrupt_percent", "Irq", CELL_PERCENT, 0, 5 },
	[CPUS_GUEST] = { "guest_percent", "Guest", CELL_PERCENT, 0, 6 },
	[CPUS_STEAL] = { "steal_percent", "Steal", CELL_PERCENT, 0, 13 },
	[CPUS_IDLE] = { "idle_percent", "Idle", CELL_PERCENT, 0, 7 },
	[CPUS_HISTORY] = { "history", "History", CELL_TREND, 0, 2 },
	[CPUS_FREQUENCY] = { "mhz", "MHz", CELL_COUNT, 0, 8 },
	[CPUS_SAMPLES] = { "samples", "Samples", CELL_COUNT, 0, 9 },
	[CPUS_LOST] = { "lost", "Lost", CELL_COUNT, 0, 12 },
	[CPUS_STATE] = { "state", "State", CELL_TEXT, 0, 0 },
	[CPUS_PROCESS] = { "top_process", "Top process", CELL_TEXT, 0, 3 },
	[CPUS_FUNCTION] = { "top_function", "Top function", CELL_TEXT, COLUMN_NAME, 0 },
};

struct cpu_tally {
	bool is_shown;
	uint64_t times[CPUS_TIMES], all;
	uint64_t busy_steps[HISTORY_STEPS], all_steps[HISTORY_STEPS];
	uint64_t last_read;
	double khz_by_time, timed;
	uint64_t samples, lost;

	uint64_t process_weight, function_weight;
	const struct segment *process_segment;
	struct sample_row process_sample;
	const char *function;
	VEC(uint64_t) leaf_weights;
};

struct cpus {
	const struct query *query;
	struct window window;
	VEC(struct cpu_tally) tallies;
	uint64_t last_read;
};

static struct cpu_tally *cpus_tally(struct cpus *self, uint32_t cpu)
{
	if (cpu >= CPUSET_MAX)
		return NULL;
	vec_extend(&self->tallies, sub_or_zero(cpu + 1, self->tallies.count));
	self->tallies.at[cpu].is_shown = true;
	return &self->tallies.at[cpu];
}

static void cpus_add_times(struct cpus *self, const struct cpu_time_row *row)
{
	const uint64_t times[CPUS_TIMES] = { row->user,	 row->kernel, row->interrupt,
					     row->guest, row->steal,  row->idle };
	uint64_t overlap = filter_overlap(self->query->filter, row->time, row->span), all = 0;
	struct window reading = strip_reading(row->time, row->span);
	struct cpu_tally *tally = overlap ? cpus_tally(self, row->cpu) : NULL;

	if (!tally)
		return;
	for (size_t i = 0; i < CPUS_TIMES; i++) {
		uint64_t part = mul_div(times[i], overlap, row->span);

		tally->times[i] += part;
		tally->all += part;
		all += times[i];
	}
	if (row->khz) {
		tally->khz_by_time += (double)row->khz * (double)overlap;
		tally->timed += (double)overlap;
	}
	tally->last_read = MAX(tally->last_read, row->time);
	self->last_read = MAX(self->last_read, row->time);
	if (!self->query->extras.trends)
		return;
	strip_spread(tally->all_steps, HISTORY_STEPS, self->window, reading, all);
	strip_spread(tally->busy_steps, HISTORY_STEPS, self->window, reading,
		     all - row->idle - row->steal);
}

static void cpus_add_readings(struct cpus *self, const struct segment *segment)
{
	vec_for_each(row, &segment->rows.cpu_times)
		cpus_add_times(self, row);
	vec_for_each(loss, &segment->rows.losses)
		if (loss->cpu < CPUSET_MAX && loss_is_of_samples(loss->cause) &&
		    filter_takes_time(self->query->filter, loss->time))
			cpus_tally(self, loss->cpu)->lost += loss->count;
}

static bool cpus_add_processes(struct cpus *self)
{
	CLEANUP(map_deinit) struct map weights = { 0 };
	struct scan scan;

	scan_init(&scan, self->query, SCAN_PROCESSES_BY_CPU);
	while (scan_next_segment(&scan))
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			struct cpu_tally *tally = cpus_tally(self, sample->cpu);

			if (!tally)
				continue;
			tally->samples += scan.samples;
			if (top_item_add(&weights, sample->cpu,
					 key_identity(KEY_PROCESS, scan.segment, sample),
					 scan.weight, &tally->process_weight)) {
				tally->process_segment = scan.segment;
				tally->process_sample = *sample;
			}
		}
	return scan_finish(&scan);
}

/* Numbers the functions that samples end in, from 1, so that each CPU can sum in a short array. */
struct leaves {
	VEC(uint32_t) of_site;
	struct map of_function;
};

static uint32_t leaves_number(struct leaves *leaves, const struct paths *paths, uint32_t site)
{
	uint32_t *number = &leaves->of_site.at[site];

	if (*number)
		return *number;

	uint64_t function = paths->sites.at[site].function_id;

	if (!map_get(&leaves->of_function, function))
		map_put(&leaves->of_function, function, leaves->of_function.count + 1);
	return *number = (uint32_t)map_get(&leaves->of_function, function);
}

static void cpus_add_leaf(struct cpu_tally *tally, struct leaves *leaves, struct scan *scan,
			  const struct sample_row *sample)
{
	uint32_t site = scan_leaf_site(scan, scan->path_of[sample->stack]);
	uint32_t leaf = leaves_number(leaves, scan->paths, site);

	if (leaf >= tally->leaf_weights.count)
		vec_extend(&tally->leaf_weights, leaf + 1 - tally->leaf_weights.count);

	uint64_t weight = tally->leaf_weights.at[leaf] += scan->weight;

	if (weight > tally->function_weight) {
		tally->function_weight = weight;
		tally->function = scan->paths->sites.at[site].function;
	}
}

/* After cpus_add_processes(), which makes a tally for each CPU that has samples. */
static bool cpus_add_functions(struct cpus *self)
{
	struct leaves leaves = { 0 };
	struct scan scan;

	scan_init(&scan, self->query, SCAN_LEAVES_BY_CPU);
	while (scan_next_segment(&scan)) {
		vec_extend(&leaves.of_site, scan.paths->sites.count - leaves.of_site.count);
		for (const struct sample_row *sample; (sample = scan_next(&scan));)
			if (sample->cpu < self->tallies.count)
				cpus_add_leaf(&self->tallies.at[sample->cpu], &leaves, &scan,
					      sample);
		scan_trim_paths(&scan);
	}
	vec_for_each(tally, &self->tallies)
		vec_free(&tally->leaf_weights);
	vec_free(&leaves.of_site);
	map_deinit(&leaves.of_function);
	return scan_finish(&scan);
}

static void cpus_set_description(const struct cpus *self, struct sheet *sheet, struct cell *cells,
				 uint32_t cpu)
{
	const struct segment *description = profile_description(self->query->profile);

	if (!description || cpu >= description->rows.cpus.count)
		return;

	const struct cpu_row *row = &description->rows.cpus.at[cpu];

	if (row->present && row->socket != UINT32_MAX)
		cells[CPUS_SOCKET] = cell_count(row->socket);
	if (row->present && row->core != UINT32_MAX)
		cells[CPUS_CORE] = cell_count(row->core);
	cells[CPUS_TYPE] = cell_text(sheet, segment_text(description, row->type));
}

static void cpus_set_times(struct sheet *sheet, struct cell *cells, const struct cpu_tally *tally)
{
	uint64_t history[HISTORY_STEPS];

	for (size_t i = 0; i < CPUS_TIMES; i++)
		cells[CPUS_USER + i] = cell_percent(tally->times[i], tally->all);
	cells[CPUS_BUSY] = cell_percent(tally->all - tally->times[CPUS_IDLE - CPUS_USER] -
						tally->times[CPUS_STEAL - CPUS_USER],
					tally->all);
	for (size_t i = 0; i < HISTORY_STEPS; i++)
		history[i] = mul_div(tally->busy_steps[i], 1000, tally->all_steps[i]);
	if (tally->all)
		cells[CPUS_HISTORY] = cell_trend(sheet, history, HISTORY_STEPS, 1000);
	if (tally->timed > 0)
		cells[CPUS_FREQUENCY] =
			cell_count((uint64_t)(tally->khz_by_time / tally->timed + 500) / 1000);
}

static void cpus_add_row(const struct cpus *self, struct sheet *sheet, uint32_t cpu)
{
	const struct cpu_tally *tally = &self->tallies.at[cpu];
	struct sheet_row *row = sheet_add_row(sheet, cpu + 1, 0);
	struct cell *cells = row->cells;

	row->narrowing =
		(struct narrowing){ .kind = FILTER_CPU, .value = sheet_printf(sheet, "%u", cpu) };
	cells[CPUS_CPU] = cell_count(cpu);
	cpus_set_description(self, sheet, cells, cpu);
	cpus_set_times(sheet, cells, tally);
	cells[CPUS_SAMPLES] = cell_count(tally->samples);
	cells[CPUS_LOST] = cell_count(tally->lost);
	if (tally->last_read < self->last_read) {
		cells[CPUS_STATE] = cell_text(sheet, "offline");
		row->flags |= ROW_DIM;
	}
	if (tally->process_segment)
		cells[CPUS_PROCESS] =
			cell_text(sheet, key_describe(KEY_PROCESS, self->query->profile,
						      tally->process_segment,
						      &tally->process_sample, &sheet->arena)
						 .text);
	cells[CPUS_FUNCTION] = cell_text(sheet, tally->function);
}

/* Hides Steal where there is none, and sums up a long list of CPUs in a note. */
static void cpus_summarise(struct sheet *sheet)
{
	size_t full = 0, idle = 0, offline = 0;
	double busy = 0, steal = 0;

	vec_for_each(row, &sheet->rows) {
		const struct cell *cell = &(*row)->cells[CPUS_BUSY];

		offline += (*row)->cells[CPUS_STATE].set;
		full += cell->number >= 90;
		idle += cell->set && cell->number < 10;
		busy += cell->number / 100;
		steal = MAX(steal, (*row)->cells[CPUS_STEAL].number);
	}
	if (steal < 0.5)
		sheet->columns.at[CPUS_STEAL].flags = COLUMN_DATA;
	if (sheet->rows.count > MANY_CPUS && busy > 0)
		sheet_note(sheet,
			   "%.1f of %zu CPUs are busy: %zu over 90%%, %zu under 10%%, %zu offline.",
			   busy, sheet->rows.count, full, idle, offline);
}

struct sheet *cpus_sheet(const struct query *query)
{
	const struct segment *description = profile_description(query->profile);
	struct cpus self = { .query = query, .window = query_window(query) };

	for (uint32_t cpu = 0; description && cpu < description->rows.cpus.count; cpu++)
		if (description->rows.cpus.at[cpu].present)
			cpus_tally(&self, cpu);
	vec_for_each(segment, &query->profile->segments)
		if ((*segment)->end >= self.window.from)
			cpus_add_readings(&self, *segment);

	struct sheet *sheet = cpus_add_processes(&self) && cpus_add_functions(&self)
				      ? sheet_create(cpus_columns, CPUS_COLUMNS)
				      : NULL;

	for (uint32_t cpu = 0; sheet && cpu < self.tallies.count; cpu++)
		if (self.tallies.at[cpu].is_shown && filter_takes_cpu(query->filter, cpu))
			cpus_add_row(&self, sheet, cpu);
	vec_free(&self.tallies);
	if (!sheet)
		return NULL;
	sheet_hide_empty_columns(sheet);
	sheet->columns.at[CPUS_FUNCTION].flags = COLUMN_NAME;
	cpus_summarise(sheet);
	if (self.last_read && (!(query_run(query->profile).flags & RUN_SYSTEM_WIDE) ||
			       query->filter->terms.count > filter_has(query->filter, FILTER_CPU)))
		sheet_note(
			sheet,
			"Percentages cover all tasks on the CPU; the other columns cover only the selected ones.");
	sheet->empty = "No CPU is selected, or the samples do not say which CPU took them.";
	return sheet;
}
