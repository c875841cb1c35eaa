// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads words from the parts of a stack that a sample copied. */
#pragma once

#include <string.h>

#include "symbols/types.h"

struct stack_copy {
	const uint8_t *bytes; /* the pieces, one after another */
	const struct stack_piece *pieces;
	size_t piece_count;
	uint64_t used; /* of `bytes`, up to the end of the last word read */
	bool missed;   /* a read fell outside the pieces, */
	uint64_t missed_at;
};

static inline bool stack_copy_read(struct stack_copy *stack, uint64_t address, uint64_t *value)
{
	for (size_t i = 0, at = 0; i < stack->piece_count; at += stack->pieces[i++].size) {
		uint64_t offset = address - stack->pieces[i].address;

		if (offset < stack->pieces[i].size && stack->pieces[i].size - offset >= 8) {
			memcpy(value, stack->bytes + at + offset, 8);
			stack->used = MAX(stack->used, at + offset + 8);
			return true;
		}
	}
	stack->missed = true;
	stack->missed_at = address;
	return false;
}

/* The address at which copying stopped, or 0. */
static inline uint64_t stack_copy_end(const struct stack_copy *stack)
{
	const struct stack_piece *last =
		stack->piece_count ? &stack->pieces[stack->piece_count - 1] : NULL;

	return last ? last->address + last->size : 0;
}
