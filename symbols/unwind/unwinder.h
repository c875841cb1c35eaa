/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinds a sample's user stack. symbols.h includes this, and says which threads may call it. */
#pragma once

#include "symbols/types.h"

struct frame;
struct space;
struct symbols;
struct unwinder; /* one thread's cache of unwind rules */

struct unwind_input {
	uint64_t time;
	const struct regs *regs;
	const uint8_t
		*stack; /* the pieces, or else the bytes from the stack pointer up; not aligned */
	size_t stack_size;
	const struct stack_piece *pieces;
	size_t piece_count;
	enum copy_end copy_end;
	uint64_t precise_pc; /* where the event was, if the registers are from later; or 0 */
	uint32_t tid;
	const void
		*chain; /* the kernel's frame-pointer chain, if it came with `stack`; not aligned */
	size_t chain_count;
	const void *payload; /* what was copied of a runtime's structures; not aligned */
	size_t payload_size;
};

enum unwind_flag {
	UNWIND_HOLDS_GIL = 1 << 0,
	UNWIND_WAITS_FOR_GIL = 1 << 1,
	UNWIND_REACHED_TOP = 1 << 2,   /* of the thread's own stack, and not of a coroutine's */
	UNWIND_READS_PROCESS = 1 << 3, /* its runtime's structures, or its list of generated code */
};

struct unwind_result {
	const struct frame *frames; /* leaf first, at least one; valid until the next run */
	size_t count;
	enum stack_end end;
	size_t stack_used; /* how many of the stack's bytes it took to get there */
	unsigned flags;	   /* enum unwind_flag */
};

enum {
	UNWIND_GROUP_MAX = 16
};

struct unwind_job {
	struct space *space;
	struct unwind_input input;
	struct unwind_result result;
};

struct unwinder *unwinder_create(struct symbols *symbols);
void unwinder_destroy(struct unwinder *unwinder);
struct unwind_result unwinder_run(struct unwinder *unwinder, struct space *space,
				  const struct unwind_input *input);
/* The same for up to UNWIND_GROUP_MAX stacks, which is faster than one by one. */
void unwinder_run_group(struct unwinder *unwinder, struct unwind_job *jobs, size_t count);
/* The same for a frame-pointer chain, leaf first, that the kernel has walked. `regs` may be NULL.
 */
struct unwind_result unwinder_follow(struct unwinder *unwinder, struct space *space,
				     const struct unwind_input *input, const uint64_t *chain,
				     size_t count);

/* The registers to ask perf_event_open for, on this machine. */
uint64_t regs_perf_mask(enum arch arch);
/* The stack pointer in such a dump as the next one takes, or 0. */
uint64_t regs_perf_sp(enum arch arch, uint64_t mask, const void *values);
/* From perf's dump: one unaligned 64-bit value for each bit of `mask`. */
void regs_from_perf(struct regs *regs, enum arch arch, uint64_t mask, const void *values,
		    bool is_32bit);
