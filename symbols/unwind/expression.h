// SPDX-License-Identifier: GPL-2.0-or-later
/* The DWARF expressions of unwind information, run on a sample's registers and stack. */
#pragma once

#include <elfutils/libdw.h>
#include <string.h>

#include "symbols/types.h"

struct expression {
	const Dwarf_Op *ops;
	size_t count; /* with 0, the register cannot be recovered */
};

struct rule_program {
	struct expression cfa;
	uint32_t changed; /* a bit for each register that has an expression */
	struct expression registers[32];
};

/* The part of a stack that was copied. */
struct stack_copy {
	const uint8_t *bytes;
	uint64_t start, size;
	const struct stack_gap *gaps;
	size_t gap_count;
	uint64_t used; /* up to the end of the highest word read */
	bool missed;   /* a read fell outside it */
};

static inline bool stack_copy_read(struct stack_copy *stack, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - stack->start, at = offset;

	for (size_t i = 0; i < stack->gap_count && offset + 8 > stack->gaps[i].offset; i++) {
		const struct stack_gap *gap = &stack->gaps[i];

		if (offset < (uint64_t)gap->offset + gap->size) {
			at = UINT64_MAX;
			break;
		}
		at -= gap->size;
	}

	if (at >= stack->size || stack->size - at < 8) {
		stack->missed = true;
		return false;
	}
	memcpy(value, stack->bytes + at, 8);
	stack->used = MAX(stack->used, at + 8);
	return true;
}

struct expression_input {
	const struct regs *regs;
	struct stack_copy *stack;
	uint64_t cfa;
};

/* `is_value` is false where the result is the address at which the value lies. */
bool expression_run(const struct expression *expression, const struct expression_input *input,
		    uint64_t *result, bool *is_value);
