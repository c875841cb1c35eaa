/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/term/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

static const int queued[] = { SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGTERM, SIGHUP };
static const int fatal[] = { SIGSEGV, SIGBUS,  SIGILL,	SIGFPE,	 SIGABRT, SIGTRAP, SIGSYS,
			     SIGQUIT, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2, SIGPIPE };

/* What the handlers need. */
static struct {
	volatile sig_atomic_t armed;
	int tty, pipe[2];
	struct termios modes;
	char restore_codes[256];
	struct sigaction before[NSIG];
	sigset_t caught;
	stack_t stack_before;
	char stack[64 * KIB]; /* so that a stack overflow is caught too */
} state;

static void restore_terminal(void)
{
	if (!state.armed)
		return;
	state.armed = false;
	file_write_all(STDOUT_FILENO, state.restore_codes, strlen(state.restore_codes));
	tcsetattr(state.tty, TCSANOW, &state.modes);
}

static void on_fatal(int number)
{
	restore_terminal();
	signal(number, SIG_DFL);
	raise(number);
}

static void on_queued(int number)
{
	int saved = errno;

	file_write_all(state.pipe[1], &(char){ (char)number }, 1);
	errno = saved;
}

/* Unlike SIG_IGN, this is not passed on to a command. */
static void on_harmless(int number UNUSED)
{
}

static void take(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK };

	sigaction(number, &action, &state.before[number]);
	sigaddset(&state.caught, number);
}

static bool is_default(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_DFL;
}

int signals_catch(int tty, const struct termios *modes, const char *restore_codes,
		  struct error *err)
{
	if (pipe2(state.pipe, O_CLOEXEC | O_NONBLOCK)) {
		error_errno(err, "cannot open the screen");
		return -1;
	}
	state.tty = tty;
	state.modes = *modes;
	snprintf(state.restore_codes, sizeof(state.restore_codes), "%s", restore_codes);
	state.armed = true;
	atexit(restore_terminal);

	sigaltstack(&(stack_t){ .ss_sp = state.stack, .ss_size = sizeof(state.stack) },
		    &state.stack_before);
	sigemptyset(&state.caught);
	for (size_t i = 0; i < ARRAY_SIZE(queued); i++)
		take(queued[i], on_queued);
	/* An export past the limit on file size then fails like one on a full disk. */
	take(SIGXFSZ, on_harmless);
	/* One that the program handles or ignores does not end it. */
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (is_default(fatal[i]))
			take(fatal[i], on_fatal);
	return state.pipe[0];
}

void signals_release(void)
{
	state.armed = false;
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&state.caught, number) == 1)
			sigaction(number, &state.before[number], NULL);
	sigaltstack(&state.stack_before, NULL);
	file_close_at(&state.pipe[0]);
	file_close_at(&state.pipe[1]);
}

int signals_next(void)
{
	unsigned char number;

	return read(state.pipe[0], &number, 1) == 1 ? number : 0;
}

void signals_stop(bool whole_job)
{
	struct sigaction ours;

	/* The job's signal could reach any thread at any time, so this process raises its own. */
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_IGN }, &ours);
	if (whole_job)
		kill(0, SIGTSTP);
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
}
