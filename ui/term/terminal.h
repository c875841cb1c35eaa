/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The terminal: taking it over, reading it, and giving it back on every way out. */
#pragma once

#include "base/error.h"
#include "ui/term/draw.h"
#include "ui/term/presses.h"

struct terminal;

/* Whether terminal_open() would work. Draws nothing. */
bool terminal_check(struct error *err);
/* Only one can be open. */
struct terminal *terminal_open(struct error *err);
void terminal_close(struct terminal *terminal);
/* Stops the program as Ctrl-Z does, and returns when it is continued. */
void terminal_suspend(struct terminal *terminal);

/*
 * Sleeps until there is input, `other` (a descriptor, or -1) can be read, or the nanoseconds have
 * passed (UINT64_MAX for no limit). Returns whether `other` can be read.
 */
bool terminal_wait(struct terminal *terminal, int other, uint64_t nanoseconds);
bool terminal_has_input(struct terminal *terminal);
/* Never blocks: false when nothing is left. */
bool terminal_read(struct terminal *terminal, struct press *press);

/* The whole screen, as last drawn. */
struct area terminal_area(struct terminal *terminal);
/* Starts a new picture. */
void terminal_erase(struct terminal *terminal);
/* Sends what differs from the last time, which may be nothing. */
void terminal_show(struct terminal *terminal);
/* Makes the next terminal_show() send everything. */
void terminal_forget(struct terminal *terminal);
