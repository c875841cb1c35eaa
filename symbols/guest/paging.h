/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A guest kernel's virtual memory, through x86-64 page tables of 4 or 5 levels. */
#pragma once

#include "symbols/guest/sample.h"

#define GUEST_PAGE ((uint64_t)4096)
/* Linux's image lies in the gigabyte from here, and its modules in the next. */
#define GUEST_IMAGE_AREA 0xffffffff80000000
/* Page-table isolation puts a process's user tables in the page after its kernel tables. */
#define GUEST_PTI_BIT GUEST_PAGE

enum {
	GUEST_TOP_ENTRIES = 256,
	GUEST_TLB_ENTRIES = 256,
};

/* Only the upper half of the addresses can be read, so no guest process's memory is. */
struct guest_paging {
	struct memory memory; /* by virtual address */
	struct memory *frames;
	uint64_t root, frame_mask;
	unsigned levels;
	uint64_t top[GUEST_TOP_ENTRIES]; /* a copy, which outlasts the process that CR3 was of */
	struct {
		uint64_t page, frame;
	} tlb[GUEST_TLB_ENTRIES];
};

static inline bool guest_is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* `flag_bits` are set in entries but are no part of an address. False if the root is unreadable. */
bool guest_paging_init(struct guest_paging *paging, struct memory *frames, uint64_t cr3,
		       bool five_levels, uint64_t flag_bits);
/* Forgets the translations that were remembered. */
void guest_paging_flush(struct guest_paging *paging);
bool guest_paging_translate(struct guest_paging *paging, uint64_t address, uint64_t *physical);
/* Where Linux maps all of its memory, or 0. */
uint64_t guest_paging_direct_map(struct guest_paging *paging);
/* The first mapped page from `address` to `end`, or 0 if a bounded search finds none. */
uint64_t guest_paging_next(struct guest_paging *paging, uint64_t address, uint64_t end);

/*
 * For a source that has paused a vCPU in its kernel: copies its stacks into `room` bytes at `into`,
 * by `cr3` and the stack pointer, and sets the fields that describe the copy.
 */
void guest_copy_stack(struct memory *frames, struct raw_guest *guest, void *into, size_t room);
