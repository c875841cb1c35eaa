// SPDX-License-Identifier: GPL-2.0-or-later
/* The Longest view: single waits and timed calls. */
#include "base/buffer.h"
#include "query/intervals.h"
#include "query/views/latency.h"

enum {
	USUAL_ROWS = 1000,
	CALLERS_SHOWN = 4,
	ROW_BYTES = 1024, /* with its entry, and room for the rest of the program */
};

enum {
	LONGEST_LENGTH,
	LONGEST_TIME,
	LONGEST_KIND,
	LONGEST_FUNCTION,
	LONGEST_THREAD,
	LONGEST_START,
	LONGEST_DURATION,
	LONGEST_INCOMPLETE,
	LONGEST_MODULE,
	LONGEST_STACK,
	LONGEST_WAKER,
	LONGEST_WAKER_THREAD,
	LONGEST_WAKER_STACK,
	LONGEST_RUNNABLE,
	LONGEST_CALLERS,
	LONGEST_DEPTH,
};

static const struct sheet_column columns[] = {
	[LONGEST_LENGTH] = { "duration", "Duration", CELL_DURATION, COLUMN_HUMAN, 0 },
	[LONGEST_TIME] = { "start", "Start", CELL_MOMENT, COLUMN_HUMAN, 0 },
	[LONGEST_KIND] = { "kind", "Kind", CELL_TEXT, 0, 0 },
	[LONGEST_FUNCTION] = { "function", "Function", CELL_TEXT, COLUMN_NAME, 0 },
	[LONGEST_THREAD] = { "thread", "Thread", CELL_TEXT, 0, 1 },
	[LONGEST_START] = { "start_ns", "", CELL_COUNT, COLUMN_DATA, 0 },
	[LONGEST_DURATION] = { "duration_ns", "", CELL_COUNT, COLUMN_DATA, 0 },
	[LONGEST_INCOMPLETE] = { "incomplete", "", CELL_COUNT, COLUMN_DATA, 0 },
	[LONGEST_MODULE] = { "module", "", CELL_TEXT, COLUMN_DATA, 0 },
	[LONGEST_STACK] = { "stack", "", CELL_TEXT, COLUMN_DATA, 0 },
	[LONGEST_WAKER] = { "waker", "Waker", CELL_TEXT, 0, 2 },
	[LONGEST_WAKER_THREAD] = { "waker_thread", "Waker's thread", CELL_TEXT, 0, 3 },
	[LONGEST_WAKER_STACK] = { "waker_stack", "", CELL_TEXT, COLUMN_DATA, 0 },
	[LONGEST_RUNNABLE] = { "runnable_ns", "", CELL_COUNT, COLUMN_DATA, 0 },
	[LONGEST_CALLERS] = { "callers", "Called from", CELL_TEXT, COLUMN_TEXT, 0 },
	[LONGEST_DEPTH] = { "depth", "", CELL_COUNT, COLUMN_HIDDEN, 0 },
};

struct stack_texts {
	const char *whole;   /* "main;serve;handle" */
	const char *callers; /* of the row's function: "serve < main" */
};

/* Its strings are the sheet's. */
struct entry {
	uint64_t id, start, duration;
	struct cell runnable;
	const char *kind, *waker;
	const struct key_value *thread, *waker_thread;
	const struct stack_texts *stack, *waker_stack;
	uint32_t site;
	uint16_t depth;
	bool is_call, is_complete;
};

struct longest {
	struct sheet *sheet;
	struct interval_scan intervals;
	VEC(struct entry) entries;
	size_t most_rows;
	struct entry cutoff; /* nothing that comes after this can be listed, if it has a thread */
	struct map threads, stacks, wakers;
	size_t trims;
	uint64_t selected, untimed;
	bool has_wakers;
};

static int entry_compare(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(b->duration, a->duration)
		       ?: COMPARE(a->start, b->start) ?: COMPARE(a->id, b->id);
}

static const struct key_value *longest_thread(struct longest *self, const struct segment *segment,
					      uint32_t thread)
{
	uint64_t key = (uint64_t)segment->number << 32 | thread;
	struct key_value *value = map_get_pointer(&self->threads, key);

	if (value)
		return value;
	value = arena_alloc(&self->sheet->arena, sizeof(*value));
	*value = key_describe(KEY_THREAD, NULL, segment, &(struct sample_row){ .thread = thread },
			      &self->sheet->arena);
	map_put_pointer(&self->threads, key, value);
	return value;
}

