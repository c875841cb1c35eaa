// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds and parses VMCOREINFO. */
#include "symbols/guest/vmcoreinfo.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/text.h"

#define FIRST_KEY "OSRELEASE="
/*
 * The page is allocated early, so it lies near the start of the guest's memory or of its part above
 * 4 GiB. In a VMM's mapping that part starts at a multiple of this, and at 4 GiB at most.
 */
#define LIKELY_STEP (256 * MIB)

enum {
	HEAD_BYTES = 16,
	EMPTY_CHUNK_PAGES = 16, /* listing a chunk takes as long as reading this many heads */
};

#define KEY(text, member, base)                                     \
	{                                                           \
		text "=", offsetof(struct vmcoreinfo, member), base \
	}

static const struct {
	const char *text;
	size_t offset;
	int base;
} keys[] = {
	KEY("SYMBOL(_stext)", stext, 16),
	KEY("SYMBOL(init_uts_ns)", uts_namespace, 16),
	KEY("OFFSET(uts_namespace.name)", uts_name_offset, 10),
	KEY("SYMBOL(init_top_pgt)", top_table, 16),
	KEY("NUMBER(phys_base)", phys_base, 10),
	KEY("NUMBER(pgtable_l5_enabled)", five_levels, 10),
	KEY("NUMBER(sme_mask)", sme_mask, 10),
	KEY("SYMBOL(kallsyms_num_syms)", kallsyms.count, 16),
	KEY("SYMBOL(kallsyms_names)", kallsyms.names, 16),
	KEY("SYMBOL(kallsyms_token_table)", kallsyms.token_table, 16),
	KEY("SYMBOL(kallsyms_token_index)", kallsyms.token_index, 16),
	KEY("SYMBOL(kallsyms_offsets)", kallsyms.offsets, 16),
	KEY("SYMBOL(kallsyms_relative_base)", kallsyms.relative_base, 16),
};

bool vmcoreinfo_read(struct memory *memory, uint64_t address, struct vmcoreinfo *info)
{
	char text[GUEST_PAGE + 1] = "", *rest = text;

	*info = (struct vmcoreinfo){ .found_at = address };
	if (!memory_read(memory, address, text, GUEST_PAGE) || !text_starts_with(text, FIRST_KEY))
		return false;
	info->hash = XXH3_64bits(text, strlen(text));
	snprintf(info->release, sizeof(info->release), "%s",
		 strsep(&rest, "\n") + strlen(FIRST_KEY));
	for (const char *line; (line = strsep(&rest, "\n"));)
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			if (text_starts_with(line, keys[i].text))
				*(uint64_t *)((char *)info + keys[i].offset) =
					strtoull(line + strlen(keys[i].text), NULL, keys[i].base);
	return *info->release && guest_is_kernel_address(info->stext);
}

bool vmcoreinfo_is_release_at(const struct vmcoreinfo *info, struct memory *memory,
			      uint64_t address)
{
	char release[UTS_FIELD_BYTES];
	size_t size = strlen(info->release) + 1;

	return memory_read(memory, address, release, size) && !memcmp(release, info->release, size);
}

void vmcoreinfo_scan_init(struct vmcoreinfo_scan *scan, struct guest_ram *ram)
{
	*scan = (struct vmcoreinfo_scan){ .ram = ram };
	vec_for_each(extent, &ram->extents) {
		uint64_t start = extent->start;

		for (; start - extent->start < 4 * GIB && extent->end - start > LIKELY_STEP;
		     start += LIKELY_STEP)
			vec_push(&scan->left, (struct guest_extent){ start, start + LIKELY_STEP });
		vec_push(&scan->left, (struct guest_extent){ start, extent->end });
	}
}

void vmcoreinfo_scan_deinit(struct vmcoreinfo_scan *scan)
{
	vec_free(&scan->left);
}

int vmcoreinfo_scan_next(struct vmcoreinfo_scan *scan, uint64_t pages[GUEST_CHUNK_PAGES])
{
	struct memory *memory = scan->ram->memory;
	struct memory_range ranges[GUEST_CHUNK_PAGES];
	char heads[GUEST_CHUNK_PAGES][HEAD_BYTES];
	int found = 0;

	if (!scan->left.count)
		return -1;
	scan->next %= scan->left.count;

	struct guest_extent *extent = &scan->left.at[scan->next];
	uint64_t end = extent->start + MIN(extent->end - extent->start, GUEST_CHUNK);
	size_t count = scan->ram->list_pages(scan->ram, extent->start, end, pages);

	scan->pages_seen += MAX(count, EMPTY_CHUNK_PAGES);
	extent->start = end;
	if (end == extent->end)
		vec_remove(&scan->left, scan->next, 1);
	else
		scan->next++;
	for (size_t i = 0; i < count; i++)
		ranges[i] = (struct memory_range){ pages[i], heads[i], HEAD_BYTES };
	/* Each round ends at a page that could not be read, which is skipped. */
	for (size_t i = 0; i < count; i++) {
		for (size_t last = i + memory->read(memory, ranges + i, count - i); i < last; i++) {
			scan->pages_read++;
			scan->pages_with_zeros += memmem(heads[i], HEAD_BYTES, "\0", 2) != NULL;
			if (!memcmp(heads[i], FIRST_KEY, strlen(FIRST_KEY)))
				pages[found++] = ranges[i].address;
		}
	}
	return found;
}
