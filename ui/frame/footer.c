// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/footer.h"

#include <stdio.h>

struct hint {
	struct short_text keys;
	const char *text, *short_text;
	unsigned spare;
};

struct hints {
	struct hint at[ACTIONS];
	size_t count;
	int gap;
};

/* The hint of a key that toggles says what it would switch to. */
static const char *hint_text(const struct binding *binding, const struct ui_state *ui)
{
	const struct time_window *time_window = &ui->time_window;

	switch (binding->action) {
	case ACTION_PAUSE:
		if (time_window->paused)
			return "resume";
		return ui_state_is_live(ui) || time_window->playing ? binding->hint : "play";
	case ACTION_UNITS:
		return ui->amounts ? "shares" : binding->hint;
	case ACTION_NOW:
		return ui_state_is_live(ui) && (time_window->to || time_window->paused)
			       ? binding->hint
			       : NULL;
	case ACTION_EVENT:
		return ui->has_other_events ? binding->hint : NULL;
	case ACTION_FRAMES:
		return ui->has_runtime ? binding->hint : NULL;
	case ACTION_LIBRARIES:
		if (ui->filter.fold_libraries)
			return "all code";
		return ui->has_runtime ? binding->hint : NULL;
	case ACTION_LOG:
		return ui->session->log.count ? binding->hint : NULL;
	case ACTION_NEXT:
		return ui->search.text || binding->scope != SCOPE_FLAME ? binding->hint : NULL;
	case ACTION_MARK:
		return ui->is_marking ? "end selection" : binding->hint;
	case ACTION_WAKER:
		return ui->has_waker ? binding->hint : NULL;
	case ACTION_TIME_CALLS:
		return ui->session->state == SESSION_LIVE ? binding->hint : NULL;
	case ACTION_SLOW_CALLS:
	case ACTION_COMPARE_CALLS:
		return ui->has_calls ? binding->hint : NULL;
	case ACTION_MEMORY:
		return ui->shows_memory ? "activity" : binding->hint;
	case ACTION_MEMORY_PEAK:
		return ui->shows_memory || ui->is_level ? binding->hint : NULL;
	case ACTION_SWAP:
		return ui->has_baseline || ui->against_fast || ui->old ? binding->hint : NULL;
	default:
		return binding->hint;
	}
}

/* Keys that the first views have shown already. */
static bool is_general(enum action action)
{
	return action == ACTION_SEARCH || action == ACTION_PAUSE || action == ACTION_EVENT ||
	       action == ACTION_ANNOTATE || action == ACTION_SAVE;
}

static void collect(struct hints *hints, enum scope scope, const struct ui_state *ui)
{
	for (const struct binding *binding = bindings; binding->action; binding++) {
		struct hint hint = { keys_name(binding->keys[0]), hint_text(binding, ui),
				     binding->short_hint, binding->spare };

		/* Away from the first view, a view's own keys matter more than these. */
		if (scope != SCOPE_FUNCTIONS &&
		    (binding->action == ACTION_SAVE || binding->action == ACTION_ANNOTATE))
			hint.spare = 2;
		if (scope == SCOPE_TIMELINE && binding->action == ACTION_NARROW)
			hint = (struct hint){ .text = "zoom" };
		else if (scope == SCOPE_TIMELINE && (binding->action == ACTION_SLOW_CALLS ||
						     binding->action == ACTION_COMPARE_CALLS))
			hint.spare += 4;
		else if (scope == SCOPE_LATENCY && binding->action == ACTION_LEFT)
			hint.text = NULL;
		else if (scope & (SCOPE_TIMELINE | SCOPE_LATENCY) && is_general(binding->action))
			hint.spare += 3;
		if (binding->hint_keys)
			snprintf(hint.keys.text, sizeof(hint.keys.text), "%s", binding->hint_keys);
		if (binding->scope & scope && hint.text)
			hints->at[hints->count++] = hint;
	}
}

static bool fits(const struct hints *hints, const struct pen *pen)
{
	int width = -hints->gap;

	for (size_t i = 0; i < hints->count; i++)
		width += draw_width(pen->theme, hints->at[i].keys.text) + 1 +
			 draw_width(pen->theme, hints->at[i].text) + hints->gap;
	return width <= pen_room(pen);
}

/* Drops the hint with the highest spare above `least`, the last among equals. Help and quit
 * stay. */
static bool drop(struct hints *hints, unsigned least)
{
	size_t worst = 0;

	if (hints->count <= 2)
		return false;
	for (size_t i = 1; i < hints->count - 2; i++)
		if (hints->at[i].spare >= hints->at[worst].spare)
			worst = i;
	if (hints->at[worst].spare < least)
		return false;
	hints->count--;
	memmove(hints->at + worst, hints->at + worst + 1,
		(hints->count - worst) * sizeof(*hints->at));
	return true;
}

static void fit(struct hints *hints, const struct pen *pen)
{
	while (!fits(hints, pen) && drop(hints, 3))
		;
	if (!fits(hints, pen))
		hints->gap = 2;
	while (!fits(hints, pen) && drop(hints, 2))
		;
	if (!fits(hints, pen))
		for (size_t i = 0; i < hints->count; i++)
			hints->at[i].text = hints->at[i].short_text ?: hints->at[i].text;
	while (!fits(hints, pen) && drop(hints, 0))
		;
}

static void draw_hint(struct pen *pen, const char *key, const char *hint, int gap)
{
	pen_text(pen, STYLE_KEY, key);
	pen_printf(pen, STYLE_PLAIN, " %s", hint);
	pen_skip(pen, gap);
}

void footer_draw_hint(struct pen *pen, const char *key, const char *hint)
{
	draw_hint(pen, key, hint, 3);
}

void footer_draw_keys(struct pen pen, enum scope scope, const struct ui_state *ui)
{
	struct hints hints = { .gap = 3 };

	collect(&hints, scope, ui);
	pen_skip(&pen, 1);
	fit(&hints, &pen);
	for (size_t i = 0; i < hints.count; i++)
		draw_hint(&pen, hints.at[i].keys.text, hints.at[i].text, hints.gap);
}

void footer_draw_search(struct pen pen, const struct typing *typing)
{
	struct pen text = pen_take(&pen, pen_room(&pen) - (pen_room(&pen) >= 60 ? 24 : 0));

	pen_text(&text, STYLE_KEY, " /");
	typing_draw(typing, &text);
	footer_draw_hint(&pen, "Enter", "keep");
	footer_draw_hint(&pen, "Esc", "clear");
}

void footer_draw_question(struct pen pen, const char *question)
{
	pen_printf(&pen, STYLE_BADGE, " %s ", question);
	pen_skip(&pen, 2);
	footer_draw_hint(&pen, "y", "yes");
	footer_draw_hint(&pen, "n", "no");
}

void footer_draw_progress(struct pen pen, const char *work, double done)
{
	pen_printf(&pen, STYLE_BOLD, " %s… %3.0f%% ", work, 100 * done);

	struct pen track = pen;

	pen_repeat(&track, 20, STYLE_DIM, "·");
	pen_bar(&pen, 20, STYLE_ACCENT, done);
	pen_skip(&pen, 3);
	footer_draw_hint(&pen, "Esc", "cancel");
}
