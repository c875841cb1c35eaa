/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends one upload at a time to a Pyroscope server, through libcurl. */
#pragma once

#include <stdatomic.h>

#include "report/pyroscope.h"

enum push_setting {
	PUSH_USER,
	PUSH_PASSWORD,
	PUSH_TOKEN,
	PUSH_TENANT,
	PUSH_CA_FILE, /* those before it are secret */
	PUSH_SETTINGS
};

enum push_result {
	PUSH_TAKEN,
	PUSH_TRY_AGAIN,
	PUSH_REFUSED,
};

struct push_client;

/* Any setting may be NULL. A request that is under way gives up at the time in `*deadline`. */
struct push_client *push_client_create(const char *url, char *const settings[PUSH_SETTINGS],
				       const _Atomic uint64_t *deadline, struct error *err);
void push_client_destroy(struct push_client *client);
/* Unless it was taken, `err` says why, and `*delay` is how long the server asks us to wait, or 0.
 */
enum push_result push_client_send(struct push_client *client, const struct upload *upload,
				  uint64_t *delay, struct error *err);
