// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/screen.h"

#include "base/clock.h"
#include "query/scan/scan.h"
#include "ui/frame/calls.h"
#include "ui/frame/footer.h"

#define WORK_UNNOTICED (20 * MSEC)
#define WORK_REDRAWN (100 * MSEC)

const struct ui_view *const view_tabs[VIEW_TABS] = {
	&functions_view, &tree_view,	 &flame_view,  &processes_view, &cpus_view,
	&vms_view,	 &counters_view, &health_view, &timeline_view,	&latency_view,
};

static struct shown shown_open(const struct ui_view *view)
{
	return (struct shown){ view, mem_alloc(1, view->state_size) };
}

static void shown_close(struct shown *shown)
{
	if (shown->view && shown->view->deinit)
		shown->view->deinit(shown->state);
	free(shown->state);
	*shown = (struct shown){ 0 };
}

static uint64_t cpu_time(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

void screen_work(struct screen *screen, const char *work)
{
	screen->work = work;
	screen->work_began = cpu_time();
	screen->work_shown = 0;
}

static bool on_progress(void *context, double done)
{
	struct screen *screen = context;
	uint64_t now = cpu_time();

	if (now - screen->work_began < WORK_UNNOTICED)
		return true;
	if (terminal_has_input(screen->terminal))
		return false;
	if (screen->work && (!screen->work_shown || now - screen->work_shown >= WORK_REDRAWN)) {
		screen->work_shown = now;
		screen->work_done = done;
		screen_draw(screen);
	}
	return true;
}

void screen_init(struct screen *screen, struct terminal *terminal, struct session *session,
		 const struct ui_options *options)
{
	*screen = (struct screen){ .terminal = terminal };
	ui_state_init(&screen->ui, session, options->baseline, options->filter);
	screen->ui.sources = options->sources;
	screen->ui.progress = on_progress;
	screen->ui.progress_context = screen;
	for (size_t tab = 0; tab < VIEW_TABS; tab++)
		screen->tabs[tab] = shown_open(view_tabs[tab]);
}

void screen_deinit(struct screen *screen)
{
	shown_close(&screen->over);
	shown_close(&screen->under);
	for (size_t tab = 0; tab < VIEW_TABS; tab++)
		shown_close(&screen->tabs[tab]);
	export_deinit(&screen->export);
	saving_deinit(&screen->saving);
	ui_state_deinit(&screen->ui);
	vec_free(&screen->written);
}

struct shown *screen_shown(struct screen *screen)
{
	return screen->over.view ? &screen->over : &screen->tabs[screen->tab];
}

static void enter(struct screen *screen)
{
	struct shown *shown = screen_shown(screen);

	screen->ui.shown = shown->view;
	screen->ui.has_waker = false;
	if (shown->view->enter)
		shown->view->enter(shown->state, &screen->ui);
	screen->ui.view_stale = true;
}

void screen_show_tab(struct screen *screen, size_t tab)
{
	shown_close(&screen->over);
	shown_close(&screen->under);
	screen->tab = tab % VIEW_TABS;
	enter(screen);
}

bool screen_uncover(struct screen *screen)
{
	if (!screen->over.view)
		return false;
	shown_close(&screen->over);
	screen->over = screen->under;
	screen->under = (struct shown){ 0 };
	screen->ui.view_stale = true;
	return true;
}

void screen_cover(struct screen *screen, const struct ui_view *view)
{
	if (screen->over.view == view) {
		screen_uncover(screen);
		return;
	}
	if (screen->under.view || view != &help_view)
		while (screen_uncover(screen))
			;
	screen->ui.helped = screen_shown(screen)->view;
	screen->under = screen->over;
	screen->over = shown_open(view);
	enter(screen);
}

void screen_refresh(struct screen *screen)
{
	struct ui_state *ui = &screen->ui;

	if (screen->cancelled)
		return;
	if (!ui->stale && !ui->view_stale)
		screen->routine = true;
	ui->stale = true;
}

static bool update(struct screen *screen)
{
	struct ui_state *ui = &screen->ui;
	struct shown *shown = screen_shown(screen);

	/* Even a view alone sees the profile as it is now, so the header has to follow. */
	ui_state_follow(ui);
	calls_say_notice(ui);
	ui->width = terminal_area(screen->terminal).width;
	if (!header_update(&screen->header, ui))
		return false;
	return !shown->view->update || shown->view->update(shown->state, ui);
}

void screen_update(struct screen *screen)
{
	struct ui_state *ui = &screen->ui;

	if (screen->done || (!ui->stale && !ui->view_stale))
		return;

	uint64_t began = clock_now();

	screen->cancelled = false;
	screen_work(screen, screen->routine ? NULL : "Working");
	screen->interrupted = !update(screen);
	screen->work = NULL;
	if (screen->interrupted)
		return;
	screen->update_time = clock_now() - began;
	screen->update_cost = cpu_time() - screen->work_began;
	ui->stale = ui->view_stale = screen->routine = false;
}

static bool is_left_alone(void *context, UNUSED double done)
{
	return !terminal_has_input(((struct screen *)context)->terminal);
}

void screen_prepare(struct screen *screen)
{
	struct filter filter = { .frames = screen->ui.filter.frames };
	struct query query = { .profile = &screen->ui.session->profile,
			       .filter = &filter,
			       .progress = is_left_alone,
			       .progress_context = screen };

	if (screen->prepared || !scan_prepare(&query))
		return;
	for (struct shown *tab = screen->tabs; tab < screen->tabs + VIEW_TABS; tab++)
		if (tab->view->prepare && !tab->view->prepare(tab->state, &query))
			return;
	screen->prepared = true;
}

static int message_rows(const struct ui_state *ui, struct area body)
{
	return area_paragraph((struct area){ .theme = body.theme, .width = body.width - 4 },
			      STYLE_PLAIN, ui->message);
}

static void draw_message(const struct ui_state *ui, struct area body)
{
	struct area area = area_take_bottom(&body, message_rows(ui, body));

	area_clear(area);
	for (int row = 0; row < area.height; row++) {
		struct pen pen = area_pen(area, row);

		pen_text(&pen, STYLE_KEY, " ┃");
	}
	area_take_left(&area, 3);
	area_paragraph(area_take_left(&area, body.width - 4), ui->message_style, ui->message);
}

static void draw_last_line(struct screen *screen, struct pen pen)
{
	const struct ui_view *view = screen_shown(screen)->view;

	if (screen->work && screen->work_shown)
		footer_draw_progress(pen, screen->work, screen->work_done);
	else if (screen->asking == ASKING_SEARCH)
		footer_draw_search(pen, &screen->search);
	else if (screen->asking == ASKING_QUIT)
		footer_draw_question(pen, "The command is still running. End it and quit?");
	else if (screen->saving.writer)
		footer_draw_progress(pen, "Saving", saving_done(&screen->saving));
	else if (screen->asking == ASKING_NOTHING)
		footer_draw_keys(pen, view->scope, &screen->ui);
}

void screen_compose(struct screen *screen)
{
	struct area body = terminal_area(screen->terminal);
	struct shown *shown = screen_shown(screen);

	terminal_erase(screen->terminal);
	draw_last_line(screen, area_pen(area_take_bottom(&body, 1), 0));
	header_draw(&screen->header, &screen->ui, &body, screen->tab, screen->over.view);

	struct area view = body;

	/* Here the last rows are the pane, which the message is about. */
	if (shown->view->scope & (SCOPE_TIMELINE | SCOPE_LATENCY))
		area_take_bottom(&view, message_rows(&screen->ui, body));
	if (screen->cancelled)
		area_explain(body, "Cancelled. Esc steps back, and Ctrl-L starts the work again.");
	else
		shown->view->draw(shown->state, &screen->ui, view);
	if (screen->asking == ASKING_EXPORT)
		export_draw(&screen->export, body);
	if (*screen->ui.message)
		draw_message(&screen->ui, body);
}

void screen_draw(struct screen *screen)
{
	screen_compose(screen);
	terminal_show(screen->terminal);
}
