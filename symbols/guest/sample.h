/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a source of samples and the readers of a guest's memory give each other. x86-64 only. */
#pragma once

#include "base/error.h"
#include "symbols/runtime/memory.h"
#include "symbols/types.h"

enum {
	GUEST_NAME_BYTES = 16, /* Linux's TASK_COMM_LEN */
	GUEST_PIECES_MAX = 4,
};

/* In the order of their DWARF numbers. */
enum guest_register {
	GUEST_AX,
	GUEST_DX,
	GUEST_CX,
	GUEST_BX,
	GUEST_SI,
	GUEST_DI,
	GUEST_BP,
	GUEST_SP,
	GUEST_R8,
	GUEST_R10 = 10,
	GUEST_R13 = 13,
	GUEST_REGISTERS = 16
};

/*
 * A guest's memory, by the addresses that its page tables hold: physical ones, or machine addresses
 * in a Xen PV domain. One thread uses it at a time, but not always the same one.
 */
struct guest_memory {
	struct memory memory;
	void (*destroy)(struct guest_memory *memory);
};

/* How a source reads a vCPU's current process at the sample, when it may be gone a moment later. */
struct guest_task_layout {
	uint64_t serial; /* of the boot that it is for; never 0 */
	uint64_t root;	 /* the physical address of the kernel's own top page table */
	uint64_t
		current; /* added to the kernel's GS base, the address of a task_struct's address */
	uint32_t pid;	 /* of the VMM */
	uint32_t group_leader, tgid, comm; /* offsets in task_struct */
};

/* A vCPU at a sample. Its instruction pointer is the sample's `ip`. */
struct raw_guest {
	uint64_t registers[GUEST_REGISTERS];
	uint32_t valid;	   /* a bit for each register that is known */
	bool five_levels;  /* CR4.LA57 */
	uint64_t cr3;	   /* a byte address, with any flags in its low 12 bits; 0 if unknown */
	bool cr3_is_stale; /* it is from an earlier exit: it maps the kernel, but names no process
			    */

	/* Copies of kernel stacks. The first starts at the stack pointer. */
	struct stack_piece pieces[GUEST_PIECES_MAX];
	uint8_t piece_count;
	uint8_t copy_end;    /* enum copy_end */
	uint32_t stack_size; /* of all pieces */
	const void *stack;   /* their bytes, one after another */

	/* The current task's tgid and its group leader's comm, where `layout` is not 0. */
	uint64_t layout; /* the serial of the guest_task_layout that they were read by */
	uint32_t pid;
	char name[GUEST_NAME_BYTES];

	/* NULL where the sample's process is a VMM that maps the memory. Called in any thread. */
	struct guest_memory *(*open_memory)(uint32_t id, struct error *err);
	uint32_t memory_id;
};

/* The layouts that the resolver has learnt, for a source to pass on. Safe in any thread. */
struct guest_task_layouts;

struct guest_task_layouts *guest_task_layouts_create(void);
void guest_task_layouts_destroy(struct guest_task_layouts *layouts);
/* Replaces one for the same VMM that has not been taken. */
void guest_task_layouts_put(struct guest_task_layouts *layouts,
			    const struct guest_task_layout *layout);
/* False when there is no new one. */
bool guest_task_layouts_take(struct guest_task_layouts *layouts, struct guest_task_layout *layout);
