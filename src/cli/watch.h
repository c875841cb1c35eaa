/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a live session to its end without a screen. */
#pragma once

#include "pipeline/session.h"

struct watcher {
	void *context;
	/* After each pull; may be NULL. */
	void (*pulled)(void *context, struct session *session);
	/* On SIGUSR2; may be NULL. */
	void (*asked)(void *context, struct session *session);
};

/* SIGINT, SIGTERM and SIGHUP end the run in good order, and reach a launched command. */
bool watch_session(struct session *session, const struct watcher *watcher, struct error *err);
