/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a wake-up by a task from one by an interrupt or a timer that only ran on its stack. */
#pragma once

#include "resolve/trace.h"

/*
 * Takes a RAW_WAKEUP's whole trace, and sets `own` to the part of it that is the waker's, which
 * borrows its frames. An interrupt's has nothing of the task that it interrupted.
 */
enum wakeup_cause waker_find(const struct raw_sample *sample, const struct trace *trace,
			     struct trace *own);
