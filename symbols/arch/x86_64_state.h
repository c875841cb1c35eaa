// SPDX-License-Identifier: GPL-2.0-or-later
/* What instructions do to the registers and the stack, in terms of how things were before. */
#pragma once

#include <capstone.h>

#include "symbols/arch/x86_64.h"

enum {
	/* As a base: the stack pointer after it was rounded down by an unknown amount. */
	REALIGNED = RIP
};

/* base + offset; or if it is loaded, the word at base + load_offset, + offset. */
struct x86_value {
	bool known, loaded;
	uint8_t base;
	int64_t load_offset, offset;
};

struct x86_state {
	struct x86_value registers[RIP];
	/* Where each register was first saved on the stack, and last loaded from it. */
	struct x86_value pushed[RIP], popped[RIP];
	/* Scratch registers that were put on the stack: one may be the old stack pointer. */
	struct {
		struct x86_value address, value;
	} stores[8];
	size_t store_count;
};

void x86_state_init(struct x86_state *state);
/* For any instruction but jumps and returns. It must have been decoded with details. */
void x86_state_apply(struct x86_state *state, const cs_insn *instruction);

/* Whether they differ by a known amount. */
static inline bool x86_values_relate(const struct x86_value *a, const struct x86_value *b)
{
	return a->known && b->known && a->base == b->base && a->loaded == b->loaded &&
	       a->load_offset == b->load_offset;
}

static inline bool x86_values_equal(const struct x86_value *a, const struct x86_value *b)
{
	return x86_values_relate(a, b) && a->offset == b->offset;
}
