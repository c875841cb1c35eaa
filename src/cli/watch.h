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

/*
 * Signals end the run in good order, and reach a launched command. One that outlasts the run is
 * ended. Afterwards session->command_status is the status to exit with: 0 if there is none.
 */
bool watch_session(struct session *session, const struct watcher *watcher, struct error *err);
