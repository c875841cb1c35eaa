// SPDX-License-Identifier: GPL-2.0-or-later
/* The Latency view: timed functions, the longest single calls and waits, and wakers. */
#include "query/views/latency.h"

#include "query/intervals.h"
#include "ui/frame/view.h"
#include "ui/frame/visit.h"
#include "ui/widgets/grid.h"
#include "ui/widgets/histogram.h"
#include "ui/widgets/moment_pane.h"

enum page {
	PAGE_FUNCTIONS,
	PAGE_CALLS,
	PAGE_WAITS,
	PAGE_WAKERS,
	PAGES
};

static const struct {
	const char *title, *report;
	const struct event_type *event;
} pages[PAGES] = {
	{ "Timed functions", "calls", &event_type_calls },
	{ "Longest calls", "longest", &event_type_calls },
	{ "Longest waits", "longest", &event_type_off_cpu },
	{ "Wakers", "wakers", &event_type_off_cpu },
};

struct latency {
	enum page page;
	unsigned available; /* a bit for each page that the profile has data for */
	struct area titles[PAGES];
	struct grid grids[PAGES];
	uint64_t built_for[PAGES], found_for;
	uint64_t sought; /* the timed function whose longest call to select, or 0 */
	struct call_table table;
	struct moment moment;
	bool has_large_pane;
};

static const char *shape(const void *state, struct query *query UNUSED)
{
	return pages[((const struct latency *)state)->page].report;
}

static const struct event_type *own_event(const void *state)
{
	return pages[((const struct latency *)state)->page].event;
}

static bool lists_intervals(const struct latency *latency)
{
	return latency->page == PAGE_CALLS || latency->page == PAGE_WAITS;
}

static void turn_page(struct latency *latency)
{
	do
		latency->page = (latency->page + 1) % PAGES;
	while (latency->available && !(latency->available >> latency->page & 1));
}

static struct sheet *build(struct latency *latency, const struct query *query)
{
	struct call_table table;

	if (latency->page != PAGE_FUNCTIONS)
		return latency->page == PAGE_WAKERS ? wakers_sheet(query) : longest_sheet(query);
	if (!call_table_build(&table, query)) {
		call_table_deinit(&table);
		return NULL;
	}
	call_table_deinit(&latency->table);
	latency->table = table;
	return call_table_sheet(&table, query);
}

static uint64_t number_in(const struct grid *grid, const char *key)
{
	return grid_row(grid)->cells[sheet_find_column(grid->sheet, key)].count;
}

static bool find_moment(struct latency *latency, const struct query *query)
{
	const struct grid *grid = &latency->grids[latency->page];
	const struct sheet_row *row = lists_intervals(latency) ? grid_row(grid) : NULL;
	uint64_t id = row ? map_mix(latency->built_for[latency->page], row->id) : 0;

	if (id == latency->found_for)
		return true;
	latency->found_for = 0;
	moment_deinit(&latency->moment);
	if (!row)
		return true;

	uint64_t start = number_in(grid, "start_ns");
	bool is_call = latency->page == PAGE_CALLS;
	struct moment_search search = {
		.serial = row->narrowing.serial,
		.window = { start, start + number_in(grid, "duration_ns") },
		.states = is_call ? 1U << SPAN_CALL : MOMENT_WAITS,
		.level = is_call ? (unsigned)number_in(grid, "depth") + 1 : 0,
	};

	if (!moment_find(&latency->moment, query, &search))
		return false;
	latency->found_for = id;
	return true;
}

static void seek(struct latency *latency)
{
	struct grid *grid = &latency->grids[latency->page];

	vec_for_each(line, &grid->lines) {
		const struct sheet_row *row = line->row;

		if (latency->sought && row->function &&
		    site_function_id(row->module, row->function) == latency->sought) {
			grid_select(grid, row->id);
			break;
		}
	}
	latency->sought = 0;
}

static bool update(void *state, struct ui_state *ui)
{
	struct latency *latency = state;
	struct query query = ui_state_query(ui);
	struct filter filter = *query.filter;
	bool has_wakers = !intervals_why_no_wakers(query.profile);

	latency->available = ui->has_calls << PAGE_FUNCTIONS | ui->has_calls << PAGE_CALLS |
			     ui->has_waits << PAGE_WAITS | has_wakers << PAGE_WAKERS;
	if (!latency->available)
		return true;
	if (!(latency->available >> latency->page & 1))
		turn_page(latency);

	struct grid *grid = &latency->grids[latency->page];
	uint64_t id = ui_state_query_id(ui, &query);

	filter.event = ui_state_find_event(ui, own_event(latency));
	query.filter = &filter;
	query.baseline = NULL;
	if (id != latency->built_for[latency->page]) {
		struct sheet *sheet = build(latency, &query);

		if (!sheet)
			return false;
		grid_set(grid, sheet, &ui->search);
		latency->built_for[latency->page] = id;
	}
	grid_search(grid, &ui->search);
	seek(latency);
	if (!find_moment(latency, &query))
		return false;
	grid_point(grid, ui);
	ui->has_waker = latency->moment.waker.is_task;
	return true;
}

