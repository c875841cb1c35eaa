// SPDX-License-Identifier: GPL-2.0-or-later
/* All that unwinding and naming need to know of an architecture. Registers have DWARF's numbers. */
#pragma once

#include "base/cursor.h"
#include "symbols/unwind/rule.h"
#include "symbols/types.h"

/* A piece of a PLT. */
struct stub {
	size_t size;   /* never 0 */
	uint64_t slot; /* the address in the GOT that it jumps through, or 0 if it is no stub */
	bool by_index; /* `slot` is an index in .rela.plt instead */
};

/* Machine code around an address that has no unwind information. */
struct code_window {
	const uint8_t *bytes;
	size_t size;
	size_t at;	/* the next instruction to run */
	bool has_start; /* the window starts where the function does */
	bool after_call;
	const uint8_t *prologue; /* the function's first bytes, however far off; or NULL */
	size_t prologue_size;
};

struct architecture {
	uint16_t elf_machine;
	uint8_t sp, fp;
	uint8_t return_address; /* the link register, or a column that stands for the pc */
	bool has_link_register;
	uint8_t red_zone;     /* the bytes below the stack pointer that a function may use */
	uint32_t preserved;   /* the registers that a call keeps */
	uint64_t code_mask;   /* the bits of a return address that are the address */
	struct rule at_entry; /* at a function's first instruction */

	uint64_t perf_mask;
	uint8_t perf_sp, perf_pc, perf_vg; /* the last is 0 without SVE */
	const int8_t *perf_numbers;	   /* by perf's number, up to perf_count; -1 for none */
	uint8_t perf_count;

	/* What a signal handler returns to, and where the interrupted registers then lie. */
	const char *sigreturn_code;
	uint8_t sigreturn_size;
	uint16_t context_offset;       /* from the stack pointer */
	uint16_t signal_stack_offset;  /* likewise, of uc_stack */
	const int8_t *context_numbers; /* a register for each word, and then comes the pc */
	uint8_t context_count;

	uint32_t slot_relocation, indirect_relocation;
	struct stub (*read_stub)(struct cursor code, uint64_t address);
	/* For code in a PLT, to which lld, mold and all linkers on arm64 give no rules. */
	bool (*stub_rule)(const struct code_window *code, struct rule *rule);
	/* Whether the 8 bytes before a return address end with a call. */
	bool (*ends_with_call)(const uint8_t code[8]);
	/* Where they lead if that is a direct call, which returns to `address`; or 0. */
	uint64_t (*call_target)(const uint8_t code[8], uint64_t address);
	/* How long the function is that starts the window, by its branches. */
	size_t (*measure)(const struct code_window *code);
	/* Works out a rule from the instructions themselves. */
	bool (*infer_rule)(const struct code_window *code, struct rule *rule);
};

extern const struct architecture architecture_x86_64, architecture_arm64;

/* NULL for one that cannot be unwound. */
const struct architecture *architecture_of(enum arch arch);
