/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens files as soon as they are mapped, on a thread of its own, and holds them until the resolver
 * gets to their mappings. A short program may be deleted by then. Safe in any thread.
 */
#pragma once

#include "symbols/types.h"

struct preopen;

struct preopen *preopen_create(void);
void preopen_destroy(struct preopen *preopen);
/* Never blocks. `key` is the file's identity. */
void preopen_request(struct preopen *preopen, uint64_t key, const struct mapping *mapping,
		     const char *path, uint32_t tid);
/* Hands over the file's descriptor, or returns -1. */
int preopen_take(struct preopen *preopen, uint64_t key);
