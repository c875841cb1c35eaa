/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The current task's stacks, from any context. Nothing here sleeps or faults a page in. */
#ifndef SAMPLETOP_STACK_H
#define SAMPLETOP_STACK_H

#include <linux/ptrace.h>
#include <linux/sizes.h>

#include "abi.h"

#define ST_STACK_MAX_BYTES SZ_1M
#define ST_KERNEL_FRAMES 127
#define ST_KERNEL_SCRATCH (ST_KERNEL_FRAMES + 32) /* with the frames of the handler itself */

/*
 * Writes the kernel call chain from `leaf`, an address in one of the caller's callers or one that
 * was interrupted, and returns its length. `out` has room for ST_KERNEL_SCRATCH frames.
 */
unsigned int st_stack_kernel(u64 *out, unsigned long leaf, bool *cut);

/* The user registers of the current task, or NULL. `interrupted` may be NULL. */
struct pt_regs *st_stack_user_regs(struct pt_regs *interrupted);

/* Where a user stack goes, and how that went. */
struct st_stack_output {
	u8 *next; /* advances */
	u8 *end;
	u32 left; /* how many more bytes of the stack, or of return addresses, it may take */
	enum sampletop_stack_end why; /* END_RING_FULL if it came to `end` */
};

/* Writes runs. `first_sp` is the thread's at birth, or 0; `extras` is STACK_EXTRAS. */
void st_stack_copy(struct st_stack_output *out, struct pt_regs *user, unsigned long first_sp,
		   bool extras);

/* Writes return addresses. */
void st_stack_walk(struct st_stack_output *out, struct pt_regs *user);

#endif
