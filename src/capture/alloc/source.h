/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --alloc: allocations from the preloaded library, or page faults where it cannot be loaded. */
#pragma once

#include "capture/events/event.h"
#include "capture/source.h"

/* Before the back end opens: adds page faults to its events, as the last, if they are needed. */
bool alloc_add_events(const struct source_setup *setup, struct event_list *events,
		      struct error *err);
/* Right after the back end, and drained after it. */
struct source *alloc_source_open(const struct source_setup *setup, struct error *err);
