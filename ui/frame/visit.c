// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/visit.h"

#include "base/clock.h"
#include "query/intervals.h"
#include "ui/frame/view.h"

struct place visit_place(const struct moment *moment)
{
	uint64_t to =
		moment->waker.name ? MAX(moment->waker.time, moment->when.from) : moment->when.to;

	return (struct place){ moment->when.from + (to - moment->when.from) / 2, moment->serial,
			       moment->level,
			       1U << moment->state | (moment->waker.name ? 1U << WAIT_CPU : 0), 0 };
}

void visit_fit_window(struct ui_state *ui, struct window when, bool is_sample)
{
	uint64_t length = when.to - when.from;
	uint64_t margin = MAX(is_sample ? 2 * length : length / 4, 5 * USEC);

	time_window_select(&ui->time_window,
			   (struct window){ sub_or_zero(when.from, margin), when.to + margin });
	ui_state_time_changed(ui);
}

void visit_timeline(struct ui_state *ui, struct window when, struct place place)
{
	ui->visit = (struct visit){ ui->shown, place, ui->time_window };
	ui->wanted = &timeline_view;
	ui_state_search(ui, "");
	visit_fit_window(ui, when, false);
}

static bool filter_takes_serial(const struct query *query, uint64_t serial)
{
	vec_for_each(segment, &query->profile->segments)
		for (uint32_t id = 1; id < (*segment)->rows.threads.count; id++)
			if ((*segment)->rows.threads.at[id].serial == serial &&
			    filter_takes_thread(query->filter, *segment, id))
				return true;
	return false;
}

static bool has_waker(struct ui_state *ui, const struct query *query, const struct moment *wait)
{
	const char *why_none = intervals_why_no_wakers(query->profile);

	if (why_none)
		ui_state_say(ui, STYLE_PLAIN, "%s", why_none);
	else if (wait->found && wait->state == SPAN_CALL)
		ui_state_say(ui, STYLE_PLAIN,
			     "A call has no waker. Select one of the waits in it.");
	else if (!wait->found || wait->state == SPAN_RUNNING)
		ui_state_say(ui, STYLE_PLAIN, "Select a wait first.");
	else if (!wait->waker.name && wait->state == WAIT_CPU)
		ui_state_say(ui, STYLE_PLAIN, "It waited only for a CPU, so nothing woke it.");
	else if (!wait->waker.name)
		ui_state_say(ui, STYLE_PLAIN, "No wakeup was recorded for this wait.");
	else if (!wait->waker.is_task)
		ui_state_say(ui, STYLE_PLAIN, "The chain ends here: %.100s ended this wait.",
			     wait->waker.name);
	else if (!filter_takes_serial(query, wait->waker.serial))
		ui_state_say(ui, STYLE_PLAIN, "%.100s woke it, and the filters leave that out.",
			     wait->waker.thread);
	else
		return true;
	return false;
}

bool visit_find_waker(struct ui_state *ui, const struct moment *wait, struct place *place)
{
	struct query query = ui_state_query(ui);
	struct moment cause = { 0 };

	query.progress = NULL;
	if (!has_waker(ui, &query, wait))
		return false;
	moment_find_cause(&cause, &query, wait);
	if (cause.found) {
		cause.when.from = MAX(cause.when.from, wait->when.from);
		*place = visit_place(&cause);
		ui_state_say(ui, STYLE_PLAIN,
			     "%.100s woke it in %.200s, after this wait of its own.",
			     wait->waker.thread, wait->waker.name);
	} else {
		*place = (struct place){ sub_or_zero(wait->waker.time, 1), wait->waker.serial, 0,
					 MOMENT_WAITS, wait->serial };
		ui_state_say(ui, STYLE_PLAIN,
			     "%.100s woke it in %.200s. The chain ends here: that thread had no "
			     "long wait meanwhile.",
			     wait->waker.thread, wait->waker.name);
	}
	moment_deinit(&cause);
	return true;
}
