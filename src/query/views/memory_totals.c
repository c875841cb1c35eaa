// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/memory_totals.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "query/views/strip.h"
#include "query/views/times.h"

static struct resident_totals *memory_of_thread(struct memory_totals *totals,
						const struct segment *segment, uint32_t thread)
{
	const struct process_row *row =
		&segment->rows.processes.at[segment->rows.threads.at[thread].process];
	struct resident_totals *process = map_get_pointer(&totals->by_serial, row->serial);

	if (process)
		return process;
	process = arena_alloc(&totals->arena, sizeof(*process));
	*process = (struct resident_totals){
		.row = *row,
		.name = row->name ? segment_text(segment, row->name) : "[unknown]",
		.has_ended = row->end && row->end <= totals->window.to,
	};
	map_put_pointer(&totals->by_serial, row->serial, process);
	return process;
}

void memory_totals_init(struct memory_totals *totals, const struct query *query)
{
	const struct profile *profile = query->profile;

	*totals = (struct memory_totals){ .window = query_window(query), .profile = profile };
	/* Newest rows first, since they have a process's final name and its end. */
	for (size_t i = profile->segments.count; i--;) {
		const struct segment *segment = profile->segments.at[i];

		for (uint32_t thread = 1; thread < segment->rows.threads.count; thread++) {
			struct resident_totals *process = memory_of_thread(totals, segment, thread);

			if (!process->is_selected)
				process->is_selected =
					filter_takes_thread(query->filter, segment, thread);
		}
	}
}

bool memory_totals_leaves_out(const struct memory_totals *totals)
{
	map_for_each(slot, &totals->by_serial)
		if (!((const struct resident_totals *)slot->pointer)->is_selected)
			return true;
	return false;
}

void memory_totals_walk(struct memory_totals *totals,
			void (*visit)(void *context, struct resident_totals *process,
				      const struct memory_row *row),
			void *context)
{
	vec_for_each(segment, &totals->profile->segments)
		vec_for_each(row, &(*segment)->rows.memory)
			if (row->thread)
				visit(context, memory_of_thread(totals, *segment, row->thread),
				      row);
}

/* Its last reading holds until `time`. */
static void memory_extend_trend(struct window window, struct resident_totals *process,
				uint64_t time)
{
	if (!process->is_read || time < window.from)
		return;
	for (size_t step = strip_step(window, process->last.time, MEMORY_TREND_STEPS);
	     step <= strip_step(window, time, MEMORY_TREND_STEPS); step++)
		process->trend[step] = MAX(process->trend[step], memory_resident(&process->last));
}

static void memory_add_row(void *context, struct resident_totals *process,
			   const struct memory_row *row)
{
	struct memory_totals *totals = context;
	struct window window = totals->window;

	/* The last rows of a process may be dated a little after its end. */
	if (row->time > window.to && (memory_has_sizes(row) || !process->has_ended))
		return;
	if (row->flags & MEMORY_FAMILY_PEAK) {
		totals->family_peak = row->peak;
		return;
	}
	if (row->time < window.from)
		process->earlier_faults = row->major_faults;
	process->major_faults = sub_or_zero(row->major_faults, process->earlier_faults);
	process->peak = MAX(process->peak, row->peak);
	process->peak_is_lower_bound = row->flags & MEMORY_PEAK_AT_LEAST;
	process->has_last_row = row->flags & MEMORY_ENDED;
	if (!memory_has_sizes(row))
		return;
	memory_extend_trend(window, process, row->time);
	process->last = *row;
	process->is_read = true;
}

static void memory_add_system(struct memory_totals *totals, const struct filter *filter,
			      const struct system_memory_row *row)
{
	struct system_memory_row *sum = &totals->system;

	sum->span += times_part(filter, row->span, row->time, row->span);
	sum->some_stalled += times_part(filter, row->some_stalled, row->time, row->span);
	sum->all_stalled += times_part(filter, row->all_stalled, row->time, row->span);
	if (row->time > totals->window.to)
		return;
	sum->used = row->used;
	sum->limit = row->limit;
	sum->cache = row->cache;
	sum->swap = row->swap;
	sum->flags = row->flags;
	if (row->time < totals->window.from)
		return;
	sum->oom_kills += row->oom_kills;
	totals->most_used = MAX(totals->most_used, row->used);
}

void memory_totals_collect(struct memory_totals *totals, const struct query *query)
{
	struct filter filter = times_filter(query);

	memory_totals_init(totals, query);
	memory_totals_walk(totals, memory_add_row, totals);
	map_for_each(slot, &totals->by_serial) {
		struct resident_totals *process = slot->pointer;

		process->peak_is_lower_bound |= process->has_ended && !process->has_last_row;
		memory_extend_trend(totals->window, process,
				    process->has_ended ? process->row.end : totals->window.to);
	}
	vec_for_each(segment, &query->profile->segments)
		vec_for_each(row, &(*segment)->rows.system_memory)
			memory_add_system(totals, &filter, row);
}

const struct resident_totals *memory_totals_find(const struct memory_totals *totals,
						 uint64_t serial)
{
	static const struct resident_totals unknown;
	const struct resident_totals *process = map_get_pointer(&totals->by_serial, serial);

	return process ? process : &unknown;
}

static void memory_note_system(const struct memory_totals *totals, struct sheet *sheet)
{
	const struct system_memory_row *system = &totals->system;
	struct buffer note = { 0 };

	buffer_printf(&note, "%s memory: %s of %s used, %s at most",
		      system->flags & SYSTEM_MEMORY_CGROUP ? "Cgroup" : "System",
		      text_size(system->used).text, text_size(system->limit).text,
		      text_size(MAX(totals->most_used, system->used)).text);
	if (system->span && system->some_stalled > system->span / 1000)
		buffer_printf(&note, "; pressure %.1f%%",
			      100.0 * (double)system->some_stalled / (double)system->span);
	if (system->oom_kills)
		buffer_printf(&note, "; %" PRIu64 " OOM kill%s", system->oom_kills,
			      system->oom_kills > 1 ? "s" : "");
	sheet_note(sheet, "%s.", buffer_text(&note));
	vec_free(&note);
}

void memory_totals_add_notes(const struct memory_totals *totals, struct sheet *sheet)
{
	uint64_t largest = 0;

	map_for_each(slot, &totals->by_serial)
		largest = MAX(largest, ((const struct resident_totals *)slot->pointer)->peak);
	if (totals->family_peak - totals->family_peak / 20 > largest)
		sheet_note(
			sheet,
			"One of the command's processes reached %s, but the kernel does not say which.",
			text_size(totals->family_peak).text);
	if (totals->system.limit)
		memory_note_system(totals, sheet);
}

void memory_totals_deinit(struct memory_totals *totals)
{
	map_deinit(&totals->by_serial);
	arena_deinit(&totals->arena);
}
