/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies the calling thread's CPython frames into a record. */
#pragma once

#include "preload/ring.h"

/* Does nothing without a CPython of a known version. `in_loader` if the dynamic loader allocates.
 */
void python_add_frames(struct writer *writer, bool in_loader);
