/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Signals while the screen is open, whichever thread they reach. */
#pragma once

#include <termios.h>

#include "base/error.h"

/*
 * From now on, signals to end, stop or resize are queued, and a crash or exit() first writes
 * `restore_codes` to stdout and sets `modes` on `tty`. Returns a descriptor that can be read while
 * a signal is queued, or -1.
 */
int signals_catch(int tty, const struct termios *modes, const char *restore_codes,
		  struct error *err);
void signals_release(void);
/* The next queued signal, or 0. */
int signals_next(void);
/* Stops this process, or its whole job, until it is continued. */
void signals_stop(bool whole_job);
