// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/header.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "ui/frame/breadcrumb.h"

enum {
	WIDE = 120, /* columns in which the facts need one line */
	LOW = 12,   /* rows below which only the first line and the tabs stay */
	MIN_STRIP_WIDTH = 16,
	MIN_TARGET_WIDTH = 12,
	MORE_WARNINGS_WIDTH = 14,
};

/* A phrase of a line. On a line that is too short, the one with the highest `spare` goes first.
 */
struct fact {
	enum style style;
	unsigned spare;
	char text[192];
};

struct facts {
	struct fact at[SUMMARY_WARNINGS_MAX + 8];
	size_t count;
};

bool header_update(struct header *header, struct ui_state *ui)
{
	struct query query = ui_state_query(ui);
	uint64_t id = ui_state_query_id(ui, &query);
	struct summary summary;

	if (id != header->built_for) {
		if (!summary_build(&summary, &query))
			return false;
		header->summary = summary;
		header->has_summary = true;
		header->built_for = id;
	}
	ui->advice = header->summary.advice;
	return strip_update(&header->strip, ui);
}

static PRINTF(4, 5) void add(struct facts *facts, enum style style, unsigned spare,
			     const char *format, ...)
{
	struct fact *fact = &facts->at[facts->count];
	va_list arguments;

	*fact = (struct fact){ .style = style, .spare = spare };
	va_start(arguments, format);
	vsnprintf(fact->text, sizeof(fact->text), format, arguments);
	va_end(arguments);
	facts->count += *fact->text != '\0';
}

static int facts_width(const struct facts *facts, const struct theme *theme, int gap)
{
	int width = 0;

	for (size_t i = 0; i < facts->count; i++)
		width += draw_width(theme, facts->at[i].text) + (i ? gap : 0);
	return width;
}

/* Drops facts until they fit, and returns the gap to leave between them. */
static int facts_fit(struct facts *facts, const struct theme *theme, int room)
{
	if (facts_width(facts, theme, 3) <= room)
		return 3;
	while (facts->count > 1 && facts_width(facts, theme, 2) > room) {
		size_t worst = 0;

		for (size_t i = 0; i < facts->count; i++)
			if (facts->at[i].spare >= facts->at[worst].spare)
				worst = i;
		facts->count--;
		memmove(facts->at + worst, facts->at + worst + 1,
			(facts->count - worst) * sizeof(*facts->at));
	}
	return 2;
}

static void facts_draw(struct facts *facts, struct pen pen)
{
	int gap = facts_fit(facts, pen.theme, pen_room(&pen));

	for (size_t i = 0; i < facts->count; i++) {
		pen_text(&pen, facts->at[i].style, facts->at[i].text);
		pen_skip(&pen, gap);
	}
}

static void add_state(struct facts *facts, const struct ui_state *ui)
{
	const struct session *session = ui->session;
	struct short_text clock = time_window_clock(ui->time_window.extent.to, 0);

	if (ui->time_window.paused)
		add(facts, STYLE_BADGE, 0, " ‖ paused %s ", clock.text);
	else if (ui->time_window.playing)
		add(facts, STYLE_GOOD, 0, "▶ playing %s",
		    time_window_clock(ui->time_window.to, 0).text);
	else if (ui_state_is_live(ui))
		add(facts, STYLE_GOOD, 0, "● live %s", clock.text);
	else if (session->state == SESSION_LOADING && session->progress >= 0)
		add(facts, STYLE_WARNING, 0, "loading %.0f%%", 100 * session->progress);
	else if (session->state == SESSION_LOADING)
		add(facts, STYLE_WARNING, 0, "loading %s", clock.text);
	else if (session->is_replay)
		add(facts, STYLE_BOLD, 0, "■ replay %s", clock.text);
	else if (session->state == SESSION_FINISHING)
		add(facts, STYLE_WARNING, 0, "finishing %s", clock.text);
	else if (session->command_status && !session->command_running)
		add(facts, STYLE_WARNING, 0, "■ ended %s, status %d", clock.text,
		    session->command_status);
	else
		add(facts, STYLE_BOLD, 0, "■ ended %s", clock.text);
}

