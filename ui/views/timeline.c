// SPDX-License-Identifier: GPL-2.0-or-later
/* The Timeline view: its queries. It shows the shared window, so zooming narrows every view. */
#include "ui/views/timeline.h"

#include "ui/widgets/moment_pane.h"

static const char *shape(const void *state UNUSED, struct query *query UNUSED)
{
	return "timeline";
}

static bool prepare(void *state, const struct query *query)
{
	struct timeline_tab *tab = state;

	return tab->timeline || timeline_prepare(query, &tab->overviews);
}

static void enter(void *state, struct ui_state *ui)
{
	struct timeline_tab *tab = state;

	ui->is_marking = false;
	tab->trail.count = 0;
	if (!ui->visit.from)
		return;
	vec_push(&tab->trail, (struct way_back){ ui->visit, ui->filter.terms.count });
	tab->cursor = ui->visit.place;
	tab->has_time = tab->has_lane = true;
	tab->is_on_sum = false;
	ui->visit.from = NULL;
}

static bool build(struct timeline_tab *tab, const struct query *query, size_t columns)
{
	struct timeline *timeline = timeline_build(query, columns, &tab->overviews);

	if (!timeline)
		return false;
	timeline_destroy(tab->timeline);
	tab->timeline = timeline;
	tab->cells = mem_resize(tab->cells, columns, sizeof(*tab->cells));
	tab->resident = mem_resize(tab->resident, columns, sizeof(*tab->resident));
	tab->memory = memory_series_build(query, tab->resident, columns);
	tab->arranged_for = 0;
	return true;
}

static bool lane_matches(const struct lanes *lanes, const struct lane *lane,
			 const struct search *search)
{
	const struct timeline_thread *thread = lanes->members.at[lane->first];

	return search_matches(search, lane->narrowing.label ?: thread->name) ||
	       search_matches(search, thread->process_name);
}

static void arrange(struct timeline_tab *tab, const struct search *search)
{
	struct lanes *lanes = &tab->lanes;
	const struct timeline_thread *kept = timeline_find(tab->timeline, tab->cursor.serial);
	size_t count = 0;

	if (!tab->is_arranged)
		tab->by = lanes_choose(tab->timeline);

	uint64_t id = map_mix(map_mix(tab->by, search->text ? site_hash(search->text) : 0),
			      kept && !kept->active.to ? kept->serial : 0);

	if (id == tab->arranged_for)
		return;
	tab->arranged_for = id;
	lanes_arrange(lanes, tab->timeline, tab->by, tab->cursor.serial);
	vec_for_each(lane, &lanes->all)
		if (!search->text || lane_matches(lanes, lane, search))
			lanes->all.at[count++] = *lane;
	lanes->all.count = count;
}

/* The cursor follows its thread as lanes come and go. At first it is on the busiest. */
static void select_lane(struct timeline_tab *tab)
{
	const struct lanes *lanes = &tab->lanes;
	size_t chosen = MIN(tab->list.selected, sub_or_zero(lanes->all.count, 1));
	uint64_t best = 0;

	for (size_t i = 0; i < lanes->all.count; i++) {
		const struct lane *lane = &lanes->all.at[i];
		uint64_t fit = 0;

		if (!tab->has_lane && lane->kind == LANE_THREADS)
			fit = tab->by == LANES_BY_NAME
				      ? 1
				      : 1 + lanes->members.at[lane->first]->running;
		else if (tab->has_lane && lane_holds(lanes, lane, tab->cursor.serial))
			fit = 1 + 2U * (lane->level == tab->cursor.level) +
			      ((lane->kind == LANE_SUM) == tab->is_on_sum);
		if (fit > best) {
			best = fit;
			chosen = i;
		}
	}
	tab->list.count = lanes->all.count;
	if (chosen != tab->list.selected)
		list_jump(&tab->list, chosen);
}

/* What the cursor's cell shows, unless the cursor was sent to something in particular. */
static struct moment_search choose_search(const struct timeline_tab *tab)
{
	const struct place *cursor = &tab->cursor;
	size_t column = timeline_column(tab->timeline, cursor->time);
	const struct lane_cell *cell = &tab->cells[column];

	if (cursor->states)
		return (struct moment_search){ cursor->waiter ?: cursor->serial,
					       { cursor->time, cursor->time + 1 },
					       cursor->states,
					       cursor->level,
					       NULL };
	if (!timeline_lane(tab) || !cell->span)
		return (struct moment_search){ 0 };
	return (struct moment_search){ cell->thread->serial, timeline_bounds(tab->timeline, column),
				       1U << cell->span->state, timeline_lane(tab)->level,
				       tab->timeline->labels->all.at[cell->span->label].function };
}

static bool find_moment(struct timeline_tab *tab, const struct query *query)
{
	struct moment_search search = choose_search(tab);
	uint64_t id = map_mix(map_mix(tab->built_for, search.serial),
			      map_mix(search.window.from, search.states << 8 | search.level));
	struct moment moment = { 0 };

	if (id == tab->found_for)
		return true;
	if (search.states && !moment_find(&moment, query, &search)) {
		moment_deinit(&moment);
		return false;
	}
	moment_deinit(&tab->moment);
	tab->moment = moment;
	tab->found_for = id;
	return true;
}

static void place_cursor(struct timeline_tab *tab)
{
	struct window window = tab->timeline->window;

	if (tab->has_time && tab->cursor.time >= window.from && tab->cursor.time < window.to)
		return;
	tab->cursor.time = window.from + (window.to - window.from) / 2;
	tab->cursor.states = 0;
}

static bool update(void *state, struct ui_state *ui)
{
	struct timeline_tab *tab = state;
	struct query query = ui_state_query(ui);
	/* The last column is the scroll bar's. */
	size_t columns = (size_t)MAX(ui->width - timeline_title_width(ui->width) - 1, 1);
	uint64_t id = map_mix(ui_state_query_id(ui, &query), columns);

	if (id != tab->built_for && !build(tab, &query, columns))
		return false;
	tab->built_for = id;
	place_cursor(tab);
	arrange(tab, &ui->search);
	select_lane(tab);
	if (timeline_lane(tab))
		lane_paint(&tab->lanes, timeline_lane(tab), tab->timeline, tab->cells);
	if (!find_moment(tab, &query))
		return false;
	moment_pane_point(&tab->moment, ui);
	ui->cursor.picked = tab->has_time || tab->has_lane;
	return true;
}

static void deinit(void *state)
{
	struct timeline_tab *tab = state;

	timeline_destroy(tab->timeline);
	overviews_deinit(&tab->overviews);
	lanes_deinit(&tab->lanes);
	moment_deinit(&tab->moment);
	vec_free(&tab->trail);
	free(tab->resident);
	free(tab->cells);
}

const struct ui_view timeline_view = {
	.title = "Timeline",
	.short_title = "Time",
	.about =
		"Each row is a thread, and time runs to the right. A bar is running code, as high "
		"as its share of the column and coloured by its top function; a line is a wait. "
		"The pane has the stack at the cursor. Zooming or selecting moves the window of "
		"every view. Under a thread are its timed calls: ┃ starts one, and a bar stands for several.",
	.scope = SCOPE_TIMELINE,
	.state_size = sizeof(struct timeline_tab),
	.draw = timeline_draw,
	.act = timeline_act,
	.enter = enter,
	.update = update,
	.prepare = prepare,
	.shape = shape,
	.deinit = deinit,
};
