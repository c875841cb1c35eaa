/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells whether a process has a runtime that manages a heap of its own. */
#pragma once

struct space;

/* That heap, as a message names it: "the JVM's heap". Or NULL. */
const char *runtime_own_heap(const struct space *space);