static void add_quality(struct facts *facts, const struct summary *summary)
{
	/* Rounded down, so that 100% means all. */
	if (summary->complete_percent >= 0)
		add(facts, summary->complete_percent < 90 ? STYLE_WARNING : STYLE_PLAIN, 1,
		    "stacks %.1f%% complete", floor(summary->complete_percent * 10 + 1e-9) / 10);
	add(facts, summary->lost ? STYLE_WARNING : STYLE_PLAIN, 1, "lost %s",
	    text_count(summary->lost).text);
}

static void add_times(struct facts *facts, const struct summary *summary)
{
	struct summary figures = *summary;

	/* That gets a badge of its own. */
	figures.mostly_blocked = false;

	AUTO_FREE char *times = summary_times(&figures);

	add(facts, STYLE_PLAIN, 2, "%s", times);
}

static void draw_first_line(const struct header *header, const struct ui_state *ui, struct pen pen,
			    bool with_quality)
{
	const struct summary *summary = &header->summary;
	struct facts facts = { 0 };

	add(&facts, header->has_summary && !summary->type->on_cpu ? STYLE_WARNING : STYLE_PLAIN, 2,
	    "%.40s%s%s", summary->event_name, *summary->rate ? " " : "", summary->rate);
	add(&facts, STYLE_PLAIN, 3, "%s", summary->backend);
	add_state(&facts, ui);
	if (with_quality && header->has_summary)
		add_quality(&facts, summary);
	if (header->has_summary && summary->cost_percent >= 0)
		add(&facts, STYLE_PLAIN, 4, "cost %.1f%%", summary->cost_percent);
	pen_text(&pen, STYLE_KEY, " sampletop  ");

	int left = pen_room(&pen) - facts_width(&facts, pen.theme, 2) - 2;
	int width = MIN(draw_width(pen.theme, summary->target), MAX(left, MIN_TARGET_WIDTH));

	pen_left(&pen, width, STYLE_BOLD, summary->target);
	pen_skip(&pen, pen_room(&pen) - 3 >= facts_width(&facts, pen.theme, 3) ? 3 : 2);
	facts_draw(&facts, pen);
}

static void draw_quality_line(const struct header *header, struct pen pen)
{
	struct facts facts = { 0 };

	if (!header->has_summary)
		return;
	add_quality(&facts, &header->summary);
	add_times(&facts, &header->summary);
	pen_skip(&pen, 1);
	facts_draw(&facts, pen);
}

static void add_warnings(struct facts *facts, const struct ui_state *ui,
			 const struct summary *summary)
{
	unsigned spare = 0;

	if (summary->mostly_blocked && summary->type->on_cpu)
		add(facts, STYLE_BADGE, spare++, " mostly blocked: %s ",
		    ui->has_waits ? "press e" : "use --off-cpu");
	for (size_t i = 0; i < summary->warning_count; i++, spare += 3)
		add(facts, STYLE_BADGE, spare, " ! %s ", summary->warnings[i]);
}

static void draw_strip_line(struct header *header, const struct ui_state *ui, struct pen pen,
			    bool with_times)
{
	const struct time_window *time_window = &ui->time_window;
	struct facts facts = { 0 };

	if (time_window->width)
		add(&facts, STYLE_BOLD, 0, "%s", time_window_label(time_window).text);
	else
		add(&facts, STYLE_BOLD, 0, "%s, %s", time_window_label(time_window).text,
		    text_duration(header->summary.elapsed).text);
	if (ui->shows_memory && !header->strip.memory.known)
		add(&facts, STYLE_WARNING, 0, "no memory readings");
	else if (ui->shows_memory)
		add(&facts, STYLE_JIT, 0, "memory to %s",
		    text_size(header->strip.memory.most).text);
	else if (header->has_summary && header->summary.type->unit == UNIT_BYTES)
		add(&facts, STYLE_JIT, 0, "%s %s", text_size(header->summary.weight).text,
		    header->summary.type->is_level ? "live" : "in all");
	if (with_times)
		add_times(&facts, &header->summary);
	pen_skip(&pen, 1);
	facts_fit(&facts, pen.theme, pen_room(&pen) - MIN_STRIP_WIDTH - 2);

	/* In steps, so that the strip keeps its length as the figures change. */
	int room = pen_room(&pen) - roundup(facts_width(&facts, pen.theme, 3) + 3, 8);

	strip_draw(&header->strip, ui, pen_take(&pen, MAX(room, MIN_STRIP_WIDTH)));
	pen_skip(&pen, 2);
	facts_draw(&facts, pen);
}

