// SPDX-License-Identifier: GPL-2.0-or-later
/* The timeline as a table: `report --view timeline`. */
#include "query/sheet.h"
#include "query/timeline/timeline.h"

enum column {
	THREAD,
	START,
	START_SHOWN,
	DURATION,
	STATE,
	FUNCTION,
	MODULE,
	PID,
	TID,
	SAMPLES,
	COLUMNS
};

static const struct sheet_column columns[COLUMNS] = {
	{ "thread", "Thread", CELL_TEXT, 0, 0 },
	{ "start_ns", "", CELL_COUNT, COLUMN_DATA, 0 },
	{ "start", "Start", CELL_MOMENT, COLUMN_HUMAN, 0 },
	{ "duration_ns", "Duration", CELL_DURATION, 0, 0 },
	{ "state", "State", CELL_TEXT, 0, 0 },
	{ "function", "Function", CELL_TEXT, COLUMN_NAME, 0 },
	{ "module", "Module", CELL_TEXT, 0, 1 },
	{ "pid", "Pid", CELL_ID, COLUMN_DATA, 0 },
	{ "tid", "Tid", CELL_ID, COLUMN_DATA, 0 },
	{ "samples", "Samples", CELL_COUNT, COLUMN_DATA, 0 },
};

#define ROW_BYTES \
	(sizeof(struct sheet_row) + COLUMNS * sizeof(struct cell) + 2 * sizeof(struct span))

struct thread_spans {
	uint64_t serial;
	uint32_t pid, tid;
	const char *name;
	VEC(struct span) spans;
};

struct listing {
	struct sheet *sheet;
	struct span_reader reader;
	struct span_labels labels;
	struct window window;
	struct map places; /* by serial: a place in `threads`, plus 1 */
	VEC(struct thread_spans) threads;
	VEC(uint32_t) row_places; /* the same, by the segment's thread */
	size_t rows;
};

static struct thread_spans *thread_of(struct listing *listing, const struct sample_row *sample)
{
	const struct segment *segment = listing->reader.scan.segment;
	const struct thread_row *row = &segment->rows.threads.at[sample->thread];
	uint32_t *place = &listing->row_places.at[sample->thread];

	if (*place)
		return &listing->threads.at[*place - 1];
	*place = (uint32_t)map_get(&listing->places, row->serial);
	if (!*place) {
		vec_push(&listing->threads,
			 (struct thread_spans){ .serial = row->serial,
						.pid = segment->rows.processes.at[row->process].pid,
						.tid = row->tid });
		*place = (uint32_t)listing->threads.count;
		map_put(&listing->places, row->serial, *place);
	}
	listing->threads.at[*place - 1].name =
		span_task_title(&listing->sheet->arena, segment_text(segment, row->name), row->tid);
	return &listing->threads.at[*place - 1];
}

/* Neighbouring samples of one function are one row, and so are the slices of one wait. */
static bool continues(const struct span *last, const struct span *span)
{
	return last->to == span->from && last->state == span->state && last->label == span->label &&
	       (span->state == SPAN_RUNNING || !span->count);
}

static void take_span(void *context, const struct span *whole, const struct sample_row *sample,
		      unsigned level)
{
	struct listing *listing = context;
	struct span span = *whole;

	if (level || !span_overlap(whole, listing->window))
		return;
	span.from = MAX(span.from, listing->window.from);
	span.to = MIN(span.to, listing->window.to);
	span.count = span.state == SPAN_RUNNING && span.to < whole->to ? 0 : span.count;

	struct thread_spans *thread = thread_of(listing, sample);
	struct span *last = thread->spans.count ? &thread->spans.at[thread->spans.count - 1] : NULL;

	if (last && continues(last, &span)) {
		last->to = span.to;
		last->count += span.count;
	} else {
		vec_push(&thread->spans, span);
		listing->rows++;
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_spans *a = left, *b = right;

	return COMPARE(a->spans.at->from, b->spans.at->from) ?: COMPARE(a->serial, b->serial);
}

static struct cell shared_text(const char *text)
{
	return (struct cell){ .text = text, .set = true };
}

static void add_rows(struct listing *listing)
{
	struct sheet *sheet = listing->sheet;

	vec_for_each(label, &listing->labels.all)
		*label = (struct span_label){
			sheet_printf(sheet, "%s", label->function),
			sheet_printf(sheet, "%s", site_module_name(label->module)),
		};
	vec_sort(&listing->threads, compare_threads);
	vec_for_each(thread, &listing->threads) {
		vec_for_each(span, &thread->spans) {
			struct sheet_row *row = sheet_add_row(sheet, sheet->rows.count + 1, 0);
			const struct span_label *label = &listing->labels.all.at[span->label];

			row->cells[THREAD] = shared_text(thread->name);
			row->cells[START] = row->cells[START_SHOWN] = cell_count(span->from);
			row->cells[DURATION] = cell_count(span->to - span->from);
			row->cells[STATE] = shared_text(span_state_name(span->state));
			row->cells[FUNCTION] = shared_text(label->function);
			row->cells[MODULE] = shared_text(label->module);
			row->cells[PID] = cell_count(thread->pid);
			row->cells[TID] = cell_count(thread->tid);
			row->cells[SAMPLES] =
				cell_count(span->state == SPAN_RUNNING ? span->count : 0);
		}
	}
}

/* False if the rows do not fit in memory. */
static bool read_spans(struct listing *listing, const struct profile *profile)
{
	for (size_t i = 0; i < profile->segments.count; i++) {
		if (!span_reader_enter(&listing->reader, i))
			continue;
		listing->row_places.count = 0;
		vec_extend(&listing->row_places, profile->segments.at[i]->rows.threads.count);
		span_reader_read(&listing->reader, take_span, listing);
		if (profile->memory_limit && listing->rows > profile->memory_limit / ROW_BYTES)
			return false;
	}
	return true;
}

struct sheet *timeline_sheet(const struct query *query)
{
	struct listing listing = { .sheet = sheet_create(columns, COLUMNS),
				   .window = query_window(query) };

	span_reader_init(&listing.reader, query, &listing.labels);

	const char *caveat = timeline_caveat(&listing.reader.events);
	bool fits = read_spans(&listing, query->profile);
	bool finished = span_reader_finish(&listing.reader) && fits;

	listing.sheet->empty = "No thread ran or waited in the selection.";
	if (caveat)
		sheet_note(listing.sheet, "%s", caveat);
	if (finished)
		add_rows(&listing);
	else
		sheet_destroy(listing.sheet);
	if (!fits && query->extras.too_large)
		*query->extras.too_large = true;
	vec_for_each(thread, &listing.threads)
		vec_free(&thread->spans);
	vec_free(&listing.threads);
	vec_free(&listing.row_places);
	map_deinit(&listing.places);
	span_labels_deinit(&listing.labels);
	return finished ? listing.sheet : NULL;
}