/* `own` is the site of the row's function. */
static struct stack_texts longest_write_stack(struct longest *self, uint32_t path, uint32_t own)
{
	struct scan *scan = &self->intervals.scan;
	const struct paths *paths = scan->paths;
	struct buffer whole = { 0 }, callers = { 0 };
	VEC(const char *) names = { 0 };
	size_t first_caller = SIZE_MAX;

	for (; path >= STACK_ROOTS; path = paths->nodes.at[path].parent) {
		uint32_t site = paths->nodes.at[path].site;

		if (!scan_hides(scan, site))
			vec_push(&names, paths->sites.at[site].function);
		if (site == own)
			first_caller = MIN(first_caller, names.count);
	}
	if (names.count && stack_end_is_cut(path))
		vec_push(&names, "[truncated]");
	for (size_t i = names.count; i--;)
		buffer_printf(&whole, "%s%s", names.at[i], i ? ";" : "");
	for (size_t i = first_caller; i < names.count && i - first_caller <= CALLERS_SHOWN; i++)
		buffer_printf(&callers, "%s%s", callers.count ? " < " : "",
			      i - first_caller == CALLERS_SHOWN ? "..." : names.at[i]);

	struct stack_texts texts = { arena_strdup(&self->sheet->arena, buffer_text(&whole)),
				     arena_strdup(&self->sheet->arena, buffer_text(&callers)) };

	vec_free(&whole);
	vec_free(&callers);
	vec_free(&names);
	return texts;
}

static const struct stack_texts *longest_stack(struct longest *self, uint32_t path, uint32_t own)
{
	uint64_t key = (uint64_t)path << 32 | own;

	if (self->trims != self->intervals.trims)
		map_deinit(&self->stacks);
	self->trims = self->intervals.trims;

	struct stack_texts *texts = map_get_pointer(&self->stacks, key);

	if (!texts) {
		texts = arena_alloc(&self->sheet->arena, sizeof(*texts));
		*texts = longest_write_stack(self, path, own);
		map_put_pointer(&self->stacks, key, texts);
	}
	return texts;
}

static void longest_set_waker(struct longest *self, struct entry *entry,
			      const struct whole_interval *wait)
{
	const char *name = interval_scan_waker_name(&self->intervals, wait);
	const struct waker *waker = &wait->waker;

	if (!(entry->waker = map_get_pointer(&self->wakers, (uintptr_t)name))) {
		entry->waker = arena_strdup(&self->sheet->arena, name);
		map_put_pointer(&self->wakers, (uintptr_t)name, entry->waker);
	}
	if (!waker->known)
		return;
	entry->runnable = cell_count(sub_or_zero(wait->slice.time, waker->time));
	entry->waker_stack = longest_stack(self, waker->path, waker->site);
	if (waker_is_task(waker) && waker->thread)
		entry->waker_thread = longest_thread(self, waker->segment, waker->thread);
}

static void longest_keep_top(struct longest *self)
{
	vec_sort(&self->entries, entry_compare);
	if (self->entries.count < self->most_rows)
		return;
	self->entries.count = self->most_rows;
	self->cutoff = self->entries.at[self->most_rows - 1];
}

static void longest_add(struct longest *self, const struct whole_interval *interval)
{
	if (interval->is_untimed) {
		self->untimed++;
		return;
	}
	self->selected++;
	if (interval->duration < self->cutoff.duration)
		return;

	struct entry entry = { .id = interval_id(interval),
			       .start = interval->start,
			       .duration = interval->duration,
			       .kind = interval_kind(interval),
			       .site = interval->site,
			       .depth = interval->slice.depth,
			       .is_call = interval->is_call,
			       .is_complete = interval_is_timed(interval) };

	if (self->cutoff.thread && entry_compare(&entry, &self->cutoff) > 0)
		return;
	entry.thread = longest_thread(self, interval->segment, interval->slice.thread);
	entry.stack = longest_stack(self, interval->path, interval->site);
	if (self->has_wakers && !interval->is_call)
		longest_set_waker(self, &entry, interval);
	vec_push(&self->entries, entry);
	if (self->entries.count / 2 >= self->most_rows)
		longest_keep_top(self);
}

static struct cell cell_of_kept(const char *text)
{
	return (struct cell){ .text = text, .set = text != NULL };
}