static void draw_titles(struct latency *latency, struct pen pen)
{
	for (enum page page = 0; page < PAGES; page++) {
		int x = pen.x;

		if (latency->available >> page & 1)
			pen_printf(&pen, page == latency->page ? STYLE_KEY : STYLE_DIM, " %s %s ",
				   page == latency->page ? "►" : " ", pages[page].title);
		latency->titles[page] = (struct area){ pen.theme, x, pen.y, pen.x - x, 1 };
	}
}

static const struct timed_function *selected_function(const struct latency *latency)
{
	const struct sheet_row *row = grid_row(&latency->grids[PAGE_FUNCTIONS]);

	vec_for_each(function, &latency->table.functions)
		if (row && function->site.function_id == row->id)
			return function;
	return NULL;
}

static void draw(void *state, struct ui_state *ui, struct area area)
{
	struct latency *latency = state;
	struct grid *grid = &latency->grids[latency->page];

	if (!latency->available) {
		area_explain(
			area,
			ui->session->state == SESSION_LIVE
				? "Nothing is timed. Select a function in another view and press T to time its calls. Waits need --off-cpu."
				: "This run has no waits or timed calls. Record with --off-cpu or --calls FUNCTION.");
		return;
	}
	draw_titles(latency, area_pen(area_take_top(&area, 1), 0));
	if (lists_intervals(latency) && grid_row(grid))
		moment_pane_draw(&latency->moment, "",
				 moment_pane_take(&area, latency->has_large_pane),
				 latency->has_large_pane);
	if (latency->page == PAGE_FUNCTIONS && selected_function(latency)) {
		int wanted = 2 + (int)(MIN(grid->lines.count, 99) + 2 * grid->sheet->notes.count);

		histogram_draw(selected_function(latency),
			       area_take_bottom(&area, area.height - MIN(wanted, area.height / 2)));
	}
	grid_draw_notes(grid, &area);
	grid_draw(grid, ui, area);
}

static void activate(struct latency *latency, struct ui_state *ui)
{
	if (latency->page == PAGE_FUNCTIONS) {
		latency->sought = grid_row(&latency->grids[PAGE_FUNCTIONS])->id;
		latency->page = PAGE_CALLS;
	} else if (latency->page == PAGE_WAKERS) {
		ui_state_say(ui, STYLE_PLAIN, "Right opens a waker into its callers.");
	} else if (latency->moment.found) {
		visit_timeline(ui, latency->moment.when, visit_place(&latency->moment));
	}
}

static bool act_on_titles(struct latency *latency, const struct input *input)
{
	for (enum page page = 0; page < PAGES && input->action == ACTION_CLICK; page++) {
		if (area_holds(&latency->titles[page], input->press.x, input->press.y)) {
			latency->page = page;
			return true;
		}
	}
	return false;
}

static bool act(void *state, struct ui_state *ui, const struct input *input)
{
	struct latency *latency = state;
	struct place place;

	if (input->action == ACTION_MODE) {
		turn_page(latency);
	} else if (input->action == ACTION_STACK) {
		latency->has_large_pane = !latency->has_large_pane;
	} else if (input->action == ACTION_WAKER) {
		if (visit_find_waker(ui, &latency->moment, &place))
			visit_timeline(ui, latency->moment.when, place);
	} else if (!act_on_titles(latency, input)) {
		enum grid_outcome outcome = grid_act(&latency->grids[latency->page], ui, input);

		if (outcome == GRID_IGNORED)
			return false;
		if (outcome == GRID_ACTIVATED)
			activate(latency, ui);
	}
	ui->view_stale = true;
	return true;
}

static void deinit(void *state)
{
	struct latency *latency = state;

	for (enum page page = 0; page < PAGES; page++)
		grid_deinit(&latency->grids[page]);
	call_table_deinit(&latency->table);
	moment_deinit(&latency->moment);
}

const struct ui_view latency_view = {
	.title = "Latency",
	.short_title = "Lat.",
	.about = "Single calls and waits, which are measured and not sampled. The key m steps "
		 "through the timed functions with a histogram of each, the longest calls, the "
		 "longest waits, and the functions that ended the waits.",
	.scope = SCOPE_LATENCY,
	.state_size = sizeof(struct latency),
	.draw = draw,
	.act = act,
	.update = update,
	.shape = shape,
	.own_event = own_event,
	.deinit = deinit,
};
