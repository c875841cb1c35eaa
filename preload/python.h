/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies the calling thread's CPython frames into a record. */
#pragma once

#include "preload/ring.h"

/*
 * Whether the program is the interpreter, and has begun to take itself apart. It then frees every
 * object, even a cache that grew without end. A program that embeds one may go on after that.
 */
bool python_is_exiting(void);
/* Does nothing without a CPython of a known version. `in_loader` if the dynamic loader allocates.
 */
void python_add_frames(struct writer *writer, bool in_loader);
