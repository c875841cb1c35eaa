/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Many small allocations that never move and are freed together. Starts as `{ 0 }`. */
#pragma once

#include "base/macros.h"

struct arena {
	struct arena_block *used, *spare;
	char *next;
	size_t left;
	size_t size; /* bytes handed out */
};

/* Aligned to 8 bytes, and not zeroed. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
/* Frees every allocation, and keeps about `keep` bytes of blocks for reuse. */
void arena_reset(struct arena *arena, size_t keep);
void arena_deinit(struct arena *arena);
