// SPDX-License-Identifier: GPL-2.0-or-later
/* The DWARF expressions of unwind information, run on a sample's registers and stack. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/unwind/stack_copy.h"

struct expression {
	const Dwarf_Op *ops;
	size_t count; /* with 0, the register cannot be recovered */
};

struct rule_program {
	struct expression cfa;
	uint32_t changed; /* a bit for each register that has an expression */
	struct expression registers[32];
};

struct expression_input {
	const struct regs *regs;
	struct stack_copy *stack;
	uint64_t cfa;
};

/* `is_value` is false where the result is the address at which the value lies. */
bool expression_run(const struct expression *expression, const struct expression_input *input,
		    uint64_t *result, bool *is_value);
