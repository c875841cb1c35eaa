/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A guest's memory before anything is known of it: where to look for a kernel, and how to enter. */
#pragma once

#include "base/vec.h"
#include "symbols/guest/paging.h"

struct vmcoreinfo;

enum {
	GUEST_CHUNK_PAGES = 512
};

#define GUEST_CHUNK (GUEST_CHUNK_PAGES * GUEST_PAGE)

struct guest_extent {
	uint64_t start, end;
};

/* Its addresses are its own: a VMM's virtual ones, or those of the guest's direct map. */
struct guest_ram {
	struct memory *memory;
	VEC(struct guest_extent) extents;
	/* Lists the pages of a chunk that can be read without bringing them into memory. */
	size_t (*list_pages)(struct guest_ram *ram, uint64_t start, uint64_t end,
			     uint64_t pages[GUEST_CHUNK_PAGES]);
	/* Sets up the paging of the kernel that is described, if it is here. It lasts until the
	 * next call. */
	bool (*attach)(struct guest_ram *ram, const struct vmcoreinfo *info,
		       struct guest_paging *paging);
	/* Whether the VM is gone, with all of its memory. */
	bool (*has_ended)(struct guest_ram *ram);
	void (*destroy)(struct guest_ram *ram);
};

/* vmm.c: the memory that a VMM maps. */
struct guest_ram *guest_ram_of_vmm(uint32_t pid, struct error *err);
/* direct_map.c: the memory that a vCPU's page tables map. Takes over `frames`, even on failure. */
struct guest_ram *guest_ram_of_vcpu(struct guest_memory *frames, uint64_t cr3, bool five_levels,
				    struct error *err);
