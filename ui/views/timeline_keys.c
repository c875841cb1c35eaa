// SPDX-License-Identifier: GPL-2.0-or-later
/* What keys and the mouse do in the Timeline view. */
#include "ui/frame/visit.h"
#include "ui/views/timeline.h"

/* Makes the cursor belong to what the selected lane has under it, so that it stays with that. */
static void hold_lane(struct timeline_tab *tab, struct ui_state *ui)
{
	const struct lane *lane = timeline_lane(tab);
	const struct lane_cell *cell =
		&tab->cells[timeline_column(tab->timeline, tab->cursor.time)];

	lane_paint(&tab->lanes, lane, tab->timeline, tab->cells);
	tab->cursor.serial = (cell->thread ?: tab->lanes.members.at[lane->first])->serial;
	tab->cursor.level = lane->level;
	tab->cursor.states = 0;
	tab->is_on_sum = lane->kind == LANE_SUM;
	tab->has_lane = ui->view_stale = true;
}

static void set_time(struct timeline_tab *tab, struct ui_state *ui, uint64_t time)
{
	struct time_window *time_window = &ui->time_window;

	/* A window that follows a live run would carry the cursor away. */
	if (ui_state_is_live(ui) && time_window->width && !time_window->to) {
		time_window_select(time_window, tab->timeline->window);
		ui_state_time_changed(ui);
	}
	tab->cursor.time = time;
	tab->has_time = true;
	hold_lane(tab, ui);
}

static uint64_t column_middle(const struct timeline *timeline, size_t column)
{
	struct window bounds = timeline_bounds(timeline, column);

	return bounds.from + (bounds.to - bounds.from) / 2;
}

/* At an edge the window moves on by a quarter. */
static void step(struct timeline_tab *tab, struct ui_state *ui, int direction)
{
	const struct timeline *timeline = tab->timeline;
	struct window extent = ui->time_window.extent;
	uint64_t time = column_middle(timeline, timeline_column(timeline, tab->cursor.time));

	if (direction < 0 ? time < extent.from + timeline->step
			  : time + timeline->step >= extent.to)
		return;
	time = direction < 0 ? time - timeline->step : time + timeline->step;
	set_time(tab, ui, time);
	if (time >= timeline->window.from && time < timeline->window.to)
		return;
	time_window_shift(&ui->time_window,
			  direction * (int64_t)(timeline->step * (timeline->columns / 4 + 1)));
	ui_state_time_changed(ui);
}

static void jump(struct timeline_tab *tab, struct ui_state *ui, int direction)
{
	const struct timeline *timeline = tab->timeline;
	size_t column = timeline_column(timeline, tab->cursor.time);
	size_t edge = direction < 0 ? 0 : timeline_column(timeline, timeline->window.to - 1);

	if (column == edge) {
		step(tab, ui, direction);
		return;
	}
	do
		column += (size_t)direction;
	while (column != edge && column < timeline->columns &&
	       !(tab->cells[column].span &&
		 lane_changes(timeline_lane(tab), tab->cells, column, timeline)));
	set_time(tab, ui, column_middle(timeline, column));
}

static void select_time(struct timeline_tab *tab, struct ui_state *ui, struct window window)
{
	ui->is_marking = false;
	set_time(tab, ui, window.from + (window.to - window.from) / 2);
	time_window_select(&ui->time_window, window);
	ui_state_time_changed(ui);
	ui_state_say(ui, STYLE_PLAIN,
		     "Every view now shows this time. Press 1 for its functions, or Esc to undo.");
}

static void mark(struct timeline_tab *tab, struct ui_state *ui)
{
	uint64_t half = tab->timeline->step / 2, time = tab->cursor.time;

	if (ui->is_marking) {
		select_time(tab, ui,
			    (struct window){ sub_or_zero(MIN(tab->mark, time), half),
					     MAX(tab->mark, time) + half });
		return;
	}
	set_time(tab, ui, time);
	tab->mark = time;
	ui->is_marking = true;
}

static void zoom(struct timeline_tab *tab, struct ui_state *ui, int direction)
{
	if (!tab->cursor.states)
		set_time(tab, ui, tab->cursor.time);
	time_window_zoom(&ui->time_window, direction, tab->cursor.time);
	ui_state_time_changed(ui);
}

static void leave_trail(struct timeline_tab *tab, const struct ui_state *ui)
{
	vec_push(&tab->trail, (struct way_back){ { &timeline_view, tab->cursor, ui->time_window },
						 ui->filter.terms.count });
}

/* A short task that runs is fitted whole; otherwise its sample, wait or call is. */
static void fit(struct timeline_tab *tab, struct ui_state *ui)
{
	const struct moment *moment = &tab->moment;
	const struct timeline_thread *thread = timeline_find(tab->timeline, moment->serial);
	struct window window = tab->timeline->window, when = moment->when;

	if (!moment->found || !thread) {
		ui_state_say(ui, STYLE_PLAIN, "Nothing was recorded at the cursor.");
		return;
	}
	leave_trail(tab, ui);
	tab->cursor = visit_place(moment);
	tab->has_time = tab->has_lane = true;
	if (moment->state == SPAN_RUNNING && thread->start && thread->end > thread->start &&
	    thread->end - thread->start < (window.to - window.from) / 2)
		when = (struct window){ thread->start, thread->end };
	visit_fit_window(ui, when, moment->state == SPAN_RUNNING && when.to == moment->when.to);
}

