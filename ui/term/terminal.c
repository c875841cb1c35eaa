/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/term/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>

#include "base/clock.h"
#include "base/file.h"
#include "ui/term/signals.h"

struct terminal {
	SCREEN *screen;
	FILE *keyboard;
	int signals;
	bool gone;
	struct theme theme;
	struct presses ahead;
};

/* Not stdin, which may carry a recording. */
static FILE *open_keyboard(struct error *err)
{
	FILE *keyboard = isatty(STDIN_FILENO) ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3), "r")
					      : fopen("/dev/tty", "re");

	if (!keyboard)
		error_set(err, "cannot read keys: there is no controlling terminal; "
			       "use `sampletop report`, or send the output to a file or pipe");
	return keyboard;
}

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text && (intptr_t)text != -1 ? text : "";
}

bool terminal_check(struct error *err)
{
	static const char remedy[] = "set TERM to your terminal's type, such as xterm-256color, "
				     "or pipe the output for plain text";
	const char *type = getenv("TERM");
	int status;

	if (!isatty(STDOUT_FILENO))
		return error_set(err, "cannot open the screen: the output is not a terminal; "
				      "use `sampletop report` for plain text");
	if (!type || !*type)
		return error_set(err, "cannot open the screen: TERM is not set; %s", remedy);
	if (setupterm(type, STDOUT_FILENO, &status) == ERR)
		return error_set(err, "cannot open the screen: TERM=%s is unknown here; %s", type,
				 remedy);

	bool addressable = *capability("cup");

	del_curterm(cur_term);
	if (!addressable)
		return error_set(err, "cannot open the screen: TERM=%s cannot move the cursor; %s",
				 type, remedy);

	FILE *keyboard = open_keyboard(err);

	if (keyboard)
		fclose(keyboard);
	return keyboard;
}

/* What endwin() would send, for when it cannot be called. */
static char *make_restore_codes(void)
{
	static const char *const names[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	struct buffer text = { 0 };

	if (*capability("kmous"))
		buffer_printf(&text, "\033[?1006;1000l");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *codes = capability(names[i]);

		/* What follows a dollar sign is a delay, and not for the terminal. */
		buffer_add(&text, codes, strcspn(codes, "$"));
	}
	return buffer_text(&text);
}

static bool start_curses(struct terminal *terminal, struct error *err)
{
	struct termios modes = { 0 };
	int tty = fileno(terminal->keyboard);

	tcgetattr(tty, &modes);
	setupterm(NULL, STDOUT_FILENO, &(int){ 0 });

	AUTO_FREE char *restore_codes = make_restore_codes();

	del_curterm(cur_term);
	/* Before newterm(), which then leaves the signals alone. */
	terminal->signals = signals_catch(tty, &modes, restore_codes, err);
	if (terminal->signals < 0)
		return false;
	terminal->screen = newterm(NULL, stdout, terminal->keyboard);
	if (!terminal->screen) {
		signals_release();
		return error_set(err, "cannot open the screen: ncurses refuses this terminal");
	}
	return true;
}

struct terminal *terminal_open(struct error *err)
{
	if (!terminal_check(err))
		return NULL;

	struct terminal *terminal = mem_new(struct terminal);

	terminal->keyboard = open_keyboard(err);
	if (!terminal->keyboard || !start_curses(terminal, err)) {
		if (terminal->keyboard)
			fclose(terminal->keyboard);
		free(terminal);
		return NULL;
	}
	raw();
	noecho();
	curs_set(0);
	typeahead(-1);
	leaveok(stdscr, true);
	presses_enable();
	theme_init(&terminal->theme);
	/* Until it has been through this once, ncurses makes a write() for each move of the cursor.
	 */
	endwin();
	refresh();
	return terminal;
}

void terminal_close(struct terminal *terminal)
{
	endwin();
	signals_release();
	delscreen(terminal->screen);
	vec_free(&terminal->ahead);
	fclose(terminal->keyboard);
	free(terminal);
}

static void follow_size(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

static void stop(bool whole_job)
{
	endwin();
	signals_stop(whole_job);
	doupdate();
	follow_size();
}

void terminal_suspend(struct terminal *terminal UNUSED)
{
	stop(true);
}

static bool watch(struct terminal *terminal, int other, int milliseconds, bool *has_input)
{
	struct pollfd fds[] = {
		{ .fd = fileno(terminal->keyboard), .events = POLLIN },
		{ .fd = terminal->signals, .events = POLLIN },
		{ .fd = other, .events = POLLIN },
	};

	poll(fds, ARRAY_SIZE(fds), milliseconds);
	terminal->gone |= fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
	*has_input = fds[0].revents || fds[1].revents;
	return fds[2].revents;
}

bool terminal_wait(struct terminal *terminal, int other, uint64_t nanoseconds)
{
	bool has_input;

	return watch(terminal, other,
		     nanoseconds / MSEC >= INT_MAX ? -1 : (int)howmany(nanoseconds, MSEC),
		     &has_input);
}

bool terminal_has_input(struct terminal *terminal)
{
	bool has_input;

	watch(terminal, -1, 0, &has_input);
	return has_input || terminal->ahead.count;
}

static int signal_key(int number)
{
	if (number == SIGTSTP)
		stop(false);
	else if (number == SIGWINCH || number == SIGCONT)
		follow_size();
	else
		return PRESS_HANGUP;
	return PRESS_RESIZE;
}

bool terminal_read(struct terminal *terminal, struct press *press)
{
	int number = terminal->gone ? SIGHUP : signals_next();

	if (!number)
		return presses_next(&terminal->ahead, press);
	*press = (struct press){ .key = signal_key(number) };
	return true;
}

struct area terminal_area(struct terminal *terminal)
{
	return (struct area){ &terminal->theme, 0, 0, getmaxx(stdscr), getmaxy(stdscr) };
}

void terminal_erase(struct terminal *terminal UNUSED)
{
	erase();
}

void terminal_show(struct terminal *terminal UNUSED)
{
	refresh();
}

void terminal_forget(struct terminal *terminal UNUSED)
{
	clearok(curscr, true);
}
