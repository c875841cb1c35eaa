// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/watch.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/file.h"

#define KILL_DELAY (3 * SEC)

struct watch {
	struct session *session;
	const struct watcher *watcher;
	int signals;
	bool signalled;	     /* the command has been sent a signal that we got */
	uint64_t kill_at;    /* for a command that has been told to end; else 0 */
	uint64_t give_up_at; /* from when one more signal ends us at once; else 0 */
};

static bool signal_is_ignored(int signal)
{
	struct sigaction action;

	return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}

/* An orderly end can wait for ever, as on a pipe that nobody reads. What is written stays valid. */
static _Noreturn void watch_give_up(const struct watch *watch, int signal)
{
	session_signal_command(watch->session, SIGKILL);
	_exit(128 + signal);
}

static void watch_take_signal(struct watch *watch, const struct signalfd_siginfo *info)
{
	struct session *session = watch->session;
	int signal = (int)info->ssi_signo;

	if (signal == SIGUSR2) {
		if (watch->watcher->asked)
			watch->watcher->asked(watch->watcher->context, session);
		return;
	}
	if (signal == SIGHUP && signal_is_ignored(SIGHUP))
		return;
	/* A key is for the command, which decides for itself whether to end. */
	if (session->command_running && info->ssi_code == SI_KERNEL && signal != SIGHUP) {
		/* The terminal misses one that has left our process group, as timeout(1) does. */
		if (getpgid(session->command_pid) == session->command_pid)
			killpg(session->command_pid, signal);
		return;
	}
	/* A shell starts background jobs with SIGINT ignored, and the command inherited that. */
	if (signal_is_ignored(signal))
		signal = SIGTERM;
	if (watch->give_up_at && clock_now() > watch->give_up_at)
		watch_give_up(watch, signal);
	if (watch->signalled && !watch->give_up_at)
		watch->give_up_at = watch->kill_at = clock_now() + KILL_DELAY;
	session_signal_command(session, signal);
	session_stop(session);
	watch->signalled = true;
}

static void watch_wait(struct watch *watch)
{
	struct pollfd fds[] = { { .fd = watch->session->fd, .events = POLLIN },
				{ .fd = watch->signals, .events = POLLIN } };
	struct signalfd_siginfo info;
	/* A wait on a signalfd is woken by any signal to any thread, so then it is only looked at.
	 */
	bool looks = watch->session->has_busy_signals;

	poll(fds, ARRAY_SIZE(fds) - looks, watch->kill_at || looks ? 100 : -1);
	if ((looks || fds[1].revents) && read(watch->signals, &info, sizeof(info)) > 0)
		watch_take_signal(watch, &info);
	if (watch->kill_at && clock_now() > watch->kill_at)
		session_signal_command(watch->session, SIGKILL);
}

bool watch_session(struct session *session, const struct watcher *watcher, struct error *err)
{
	sigset_t set = session_signals();
	AUTO_CLOSE int signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	struct watch watch = { session, watcher, .signals = signals };
	bool ok = true, cut_short = false;
	struct error ignored;

	if (signals < 0)
		return error_errno(err, "cannot wait for signals");
	while (session->state != SESSION_ENDED || session->command_running) {
		watch_wait(&watch);
		if (!session_pull(session, ok ? err : &ignored)) {
			ok = false;
			if (session->command_running)
				error_warn("profiling has stopped; waiting for the command to end");
		}
		if (ok && watcher->pulled)
			watcher->pulled(watcher->context, session);
		/* The duration is over, or what was attached to has ended. */
		if (ok && session->state != SESSION_LIVE && session->command_running &&
		    !watch.signalled && !cut_short) {
			cut_short = true;
			session_signal_command(session, SIGTERM);
			watch.kill_at = clock_now() + KILL_DELAY;
		}
	}
	if (cut_short || session->command_status < 0)
		session->command_status = 0;
	return ok;
}
