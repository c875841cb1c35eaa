/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies the calling thread's registers and stack into a record. */
#pragma once

#include "preload/ring.h"

struct stack_extent {
	uintptr_t start;
	uint64_t words;
	bool reaches_top;
};

/* In the order of PRELOAD_REGISTER_MASK. */
static inline __attribute__((always_inline)) void
stack_save_registers(uint64_t registers[PRELOAD_REGISTERS])
{
#ifdef __aarch64__
	__asm__ volatile("stp x19, x20, [%0]\n"
			 "stp x21, x22, [%0, 16]\n"
			 "stp x23, x24, [%0, 32]\n"
			 "stp x25, x26, [%0, 48]\n"
			 "stp x27, x28, [%0, 64]\n"
			 "stp x29, x30, [%0, 80]\n"
			 "mov x16, sp\n"
			 "adr x17, .\n"
			 "stp x16, x17, [%0, 96]"
			 :
			 : "r"(registers)
			 : "x16", "x17", "memory");
#else
	__asm__ volatile("mov %%rbx, (%0)\n"
			 "mov %%rbp, 8(%0)\n"
			 "mov %%rsp, 16(%0)\n"
			 "lea (%%rip), %%rax\n"
			 "mov %%rax, 24(%0)\n"
			 "mov %%r12, 32(%0)\n"
			 "mov %%r13, 40(%0)\n"
			 "mov %%r14, 48(%0)\n"
			 "mov %%r15, 56(%0)"
			 :
			 : "r"(registers)
			 : "rax", "memory");
#endif
}

/* How much to copy of the stack that has this pointer. */
struct stack_extent stack_extent_at(uintptr_t pointer);
/* Also sets the sample's `stack_words` and `stack_end`. */
void stack_add(struct writer *writer, const struct stack_extent *stack,
	       struct preload_sample *sample);
