// SPDX-License-Identifier: GPL-2.0-or-later
/* What a key does when the view has no use for it. */
#include "base/clock.h"
#include "ui/frame/calls.h"
#include "ui/frame/peak.h"
#include "ui/frame/screen.h"

static void pause_or_play(struct ui_state *ui)
{
	struct time_window *time_window = &ui->time_window;

	if (time_window->playing)
		time_window->playing = false;
	else if (ui_state_is_live(ui) || time_window->paused)
		time_window->paused = !time_window->paused;
	else
		time_window_play(time_window, clock_now());
}

static void find_peak(struct screen *screen, void (*select)(struct ui_state *ui))
{
	screen_work(screen, "Searching");
	select(&screen->ui);
	screen_work(screen, NULL);
}

static bool act_on_time(struct screen *screen, enum action action)
{
	struct ui_state *ui = &screen->ui;
	struct time_window *time_window = &ui->time_window;

	switch (action) {
	case ACTION_PAUSE:
		pause_or_play(ui);
		break;
	case ACTION_EARLIER:
	case ACTION_LATER:
		time_window_move(time_window, action == ACTION_LATER ? 1 : -1);
		break;
	case ACTION_NARROW:
	case ACTION_WIDEN:
		time_window_resize(time_window, action == ACTION_WIDEN ? 1 : -1);
		break;
	case ACTION_WHOLE:
		time_window_switch_whole(time_window);
		break;
	case ACTION_NOW:
		time_window_now(time_window);
		break;
	case ACTION_PEAK:
		find_peak(screen, peak_select);
		break;
	case ACTION_MEMORY_PEAK:
		find_peak(screen, peak_select_memory);
		break;
	default:
		return false;
	}
	ui_state_time_changed(ui);
	return true;
}

static void switch_baseline(struct ui_state *ui)
{
	ui_state_set_baseline(ui, !ui->has_baseline);
	if (ui->has_baseline)
		ui_state_say(
			ui, STYLE_PLAIN,
			"This window is the baseline. Move with [ and ] to compare another; b ends it.");
}

/* An event's place in the cycle. Waits come last, so that one key leads from them to CPU time. */
static uint32_t event_rank(const struct profile *profile, uint32_t event)
{
	const struct event_type *type = event_type_of(query_event_row(profile, event).flags);

	if (event == EVENT_WALL)
		return event;
	return event + EVENTS_MAX * (type == &event_type_off_cpu ? 2 : !type->on_cpu);
}

static void next_event(struct ui_state *ui)
{
	struct query query = ui_state_query(ui);
	const struct profile *profile = query.profile;
	uint64_t events = query_sampled_events(profile) | (uint64_t)query_has_wall(profile)
								  << EVENT_WALL;
	uint32_t current = event_rank(profile, query_event(&query)), nearest = UINT32_MAX;

	for (uint32_t event = 0; event < EVENTS_MAX; event++) {
		/* It wraps around, so lower ranks are the furthest. */
		uint32_t distance = event_rank(profile, event) - current - 1;

		if (events >> event & 1 && distance < nearest) {
			nearest = distance;
			ui->filter.event = event + 1;
			ui->stale = true;
		}
	}
	if (nearest == UINT32_MAX)
		ui_state_say(ui, STYLE_PLAIN,
			     "No other event has samples. Add one with -e or --off-cpu.");
}

static void next_frames(struct ui_state *ui)
{
	static const struct {
		enum frames next;
		const char *meaning;
	} kinds[] = {
		[FRAMES_DEFAULT] = { FRAMES_RUNTIME, "" },
		[FRAMES_MIXED] = { FRAMES_RUNTIME,
				   "Mixed frames: the language's functions, and the native code that they call." },
		[FRAMES_RUNTIME] = { FRAMES_NATIVE,
				     "Runtime frames: the language's functions alone." },
		[FRAMES_NATIVE] = { FRAMES_ALL,
				    "Native frames: machine code alone, with the interpreter's or the VM's." },
		[FRAMES_ALL] = { FRAMES_MIXED,
				 "All frames: the language's functions, and all native code." },
	};

	if (!ui->has_runtime && !ui->frames) {
		ui_state_say(ui, STYLE_PLAIN,
			     "All frames here are native: none is of Python, Java or Node.js.");
		return;
	}
	ui->filter.frames = ui->frames = kinds[ui->filter.frames].next;
	ui->stale = true;
	ui_state_say(ui, STYLE_PLAIN, "%s", kinds[ui->frames].meaning);
}

