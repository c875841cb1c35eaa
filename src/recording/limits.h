/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The limits of a recording that no single chunk shows: depths, counts and expansion. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "profile/chunk.h"

/* Starts as `{ 0 }`. */
struct limits {
	struct map segments; /* to the depths of their stacks and locations */
	uint64_t expanded;
};

void limits_deinit(struct limits *limits);
/* Checks a chunk that expanded to `size` bytes, and lies `offset` bytes into the file. */
bool limits_check(struct limits *limits, const struct chunk *chunk, size_t size, uint64_t offset,
		  struct error *err);
