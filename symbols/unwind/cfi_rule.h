// SPDX-License-Identifier: GPL-2.0-or-later
/* Has libdw run one function's call frame instructions, and turns the result into a rule. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "symbols/arch/arch.h"

/* `eh_frame` is from cfi_entry_extract(). A rule's expressions are kept in `programs`. */
bool cfi_rule_read(const struct buffer *eh_frame, const struct architecture *arch, uint64_t address,
		   struct arena *programs, struct rule *rule);
