// SPDX-License-Identifier: GPL-2.0-or-later
/* What live sessions and replays share. */
#include "pipeline/session.h"

#include <poll.h>
#include <unistd.h>

#include "recording/writer.h"

sigset_t session_signals(void)
{
	static const int signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR2 };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&set, signals[i]);
	return set;
}

bool session_add_guests(struct symbols *symbols, const char *const *files, size_t count,
			struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		const char *equals = access(files[i], F_OK) ? strchr(files[i], '=') : NULL;
		AUTO_FREE char *vm = equals ? mem_strndup(files[i], equals - files[i]) : NULL;

		if (!symbols_add_guest(symbols, vm, equals ? equals + 1 : files[i], err))
			return false;
	}
	return true;
}

bool session_pull(struct session *session, struct error *err)
{
	if ((session->is_replay && session->state == SESSION_ENDED) ||
	    session->ops->pull(session, err))
		return true;
	session->state = SESSION_ENDED;
	return false;
}

bool session_wait(struct session *session, struct error *err)
{
	while (session_pull(session, err)) {
		if (session->state == SESSION_ENDED)
			return true;
		poll(&(struct pollfd){ .fd = session->fd, .events = POLLIN }, 1, -1);
	}
	return false;
}

void session_stop(struct session *session)
{
	if (session->ops->stop)
		session->ops->stop(session);
}

void session_signal_command(struct session *session, int signal)
{
	if (session->command_running)
		session->ops->signal_command(session, signal);
}

bool session_time_calls(struct session *session, const char *function)
{
	if (session->state != SESSION_LIVE || !session->ops->time_calls)
		return false;
	session->ops->time_calls(session, function);
	return true;
}

bool session_save(const struct session *session, const char *path, struct error *err)
{
	struct writer *writer = writer_open(path, err);
	bool ok = writer && writer_add_profile(writer, &session->profile, err) &&
		  writer_finish(writer, err);

	writer_close(writer);
	return ok;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	profile_deinit(&session->profile);
	vec_free(&session->log);
	session->ops->destroy(session);
}
