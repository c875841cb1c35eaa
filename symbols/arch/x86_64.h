// SPDX-License-Identifier: GPL-2.0-or-later
/* What the two files on x86-64 share. */
#pragma once

#include "symbols/arch/arch.h"

/* clang-format off */
enum x86_64_register {
	RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP
};
/* clang-format on */

#define X86_64_PRESERVED (1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15)

size_t x86_64_measure(const struct code_window *code);
bool x86_64_infer_rule(const struct code_window *code, struct rule *rule);