/* Those that do not fit are counted, and the Health view has them all. */
static void draw_warnings(struct facts *warnings, struct pen pen)
{
	size_t count = warnings->count;

	pen_skip(&pen, 1);
	if (count > 1 && facts_width(warnings, pen.theme, 2) > pen_room(&pen)) {
		struct pen left = pen_take(&pen, pen_room(&pen) - MORE_WARNINGS_WIDTH);

		facts_draw(warnings, left);
		pen_printf(&pen, STYLE_WARNING, " +%zu in Health", count - warnings->count);
	} else {
		facts_draw(warnings, pen);
	}
}

/* Chooses the fullest titles that fit, and says whether each tab has room for a margin. */
static bool fit_tabs(const char **titles, size_t current, int room)
{
	int needed = 1;

	for (size_t tab = 0; tab < VIEW_TABS; tab++) {
		titles[tab] = view_tabs[tab]->title;
		needed += 3 + (int)strlen(titles[tab]);
	}
	if (needed + VIEW_TABS - 1 <= room)
		return true;
	for (size_t tab = 0; tab < VIEW_TABS && needed > room; tab++) {
		if (tab == current || !view_tabs[tab]->short_title)
			continue;
		titles[tab] = view_tabs[tab]->short_title;
		needed -= (int)(strlen(view_tabs[tab]->title) - strlen(titles[tab]));
	}
	for (size_t tab = 0; tab < VIEW_TABS && needed > room; tab++)
		titles[tab] = tab == current ? titles[tab] : NULL;
	return false;
}

static void draw_tabs(struct header *header, struct pen pen, size_t current, bool covered)
{
	const char *titles[VIEW_TABS];
	bool has_margins = fit_tabs(titles, current, pen_room(&pen));
	/* Where nothing can be highlighted, brackets still show the place. */
	bool plain = !pen.theme->colours;

	for (size_t tab = 0; tab < VIEW_TABS; tab++) {
		bool here = tab == current;
		int x = pen.x;

		pen.selected = here && !covered;
		if (has_margins || tab != current + 1)
			pen_text(&pen, STYLE_KEY, here && plain ? "[" : " ");
		pen_printf(&pen, STYLE_KEY, "%c", view_tab_key(tab));
		if (titles[tab])
			pen_printf(&pen, here ? STYLE_BOLD : STYLE_PLAIN, " %s", titles[tab]);
		if (has_margins || here)
			pen_text(&pen, STYLE_KEY, here && plain ? "]" : " ");
		header->tabs[tab] = (struct area){ pen.theme, x, pen.y, pen.x - x, 1 };
	}
}

static struct pen take_line(struct area *area)
{
	return area_pen(area_take_top(area, 1), 0);
}

void header_draw(struct header *header, const struct ui_state *ui, struct area *area, size_t tab,
		 bool covered)
{
	bool wide = area->width >= WIDE, low = area->height < LOW;
	struct facts warnings = { 0 };

	add_warnings(&warnings, ui, &header->summary);
	draw_first_line(header, ui, take_line(area), wide);
	if (!wide && !low)
		draw_quality_line(header, take_line(area));
	header->strip.area.width = 0;
	if (!low)
		draw_strip_line(header, ui, take_line(area), wide);
	if (!low && warnings.count)
		draw_warnings(&warnings, take_line(area));
	draw_tabs(header, take_line(area), tab, covered);
	if (breadcrumb_is_needed(ui))
		breadcrumb_draw(ui, take_line(area));
}

bool header_act(struct header *header, struct ui_state *ui, struct input *input)
{
	for (size_t tab = 0; tab < VIEW_TABS && input->action == ACTION_CLICK; tab++)
		if (area_holds(&header->tabs[tab], input->press.x, input->press.y))
			*input = (struct input){ ACTION_VIEW, { .key = view_tab_key(tab) } };
	return strip_act(&header->strip, ui, input);
}