static void longest_add_row(struct longest *self, const struct entry *entry)
{
	const struct site *site = interval_scan_site(&self->intervals, entry->site);
	struct sheet_row *row = sheet_add_row(self->sheet, entry->id, 0);
	struct cell *cells = row->cells;

	sheet_set_site(self->sheet, row, site);
	row->narrowing = entry->thread->narrowing;
	cells[LONGEST_LENGTH] = cells[LONGEST_DURATION] = cell_count(entry->duration);
	cells[LONGEST_LENGTH].at_least = !entry->is_complete;
	cells[LONGEST_INCOMPLETE] = cell_count(!entry->is_complete);
	cells[LONGEST_TIME] = cells[LONGEST_START] = cell_count(entry->start);
	cells[LONGEST_KIND] = cell_of_kept(entry->kind);
	cells[LONGEST_FUNCTION] = cell_of_kept(row->function ?: "[no stack]");
	if (entry->is_call && row->function) {
		AUTO_FREE char *name = call_name_of(row->function);

		cells[LONGEST_FUNCTION] = cell_text(self->sheet, name);
	}
	cells[LONGEST_DEPTH] = cell_count(entry->depth);
	cells[LONGEST_MODULE] = cell_of_kept(row->module ? site_module_name(row->module) : NULL);
	cells[LONGEST_THREAD] = cell_of_kept(entry->thread->text);
	cells[LONGEST_STACK] = cell_of_kept(entry->stack->whole);
	cells[LONGEST_CALLERS] = cell_of_kept(entry->stack->callers);
	cells[LONGEST_WAKER] = cell_of_kept(entry->waker);
	cells[LONGEST_RUNNABLE] = entry->runnable;
	if (entry->waker_thread)
		cells[LONGEST_WAKER_THREAD] = cell_of_kept(entry->waker_thread->text);
	if (entry->waker_stack)
		cells[LONGEST_WAKER_STACK] = cell_of_kept(entry->waker_stack->whole);
}

static void longest_add_notes(struct longest *self, const struct query *query, unsigned kinds)
{
	const struct profile *profile = query->profile;
	bool has_waits = query_events_of_type(profile, &event_type_off_cpu);
	struct sheet *sheet = self->sheet;

	if (self->selected > self->entries.count)
		sheet_note(sheet, "These are the longest %s of %s.",
			   text_count(self->entries.count).text, text_count(self->selected).text);
	interval_scan_note_idle(&self->intervals, sheet);
	if (self->untimed)
		sheet_note(sheet, "Left out: %s untimed call%s.", text_count(self->untimed).text,
			   self->untimed == 1 ? "" : "s");
	if (has_waits && kinds & INTERVALS_WAITS && !self->has_wakers)
		sheet_note(sheet, "%s", intervals_why_no_wakers(profile));
	sheet->empty =
		has_waits || query_events_of_type(profile, &event_type_calls)
			? "No wait or timed call is in this selection."
			: "This run has no waits or timed calls. Record with --off-cpu or --calls.";
}

static unsigned longest_kinds(const struct query *query)
{
	const struct event_type *type = query->filter->event ? query_event_type(query) : NULL;

	return (type == &event_type_calls ? 0 : INTERVALS_WAITS) |
	       (type == &event_type_off_cpu ? 0 : INTERVALS_CALLS);
}

struct sheet *longest_sheet(const struct query *query)
{
	size_t fitting = (query->profile->memory_limit ?: SIZE_MAX) / ROW_BYTES;
	struct longest self = { .sheet = sheet_create(columns, ARRAY_SIZE(columns)),
				.most_rows = MIN(query->most_rows ?: USUAL_ROWS, MAX(fitting, 1)),
				.has_wakers = !intervals_why_no_wakers(query->profile) };
	unsigned kinds = longest_kinds(query);

	interval_scan_init(&self.intervals, query, kinds | INTERVALS_WAKERS | INTERVALS_NO_IDLE);
	for (const struct whole_interval *one; (one = interval_scan_next(&self.intervals));)
		longest_add(&self, one);
	longest_keep_top(&self);

	/* A report must not lack rows that it was asked for. */
	bool too_large = query->extras.too_large && self.selected > self.entries.count &&
			 query->most_rows > self.most_rows;

	for (size_t i = 0; i < self.entries.count && !too_large; i++)
		longest_add_row(&self, &self.entries.at[i]);
	longest_add_notes(&self, query, kinds);
	sheet_hide_empty_columns(self.sheet);
	self.sheet->sorted_by = LONGEST_LENGTH;
	vec_free(&self.entries);
	map_deinit(&self.threads);
	map_deinit(&self.stacks);
	map_deinit(&self.wakers);
	if (interval_scan_finish(&self.intervals) && !too_large)
		return self.sheet;
	if (too_large)
		*query->extras.too_large = true;
	sheet_destroy(self.sheet);
	return NULL;
}
