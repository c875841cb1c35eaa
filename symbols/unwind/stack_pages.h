// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * perf_event_open ends its copy of a stack at the first page that is not present, and a large frame
 * often has pages that were never written. Reading such a page from outside maps the kernel's
 * shared page of zeros there. That costs the process no memory, and later copies go through.
 */
#pragma once

#include "base/macros.h"

/* Remembers the recent attempts, some of which cannot succeed. Starts as `{ 0 }`. */
struct stack_pages {
	struct {
		uint64_t key, time;
	} tried[256];
};

/* For a copy that ended at `end` too soon. */
void stack_pages_fill(struct stack_pages *pages, uint32_t pid, uint64_t end, uint64_t time);
