/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and parses VMCOREINFO: the page of text in which Linux describes itself for crash dumps. */
#pragma once

#include "symbols/guest/ram.h"

enum {
	UTS_FIELD_BYTES = 65
};

/* Addresses are virtual, with KASLR applied, and 0 where the text has none. */
struct vmcoreinfo {
	uint64_t found_at; /* in the guest_ram */
	uint64_t hash;	   /* of the text */
	char release[UTS_FIELD_BYTES];
	uint64_t stext, uts_namespace, uts_name_offset;
	uint64_t top_table, phys_base, five_levels, sme_mask; /* x86-64 only */
	struct {
		uint64_t count, names, token_table, token_index, offsets, relative_base;
	} kallsyms; /* from Linux 6.0 */
};

bool vmcoreinfo_read(struct memory *memory, uint64_t address, struct vmcoreinfo *info);

/* The physical address of a place in the kernel's image; not so under Xen PV. */
static inline uint64_t vmcoreinfo_physical(const struct vmcoreinfo *info, uint64_t address)
{
	return address - GUEST_IMAGE_AREA + info->phys_base;
}

/* Where the image holds the release too, which tells it from another kernel's. */
static inline uint64_t vmcoreinfo_release_address(const struct vmcoreinfo *info)
{
	return info->uts_namespace + info->uts_name_offset + 2 * (uint64_t)UTS_FIELD_BYTES;
}

bool vmcoreinfo_is_release_at(const struct vmcoreinfo *info, struct memory *memory,
			      uint64_t address);

/* Goes through a guest's memory a chunk at a time, the likely places first. */
struct vmcoreinfo_scan {
	struct guest_ram *ram;
	VEC(struct guest_extent) left;
	size_t next;
	uint64_t pages_seen, pages_read;
	uint64_t pages_with_zeros; /* in their first bytes, as ciphertext hardly ever has */
};

void vmcoreinfo_scan_init(struct vmcoreinfo_scan *scan, struct guest_ram *ram);
void vmcoreinfo_scan_deinit(struct vmcoreinfo_scan *scan);
/* Lists the next chunk's pages that start like VMCOREINFO, and gives their number; -1 at the end.
 */
int vmcoreinfo_scan_next(struct vmcoreinfo_scan *scan, uint64_t pages[GUEST_CHUNK_PAGES]);
