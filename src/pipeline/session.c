// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/session.h"

#include <poll.h>

bool session_pull(struct session *session, struct error *err)
{
	if (session->state == SESSION_ENDED || session->ops->pull(session, err))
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

void session_destroy(struct session *session)
{
	if (!session)
		return;
	profile_deinit(&session->profile);
	vec_free(&session->log);
	session->ops->destroy(session);
}
