/* SPDX-License-Identifier: GPL-2.0-or-later */
/* record --push: its flags, and which windows of a growing profile go to the server when. */
#pragma once

#include "cli/command.h"
#include "pipeline/pusher.h"
#include "pipeline/session.h"

/* Starts as `{ 0 }`. Without a URL, its functions do nothing. */
struct push {
	const char *url, *config;
	struct pyroscope_labels labels;

	/* Told each thing that the user should know. */
	void (*warn)(void *context, const char *text);
	void *context;

	struct pusher pusher;
	uint64_t sent_until; /* the profile's time */
	uint64_t quiet_until, told_dropped;
};

extern const struct flag_set push_flags;

/* Before the other flags are finished: checks its own, and sets the defaults that go with them. */
bool push_prepare(struct push *push, struct session_options *options, struct error *err);
bool push_start(struct push *push, struct session *session, struct error *err);
/* Queues the windows that are whole. */
void push_advance(struct push *push, const struct profile *profile);
/* Sends the rest, and waits a little for the server. False if anything was dropped. */
bool push_finish(struct push *push, const struct profile *profile, bool quiet);
void push_deinit(struct push *push);