static bool has_cursor(struct ui_state *ui, const char *name)
{
	if (!name)
		ui_state_say(ui, STYLE_PLAIN, "Select a function first.");
	return name;
}

static void narrow_to_cursor(struct ui_state *ui, enum filter_kind kind)
{
	const char *name = kind == FILTER_HIDE_MODULE ? ui->cursor.module : ui->cursor.function;

	if (has_cursor(ui, name))
		ui_state_narrow(ui, &(struct narrowing){ .kind = kind, .value = name });
}

static bool act_on_selection(struct ui_state *ui, enum action action)
{
	switch (action) {
	case ACTION_FOCUS:
		narrow_to_cursor(ui, FILTER_FUNCTION);
		break;
	case ACTION_HIDE:
		narrow_to_cursor(ui, FILTER_HIDE);
		break;
	case ACTION_HIDE_MODULE:
		narrow_to_cursor(ui, FILTER_HIDE_MODULE);
		break;
	case ACTION_EVENT:
		next_event(ui);
		break;
	case ACTION_FRAMES:
		next_frames(ui);
		break;
	case ACTION_LIBRARIES:
		ui->filter.fold_libraries = !ui->filter.fold_libraries;
		ui->stale = true;
		break;
	case ACTION_BASELINE:
		switch_baseline(ui);
		break;
	case ACTION_MEMORY:
		ui->shows_memory = !ui->shows_memory;
		ui->stale = true;
		break;
	case ACTION_TIME_CALLS:
		calls_switch_timing(ui);
		break;
	case ACTION_SLOW_CALLS:
	case ACTION_COMPARE_CALLS:
		calls_select_slow(ui, action == ACTION_COMPARE_CALLS);
		break;
	case ACTION_UNITS:
		ui->amounts = !ui->amounts;
		break;
	default:
		return false;
	}
	return true;
}

static bool act_on_views(struct screen *screen, const struct input *input)
{
	switch (input->action) {
	case ACTION_VIEW:
		screen_show_tab(screen, (size_t)(input->press.key - '0') + VIEW_TABS - 1);
		break;
	case ACTION_NEXT_VIEW:
		screen_show_tab(screen, screen->tab + 1);
		break;
	case ACTION_PREVIOUS_VIEW:
		screen_show_tab(screen, screen->tab + VIEW_TABS - 1);
		break;
	case ACTION_ANNOTATE:
		if (has_cursor(&screen->ui, screen->ui.cursor.function))
			screen_cover(screen, &annotation_view);
		break;
	case ACTION_LOG:
		screen_cover(screen, &log_view);
		break;
	case ACTION_HELP:
		screen_cover(screen, &help_view);
		break;
	case ACTION_BACK:
		if (!screen_uncover(screen) && !ui_state_back(&screen->ui))
			screen->ui.stale |= screen->cancelled;
		break;
	default:
		return false;
	}
	return true;
}

static void quit(struct screen *screen)
{
	if (screen->ui.session->command_running)
		screen->asking = ASKING_QUIT;
	else
		screen->done = true;
}

static void act_on_program(struct screen *screen, enum action action)
{
	switch (action) {
	case ACTION_SEARCH:
		typing_set(&screen->search, "");
		screen->asking = ASKING_SEARCH;
		break;
	case ACTION_EXPORT:
		export_open(&screen->export, &screen->ui, screen_shown(screen)->view,
			    screen_shown(screen)->state);
		screen->asking = ASKING_EXPORT;
		break;
	case ACTION_SAVE:
		saving_begin(&screen->saving, &screen->ui);
		break;
	case ACTION_REDRAW:
		terminal_forget(screen->terminal);
		screen->ui.stale |= screen->cancelled;
		break;
	case ACTION_QUIT:
		quit(screen);
		break;
	default:
		break;
	}
}

