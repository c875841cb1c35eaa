// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * How to get from one frame to its caller's. The CFA is the stack pointer before the call:
 *
 *      | caller's frame |
 *      +----------------+ <- CFA = cfa_register + cfa_offset
 *      | return address |    CFA + 8 * slot
 *      | saved registers|
 *      | locals         |
 *      +----------------+ <- stack pointer
 */
#pragma once

#include "base/macros.h"

enum rule_kind {
	RULE_NONE,	    /* nothing is known: try the frame pointer */
	RULE_OFFSETS,	    /* nearly all of them: see above */
	RULE_PROGRAM,	    /* it takes DWARF expressions */
	RULE_OUTERMOST,	    /* there is no caller */
	RULE_SIGNAL,	    /* the kernel's signal frame lies at the stack pointer */
	RULE_UNREADABLE,    /* as RULE_NONE, because the file is gone */
	RULE_FRAME_POINTER, /* the code shows that the frame pointer is this function's own */
	RULE_NO_CALL,	    /* no call returns here, so the step that led here was wrong */
};

enum {
	RULE_SLOTS = 13
};

struct rule {
	uint8_t kind;
	uint8_t cfa_register;
	bool inferred : 1;	   /* from machine code, so its result needs checking */
	bool no_frame_pointer : 1; /* the function's prologue does not set one */
	bool by_return; /* code may return here though no call was made, so the address is exact */
	int32_t cfa_offset;
	uint32_t saved;		   /* a bit for each register that has a slot */
	int16_t slots[RULE_SLOTS]; /* in the order of those bits */
	uint8_t pushes;		   /* how many more words a PLT stub may have put on the stack */
	bool cfa_is_loaded; /* the word at cfa_register + cfa_load_offset stands for the register */
	union {
		int32_t cfa_load_offset;
		const struct rule_program *program;
	};
};

/* Adds a register above those that the rule has. False if its place does not fit a slot. */
static inline bool rule_save(struct rule *rule, unsigned number, int64_t offset)
{
	int count = __builtin_popcount(rule->saved);

	if (count == RULE_SLOTS || offset % 8 || offset / 8 != (int16_t)(offset / 8))
		return false;
	rule->slots[count] = (int16_t)(offset / 8);
	rule->saved |= 1u << number;
	return true;
}
