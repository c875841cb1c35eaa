/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies the calling thread's CPython frames into a record. */
#pragma once

#include "preload/ring.h"

/* Does nothing unless the thread has a state in an interpreter whose version is known. */
void python_add_frames(struct writer *writer);