/* The rows follow each letter. Moving keys keep the text, and then do their own work. */
static bool answer_search(struct screen *screen, struct press press)
{
	bool leaves = press.key == PRESS_ESCAPE || press.key == PRESS_CONTROL('c') ||
		      (press.key == PRESS_BACKSPACE && !*screen->search.text);

	if (leaves)
		typing_set(&screen->search, "");
	if (leaves || !typing_edit(&screen->search, press.key))
		screen->asking = ASKING_NOTHING;
	ui_state_search(&screen->ui, screen->search.text);
	return leaves || screen->asking || press.key == PRESS_ENTER;
}

static void answer_export(struct screen *screen, struct press press)
{
	screen_work(screen, "Exporting");
	if (!export_press(&screen->export, &screen->ui, press.key, &screen->written))
		screen->asking = ASKING_NOTHING;
	screen_work(screen, NULL);
}

/* Whether a question took the key. */
static bool answer(struct screen *screen, struct press press)
{
	switch (screen->asking) {
	case ASKING_SEARCH:
		return answer_search(screen, press);
	case ASKING_EXPORT:
		answer_export(screen, press);
		return true;
	case ASKING_QUIT:
		screen->asking = ASKING_NOTHING;
		screen->done = press.key == 'y' || press.key == 'Y' || press.key == 'q' ||
			       press.key == PRESS_ENTER || press.key == PRESS_CONTROL('c');
		return true;
	default:
		return false;
	}
}

/* An Esc that comes before a change of selection has shown any progress is one more step back. */
static bool cancel_work(struct screen *screen, enum action action)
{
	if (action == ACTION_BACK && screen->saving.writer && !screen->asking) {
		saving_cancel(&screen->saving);
		return true;
	}
	if (action != ACTION_BACK || screen->asking || !screen->interrupted || screen->routine ||
	    (screen->ui.stale && !screen->work_shown))
		return false;
	screen->ui.stale = screen->ui.view_stale = screen->interrupted = false;
	screen->cancelled = true;
	return true;
}

static void dispatch(struct screen *screen, struct input input)
{
	struct ui_state *ui = &screen->ui;
	struct shown *shown = screen_shown(screen);

	if (header_act(&screen->header, ui, &input))
		return;
	if (!screen->cancelled && shown->view->act(shown->state, ui, &input))
		return;
	if (!act_on_views(screen, &input) && !act_on_selection(ui, input.action) &&
	    !act_on_time(screen, input.action))
		act_on_program(screen, input.action);
}

void screen_press(struct screen *screen, struct press press)
{
	struct ui_state *ui = &screen->ui;
	struct input input = keys_translate(press, screen_shown(screen)->view->scope);

	if (press.key == PRESS_HANGUP)
		screen->done = true;
	/* The timeline's query depends on the width. */
	if (press.key == PRESS_RESIZE && !screen->cancelled)
		ui->view_stale = true;
	if (input.action == ACTION_SUSPEND)
		terminal_suspend(screen->terminal);
	if (press.key == PRESS_HANGUP || press.key == PRESS_RESIZE ||
	    input.action == ACTION_SUSPEND || (screen->asking && press.key == PRESS_BUTTON_UP))
		return;
	if (press.key != PRESS_BUTTON_UP)
		*ui->message = '\0';
	if (cancel_work(screen, input.action))
		return;

	/* A refresh that a key interrupted is put aside, to see whether the key asks for more. */
	bool was_routine = screen->routine;

	ui->stale &= !was_routine;
	screen->routine = false;
	if (!answer(screen, press))
		dispatch(screen, input);
	for (size_t tab = 0; tab < VIEW_TABS; tab++)
		if (view_tabs[tab] == ui->wanted)
			screen_show_tab(screen, tab);
	ui->wanted = NULL;
	if (was_routine)
		screen_refresh(screen);
}
