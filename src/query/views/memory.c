// SPDX-License-Identifier: GPL-2.0-or-later
/* The memory view: a row for each reading. */
#include "query/views/memory_totals.h"
#include "query/views/readings.h"

enum {
	READING_TIME,
	READING_PROCESS,
	READING_RESIDENT,
	READING_ANONYMOUS,
	READING_FILE,
	READING_SHARED,
	READING_SWAP,
	READING_PEAK,
	READING_MAJOR_FAULTS,
	READING_KIND,
	READING_PID,
	READING_LIMIT,
	READING_CACHE,
	READING_PRESSURE,
	READING_FULL_PRESSURE,
	READING_OOM_KILLS,
	READING_COLUMNS
};

static const struct sheet_column reading_columns[READING_COLUMNS] = {
	[READING_TIME] = { "time_ns", "Time", CELL_DURATION, 0, 0 },
	[READING_PROCESS] = { "process", "Process", CELL_TEXT, COLUMN_NAME, 0 },
	[READING_RESIDENT] = { "rss_bytes", "Resident", CELL_SIZE, 0, 0 },
	[READING_ANONYMOUS] = { "anonymous_bytes", "Anonymous", CELL_SIZE, 0, 2 },
	[READING_FILE] = { "file_bytes", "File", CELL_SIZE, 0, 3 },
	[READING_SHARED] = { "shared_bytes", "Shared", CELL_SIZE, 0, 4 },
	[READING_SWAP] = { "swap_bytes", "Swap", CELL_SIZE, 0, 4 },
	[READING_PEAK] = { "peak_rss_bytes", "Peak", CELL_SIZE, 0, 1 },
	[READING_MAJOR_FAULTS] = { "major_faults", "Major faults", CELL_COUNT, 0, 5 },
	[READING_KIND] = { "kind", "", CELL_TEXT, COLUMN_DATA, 0 },
	[READING_PID] = { "pid", "", CELL_ID, COLUMN_DATA, 0 },
	[READING_LIMIT] = { "limit_bytes", "Limit", CELL_SIZE, 0, 1 },
	[READING_CACHE] = { "cache_bytes", "", CELL_SIZE, COLUMN_DATA, 0 },
	[READING_PRESSURE] = { "pressure_percent", "Pressure", CELL_PERCENT, 0, 1 },
	[READING_FULL_PRESSURE] = { "full_pressure_percent", "", CELL_PERCENT, COLUMN_DATA, 0 },
	[READING_OOM_KILLS] = { "oom_kills", "OOM kills", CELL_COUNT, 0, 1 },
};

struct memory_view {
	struct sheet *sheet;
	struct window window;
	struct map names; /* by serial */
};

static struct cell *memory_add_reading(struct memory_view *self, uint64_t time, const char *kind,
				       const char *name)
{
	struct cell *cells = sheet_add_row(self->sheet, self->sheet->rows.count + 1, 0)->cells;

	cells[READING_TIME] = cell_count(time);
	cells[READING_KIND] = (struct cell){ .text = kind, .set = true };
	cells[READING_PROCESS] = (struct cell){ .text = name, .set = true };
	return cells;
}

static bool memory_in_window(const struct memory_view *self, uint64_t time)
{
	return time >= self->window.from && time <= self->window.to;
}

static void memory_add_process(void *context, struct resident_totals *process,
			       const struct memory_row *row)
{
	struct memory_view *self = context;
	uint64_t serial = process->row.serial;

	if (!process->is_selected || !memory_has_sizes(row) || !memory_in_window(self, row->time))
		return;
	if (!map_get(&self->names, serial))
		map_put_pointer(
			&self->names, serial,
			sheet_printf(self->sheet, "%s (%u)", process->name, process->row.pid));

	struct cell *cells = memory_add_reading(self, row->time, "process",
						map_get_pointer(&self->names, serial));

	cells[READING_RESIDENT] = cell_count(memory_resident(row));
	cells[READING_ANONYMOUS] = cell_count(row->anonymous);
	cells[READING_FILE] = cell_count(row->file);
	cells[READING_SHARED] = cell_count(row->shared);
	cells[READING_SWAP] = cell_count(row->swap);
	cells[READING_PEAK] = cell_count(row->peak);
	cells[READING_PEAK].at_least = row->flags & MEMORY_PEAK_AT_LEAST;
	cells[READING_MAJOR_FAULTS] = cell_count(row->major_faults);
	cells[READING_PID] = cell_count(process->row.pid);
}

static void memory_add_system(struct memory_view *self, const struct system_memory_row *row)
{
	bool is_cgroup = row->flags & SYSTEM_MEMORY_CGROUP;
	struct cell *cells = memory_add_reading(self, row->time, is_cgroup ? "cgroup" : "system",
						is_cgroup ? "[cgroup]" : "[system]");

	cells[READING_RESIDENT] = cell_count(row->used);
	cells[READING_SWAP] = cell_count(row->swap);
	cells[READING_LIMIT] = cell_count(row->limit);
	cells[READING_CACHE] = cell_count(row->cache);
	cells[READING_OOM_KILLS] = cell_count(row->oom_kills);
	if (!(row->flags & SYSTEM_MEMORY_PRESSURE))
		return;
	cells[READING_PRESSURE] = cell_percent(MIN(row->some_stalled, row->span), row->span);
	cells[READING_FULL_PRESSURE] = cell_percent(MIN(row->all_stalled, row->span), row->span);
}

struct sheet *memory_sheet(const struct query *query)
{
	struct memory_view self = { .sheet = sheet_create(reading_columns, READING_COLUMNS),
				    .window = query_window(query) };
	struct memory_totals totals;

	memory_totals_collect(&totals, query);
	if (!memory_totals_leaves_out(&totals))
		vec_for_each(segment, &query->profile->segments)
			vec_for_each(row, &(*segment)->rows.system_memory)
				if (memory_in_window(&self, row->time))
					memory_add_system(&self, row);
	memory_totals_walk(&totals, memory_add_process, &self);
	sheet_sort(self.sheet, READING_TIME, false);
	sheet_hide_empty_columns(self.sheet);
	memory_totals_add_notes(&totals, self.sheet);
	self.sheet->empty = "No reading of memory passes the filters in this window of time.";
	memory_totals_deinit(&totals);
	map_deinit(&self.names);
	return self.sheet;
}
