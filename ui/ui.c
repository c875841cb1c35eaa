// SPDX-License-Identifier: GPL-2.0-or-later
/* The main loop: it waits for keys and for the session, and decides when the screen is updated. */
#include "ui/ui.h"

#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "report/report.h"
#include "ui/frame/screen.h"

#define EAGER_PAUSE (100 * MSEC)
#define USUAL_PAUSE SEC
#define UNWATCHED_PAUSE (2 * SEC)
#define SLOW_PAUSE (3 * SEC)
#define ATTENTION (10 * SEC) /* after a key */
#define TERM_GRACE (2 * SEC)

enum {
	TOP_ROWS = 10
};

struct loop {
	struct screen screen;
	struct session *session;
	struct error *err;
	bool failed;

	/* As of the last refresh. */
	uint64_t revision, refreshed_at;
	enum session_state state;
	bool command_running;
	uint64_t opened_at, pressed_at;
	bool log_may_differ;
};

bool ui_check_terminal(struct error *err)
{
	return terminal_check(err);
}

static void pull(struct loop *loop)
{
	if (!session_pull(loop->session, loop->err)) {
		loop->failed = true;
		ui_state_say(&loop->screen.ui, STYLE_BAD, "%s", loop->err->message);
	}
	loop->log_may_differ = loop->screen.over.view == &log_view;
}

/*
 * The time between refreshes. They are frequent while a run is young, and then take 0.5% of a core
 * at most, or 0.1% while no key is pressed. Where that would make the screen look dead, they may
 * take up to 10%.
 */
static uint64_t refresh_pause(const struct loop *loop)
{
	uint64_t cost = loop->screen.update_cost;

	/* On a busy machine too, loading gets most of this thread's time. */
	if (loop->session->state == SESSION_LOADING)
		return MAX(EAGER_PAUSE, 8 * loop->screen.update_time);
	if (loop->screen.ui.time_window.playing)
		return MAX(EAGER_PAUSE, cost);

	uint64_t young =
		CLAMP((loop->refreshed_at - loop->opened_at) / 4, EAGER_PAUSE, USUAL_PAUSE);

	if (young < USUAL_PAUSE)
		return MAX(young, 10 * cost);

	bool is_in_use = loop->pressed_at && loop->refreshed_at < loop->pressed_at + ATTENTION;
	uint64_t least = is_in_use ? USUAL_PAUSE : CLAMP(1000 * cost, USUAL_PAUSE, UNWATCHED_PAUSE);

	return MAX(CLAMP(200 * cost, least, SLOW_PAUSE), 10 * cost);
}

/* Nanoseconds until the screen should take in what has changed by itself; or UINT64_MAX. */
static uint64_t until_refresh(const struct loop *loop)
{
	const struct session *session = loop->session;
	const struct time_window *time_window = &loop->screen.ui.time_window;
	bool has_grown = session->profile.revision != loop->revision;

	if (session->state != loop->state || session->command_running != loop->command_running)
		return 0;
	if (!time_window->playing && !loop->log_may_differ && (!has_grown || time_window->paused))
		return UINT64_MAX;
	return sub_or_zero(loop->refreshed_at + loop->screen.update_time + refresh_pause(loop),
			   clock_now());
}

static void refresh(struct loop *loop)
{
	struct session *session = loop->session;
	struct ui_state *ui = &loop->screen.ui;

	if (loop->command_running && !session->command_running && session->command_status)
		ui_state_say(ui, STYLE_WARNING, "The command ended with status %d. %s",
			     session->command_status,
			     session->log.count ? "Press o for its output."
						: "It printed nothing.");
	loop->revision = session->profile.revision;
	loop->state = session->state;
	loop->command_running = session->command_running;
	loop->log_may_differ = false;
	loop->refreshed_at = clock_now();
	if (ui->time_window.playing)
		time_window_advance(&ui->time_window, loop->refreshed_at);
	screen_refresh(&loop->screen);
}

static void run(struct loop *loop)
{
	struct screen *screen = &loop->screen;
	struct session *session = loop->session;
	bool changed = true;

	while (!screen->done) {
		struct press press;

		if (terminal_read(screen->terminal, &press)) {
			if (changed)
				screen_compose(screen);
			loop->pressed_at = clock_now();
			screen_press(screen, press);
			screen_update(screen);
			changed = true;
			continue;
		}
		if (!until_refresh(loop)) {
			refresh(loop);
			changed = true;
		}
		screen_update(screen);
		if (screen->saving.writer)
			saving_step(&screen->saving, &screen->ui, &screen->written);
		if (changed)
			screen_draw(screen);
		changed = screen->interrupted || screen->saving.writer;
		if (!changed && session->state == SESSION_ENDED)
			screen_prepare(screen);

		/* A live session's command may outlast it. */
		int fd = session->state == SESSION_ENDED && !session->command_running ? -1
										      : session->fd;

		if (terminal_wait(screen->terminal, fd, changed ? 0 : until_refresh(loop)))
			pull(loop);
	}
}

static void pull_within(struct loop *loop, int milliseconds)
{
	poll(&(struct pollfd){ .fd = loop->session->fd, .events = POLLIN }, 1, milliseconds);
	pull(loop);
}

/* The screen stays open meanwhile, so that a second signal cannot cut a recording short. */
static void end_session(struct loop *loop)
{
	struct session *session = loop->session;
	uint64_t deadline = clock_now() + TERM_GRACE;

	if (session->state == SESSION_ENDED && !session->command_running)
		return;
	ui_state_say(&loop->screen.ui, STYLE_PLAIN, "Finishing…");
	screen_draw(&loop->screen);
	session_signal_command(session, SIGTERM);
	session_signal_command(session, SIGCONT);
	while (session->command_running && !loop->failed && clock_now() < deadline)
		pull_within(loop, 50);
	session_signal_command(session, SIGKILL);
	session_stop(session);
	/* Names from debug info are worth waiting for in a file, but not for ten lines. */
	if (!session->path)
		session_stop(session);
	while (session->state != SESSION_ENDED) {
		struct press press;

		pull_within(loop, 50);
		if (terminal_read(loop->screen.terminal, &press) && press.key != PRESS_RESIZE)
			session_stop(session);
	}
}

static void leave_top(struct screen *screen)
{
	ui_state_follow(&screen->ui);

	struct query query = ui_state_query(&screen->ui);

	query.progress = NULL;
	query.extras = (struct query_extras){ 0 };
	report_write_top(stdout, &query, TOP_ROWS);
	if (screen->written.count)
		printf("\n%s", buffer_text(&screen->written));
}

bool ui_run(struct session *session, const struct ui_options *options, struct error *err)
{
	struct loop loop = { .session = session, .err = err, .opened_at = clock_now() };
	struct terminal *terminal = terminal_open(err);

	if (!terminal)
		return false;
	loop.command_running = session->command_running;
	screen_init(&loop.screen, terminal, session, options);
	pull(&loop);
	refresh(&loop);
	screen_update(&loop.screen);
	run(&loop);
	while (loop.screen.saving.writer)
		saving_step(&loop.screen.saving, &loop.screen.ui, &loop.screen.written);
	end_session(&loop);
	terminal_close(terminal);
	leave_top(&loop.screen);
	screen_deinit(&loop.screen);
	return !loop.failed;
}
