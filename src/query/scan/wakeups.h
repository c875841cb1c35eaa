/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An index of one segment's wakeups, by the woken thread and by time. */
#pragma once

#include "profile/segment.h"

/* It points into the segment's rows. */
struct wakeups *wakeups_create(const struct segment *segment);
void wakeups_destroy(struct wakeups *wakeups); /* takes NULL */
/* The last from `from` to `to`, both included, of the thread that has this row; or NULL. */
const struct wakeup_row *wakeups_find(const struct wakeups *wakeups, uint32_t thread, uint64_t from,
				      uint64_t to);
