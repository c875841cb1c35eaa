// SPDX-License-Identifier: GPL-2.0-or-later
/* What only the unwinder asks of a binary. binary.h has the rest of binary_tables.c. */
#pragma once

#include "symbols/elf/binary.h"

/* As binary_rule(), from the machine code alone: a second opinion on the unwind information. */
struct rule binary_code_rule(struct binary *binary, uint64_t offset, bool after_call);
