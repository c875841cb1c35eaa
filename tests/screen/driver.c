// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sampletop with a script in place of its user: no terminal, no sleeping, and a made-up clock.
 * It is the whole program, with the four functions below replaced by the linker's --wrap.
 *
 * Standard input has one command a line. The next is read once the screen has nothing left to do.
 *
 *   type BYTES      sends them as a terminal would, all at once
 *   size COLS ROWS  resizes the screen
 *   pass MS         lets that much time pass
 *   look            writes the files `screen` and `selected`, then a line to standard output
 *
 * The end of the input is a SIGTERM. What the program sends to its terminal goes to the file
 * `sent`. With LIVE=1, a recording arrives as time passes, like a live run. With SLOW=1, each
 * reading of the CPU clock finds 30 ms more, so that all work looks long. The functions that
 * a live screen asks to time go to the file `timed`.
 */
#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/file.h"
#include "pipeline/session.h"
#include "ui/term/terminal.h"

#define WRAP(name) __asm__("__wrap_" #name)

int fake_isatty(int fd) WRAP(isatty);
int fake_clock(clockid_t clock, struct timespec *time) WRAP(clock_gettime);
bool fake_wait(struct terminal *terminal, int other, uint64_t nanoseconds) WRAP(terminal_wait);
struct session *fake_open(const char *path, const struct replay_options *options, struct error *err)
	WRAP(session_open);
struct session *real_open(const char *path, const struct replay_options *options,
			  struct error *err) __asm__("__real_session_open");

/* A session that takes each segment of a recording when the clock reaches its end. */
struct playback {
	struct session session;
	struct session *recording;
	size_t next;
};

static struct {
	FILE *script;
	int answers, keys;
	_Atomic uint64_t now; /* the thread that reads a recording looks too */
	uint64_t cpu_time;
	uint64_t until; /* the time that the script has let pass */
	struct playback *playback;
} driver;

static __attribute__((constructor)) void take_over_terminal(void)
{
	int keys[2], sent = open("sent", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);

	driver.script = fdopen(dup(STDIN_FILENO), "r");
	driver.answers = dup(STDOUT_FILENO);
	if (sent < 0 || !driver.script || pipe(keys))
		abort();
	dup2(keys[0], STDIN_FILENO);
	dup2(sent, STDOUT_FILENO);
	driver.keys = keys[1];
	setenv("ESCDELAY", "0", true);
}

int fake_isatty(int fd)
{
	return fd == STDIN_FILENO || fd == STDOUT_FILENO;
}

int fake_clock(clockid_t clock, struct timespec *time)
{
	uint64_t now = clock_offset + driver.now;

	if (clock == CLOCK_THREAD_CPUTIME_ID)
		now = driver.cpu_time += getenv("SLOW") ? 30 * MSEC : 0;
	*time = (struct timespec){ (time_t)(now / SEC), (long)(now % SEC) };
	return 0;
}

/* When the next segment arrives, or UINT64_MAX. */
static uint64_t playback_due(const struct playback *playback)
{
	if (!playback || playback->next == playback->recording->profile.segments.count)
		return UINT64_MAX;
	return playback->recording->profile.segments.at[playback->next]->end;
}

static bool playback_pull(struct session *session, struct error *err)
{
	struct playback *playback = driver.playback;
	bool ok = true;

	while (ok && playback_due(playback) <= driver.now) {
		struct chunk *chunk = segment_to_chunk(
			playback->recording->profile.segments.at[playback->next++]);

		ok = profile_add(&session->profile, chunk, err);
		chunk_release(chunk);
	}
	if (playback_due(playback) == UINT64_MAX)
		session->state = SESSION_ENDED;
	return ok;
}

static void playback_stop(struct session *session)
{
	session->state = SESSION_ENDED;
}

static void playback_time_calls(struct session *session UNUSED, const char *function)
{
	FILE *timed = fopen("timed", "ae");

	if (!timed)
		abort();
	fprintf(timed, "%s\n", function);
	fclose(timed);
}

static void playback_destroy(struct session *session UNUSED)
{
	session_destroy(driver.playback->recording);
	free(driver.playback);
}

/* Reads the whole file first, so that no screen depends on how fast it loads. */
struct session *fake_open(const char *path, const struct replay_options *options, struct error *err)
{
	static const struct session_ops ops = { .pull = playback_pull,
						.stop = playback_stop,
						.time_calls = playback_time_calls,
						.destroy = playback_destroy };
	struct session *session = real_open(path, options, err);

	if (session && !session_wait(session, err))
		exit(error_print(err));
	if (!session || !getenv("LIVE"))
		return session;
	driver.playback = mem_new(struct playback);
	*driver.playback =
		(struct playback){ { .ops = &ops, .state = SESSION_LIVE, .fd = -1 }, session, 0 };
	return &driver.playback->session;
}

static void put_line(FILE *file, struct buffer *line)
{
	while (line->count && line->at[line->count - 1] == ' ')
		line->count--;
	fprintf(file, "%s\n", buffer_text(line));
	vec_free(line);
}

static void write_row(WINDOW *cells, int y, FILE *screen, FILE *selected)
{
	struct buffer all = { 0 }, highlighted = { 0 };

	for (int x = 0; x < getmaxx(cells);) {
		wchar_t text[CCHARW_MAX + 1] = { 0 };
		char bytes[4 * ARRAY_SIZE(text)];
		attr_t attributes;
		short pair;
		cchar_t cell;

		mvwin_wch(cells, y, x, &cell);
		getcchar(&cell, text, &attributes, &pair, NULL);

		size_t size = wcstombs(bytes, text, sizeof(bytes));

		buffer_add(&all, bytes, size);
		if (pair == STYLE_SELECTED || pair == STYLE_SELECTED_BAR || attributes & A_REVERSE)
			buffer_add(&highlighted, bytes, size);
		x += MAX(wcwidth(*text), 1);
	}
	put_line(screen, &all);
	if (highlighted.count)
		put_line(selected, &highlighted);
}

/* From ncurses' record of what the terminal shows, so that a screen that was not sent is not seen.
 */
static void look(void)
{
	FILE *screen = fopen("screen", "we"), *selected = fopen("selected", "we");
	WINDOW *cells = dupwin(curscr);

	if (!screen || !selected)
		abort();
	for (int y = 0; y < getmaxy(cells); y++)
		write_row(cells, y, screen, selected);
	delwin(cells);
	fclose(screen);
	fclose(selected);
	file_write_all(driver.answers, "\n", 1);
}

static void run_command(void)
{
	char line[1024], *rest;

	if (!fgets(line, sizeof(line), driver.script)) {
		raise(SIGTERM);
	} else if (!strncmp(line, "type ", 5)) {
		file_write_all(driver.keys, line + 5, strcspn(line + 5, "\n"));
	} else if (!strncmp(line, "size ", 5)) {
		int columns = (int)strtol(line + 5, &rest, 10);

		resize_term((int)strtol(rest, NULL, 10), columns);
		raise(SIGWINCH);
	} else if (!strncmp(line, "pass ", 5)) {
		driver.until += strtoull(line + 5, NULL, 10) * MSEC;
	} else if (!strcmp(line, "look\n")) {
		look();
	} else {
		abort();
	}
}

bool fake_wait(struct terminal *terminal, int other UNUSED, uint64_t nanoseconds)
{
	uint64_t now = driver.now, due = playback_due(driver.playback);

	if (!nanoseconds || terminal_has_input(terminal))
		return false;
	if (now < driver.until)
		driver.now = now + MIN(nanoseconds, MIN(due, driver.until) - now);
	else
		run_command();
	return driver.now >= due;
}