static void follow_waker(struct timeline_tab *tab, struct ui_state *ui)
{
	struct place place;

	if (!visit_find_waker(ui, &tab->moment, &place))
		return;
	leave_trail(tab, ui);
	tab->cursor = place;
	tab->has_time = tab->has_lane = ui->view_stale = true;
	tab->is_on_sum = false;
	if (place.time < tab->timeline->window.from || place.time >= tab->timeline->window.to) {
		time_window_centre(&ui->time_window, place.time);
		ui_state_time_changed(ui);
	}
}

static bool go_back(struct timeline_tab *tab, struct ui_state *ui)
{
	if (ui->is_marking) {
		ui->is_marking = false;
		return true;
	}
	if (!tab->trail.count || ui->search.text ||
	    tab->trail.at[tab->trail.count - 1].terms < ui->filter.terms.count)
		return false;

	const struct visit *visit = &tab->trail.at[--tab->trail.count].visit;

	tab->cursor = visit->place;
	ui->time_window.width = visit->time_window.width;
	ui->time_window.to = visit->time_window.to;
	ui_state_time_changed(ui);
	if (visit->from != &timeline_view)
		ui->wanted = visit->from;
	return true;
}

static void next_arrangement(struct timeline_tab *tab, struct ui_state *ui)
{
	static const char *const words[LANES_BY_COUNT] = {
		[LANES_BY_THREAD] = "Each thread has a row, under its process.",
		[LANES_BY_PROCESS] = "Each process has a row.",
		[LANES_BY_NAME] = "Threads of one name take turns in as few rows as they need.",
	};

	tab->by = (tab->by + 1) % LANES_BY_COUNT;
	tab->is_arranged = ui->view_stale = true;
	ui_state_say(ui, STYLE_PLAIN, "%s", words[tab->by]);
}

static size_t column_at(const struct timeline_tab *tab, int x)
{
	return MIN((size_t)MAX(x - tab->plot.x, 0), tab->timeline->columns - 1);
}

static void end_drag(struct timeline_tab *tab, struct ui_state *ui, int x)
{
	const struct timeline *timeline = tab->timeline;
	size_t from = column_at(tab, tab->drag_from.x), to = column_at(tab, x);

	if (from == to)
		return;
	if (tab->drag_from.y == tab->plot.y) {
		time_window_shift(&ui->time_window,
				  ((int64_t)from - (int64_t)to) * (int64_t)timeline->step);
		ui_state_time_changed(ui);
		return;
	}
	select_time(tab, ui,
		    (struct window){ timeline_bounds(timeline, MIN(from, to)).from,
				     timeline_bounds(timeline, MAX(from, to)).to });
}

/* On the columns. On the titles, the mouse acts as in any list. */
static bool act_on_mouse(struct timeline_tab *tab, struct ui_state *ui, const struct input *input)
{
	const struct press *press = &input->press;
	bool was_dragging = tab->dragging;

	tab->dragging = false;
	if (input->action == ACTION_RELEASE && was_dragging)
		end_drag(tab, ui, press->x);
	if (input->action == ACTION_RELEASE || !area_holds(&tab->plot, press->x, press->y))
		return input->action == ACTION_RELEASE;
	list_move(&tab->list, &(struct input){ ACTION_CLICK, *press });
	/* So that zooming far in stays on one spot. */
	if (column_at(tab, press->x) != timeline_column(tab->timeline, tab->cursor.time))
		tab->cursor.time = column_middle(tab->timeline, column_at(tab, press->x));
	set_time(tab, ui, tab->cursor.time);
	if (input->action != ACTION_CLICK)
		zoom(tab, ui, input->action == ACTION_WHEEL_UP ? -1 : 1);
	tab->dragging = input->action == ACTION_CLICK;
	tab->drag_from = *press;
	return true;
}

static bool act_on_rows(struct timeline_tab *tab, struct ui_state *ui, const struct input *input)
{
	if (input->press.key >= PRESS_BUTTON && act_on_mouse(tab, ui, input))
		return true;
	if (input->action == ACTION_ENTER && ui->is_marking)
		mark(tab, ui);
	else if (list_activates(&tab->list, input))
		ui_state_narrow_to_row(ui, &timeline_lane(tab)->narrowing);
	else if (list_move(&tab->list, input))
		hold_lane(tab, ui);
	else
		return false;
	return true;
}

bool timeline_act(void *state, struct ui_state *ui, const struct input *input)
{
	struct timeline_tab *tab = state;

	if (input->action == ACTION_BACK)
		return go_back(tab, ui);
	if (!timeline_lane(tab))
		return false;
	switch (input->action) {
	case ACTION_LEFT:
	case ACTION_RIGHT:
		step(tab, ui, input->action == ACTION_LEFT ? -1 : 1);
		break;
	case ACTION_PREVIOUS_SPAN:
	case ACTION_NEXT_SPAN:
		jump(tab, ui, input->action == ACTION_PREVIOUS_SPAN ? -1 : 1);
		break;
	case ACTION_NARROW:
	case ACTION_WIDEN:
		if (ui_state_is_live(ui) && !ui->time_window.to && !tab->has_time)
			return false;
		zoom(tab, ui, input->action == ACTION_NARROW ? -1 : 1);
		break;
	case ACTION_NOW:
		tab->has_time = false;
		return false;
	case ACTION_MARK:
		mark(tab, ui);
		break;
	case ACTION_FIT:
		fit(tab, ui);
		break;
	case ACTION_WAKER:
		follow_waker(tab, ui);
		break;
	case ACTION_MODE:
		next_arrangement(tab, ui);
		break;
	case ACTION_STACK:
		tab->has_large_pane = !tab->has_large_pane;
		break;
	default:
		return act_on_rows(tab, ui, input);
	}
	return true;
}
