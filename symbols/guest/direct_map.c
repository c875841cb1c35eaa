// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A guest's memory as its kernel's direct map shows it, entered by a vCPU's CR3. This needs no
 * list of the guest's pages, and no physical addresses, which a Xen PV domain does not have.
 */
#include "symbols/guest/vmcoreinfo.h"

/* No hole in a machine's memory is this large, and the kernel's next area is further away. */
#define HOLE_MAX (2048 * GIB)

enum {
	GIGABYTES_MAX = 16384
};

struct direct_map {
	struct guest_ram ram;
	struct guest_memory *frames;
	struct guest_paging paging;
	uint64_t kernel_table; /* its address in `frames`, once a kernel is attached */
};

static size_t direct_map_list_pages(struct guest_ram *ram, uint64_t start, uint64_t end,
				    uint64_t pages[GUEST_CHUNK_PAGES])
{
	struct direct_map *self = CONTAINER_OF(ram, struct direct_map, ram);
	size_t count = 0;

	for (uint64_t page = guest_paging_next(&self->paging, start, end); page && page < end;
	     page += GUEST_PAGE)
		pages[count++] = page;
	return count;
}

static bool direct_map_attach(struct guest_ram *ram, const struct vmcoreinfo *info,
			      struct guest_paging *paging)
{
	struct direct_map *self = CONTAINER_OF(ram, struct direct_map, ram);

	return vmcoreinfo_is_release_at(info, ram->memory, vmcoreinfo_release_address(info)) &&
	       guest_paging_translate(&self->paging, info->top_table, &self->kernel_table) &&
	       guest_paging_init(paging, &self->frames->memory, self->kernel_table,
				 self->paging.levels == 5, info->sme_mask);
}

static bool direct_map_has_ended(struct guest_ram *ram)
{
	struct direct_map *self = CONTAINER_OF(ram, struct direct_map, ram);
	uint64_t entry;

	return !memory_read(&self->frames->memory, self->kernel_table ?: self->paging.root, &entry,
			    sizeof(entry));
}

static void direct_map_destroy(struct guest_ram *ram)
{
	struct direct_map *self = CONTAINER_OF(ram, struct direct_map, ram);

	self->frames->destroy(self->frames);
	vec_free(&ram->extents);
	free(self);
}

/* The start of the direct map, or 0 if these are not Linux's kernel tables. */
static uint64_t direct_map_enter(struct direct_map *self, uint64_t cr3, bool five_levels)
{
	if (!guest_paging_init(&self->paging, &self->frames->memory, cr3, five_levels, 0))
		return 0;

	uint64_t start = guest_paging_direct_map(&self->paging);

	/* The user tables of page-table isolation map a few pages of it, but not its first ones. */
	return start < -HOLE_MAX && guest_paging_next(&self->paging, start, start + MIB) ? start
											 : 0;
}

struct guest_ram *guest_ram_of_vcpu(struct guest_memory *frames, uint64_t cr3, bool five_levels,
				    struct error *err)
{
	struct direct_map *self = mem_new(struct direct_map);

	self->frames = frames;
	self->ram = (struct guest_ram){ .memory = &self->paging.memory,
					.list_pages = direct_map_list_pages,
					.attach = direct_map_attach,
					.has_ended = direct_map_has_ended,
					.destroy = direct_map_destroy };

	uint64_t start = direct_map_enter(self, cr3, five_levels);

	if (!start && cr3 & GUEST_PTI_BIT)
		start = direct_map_enter(self, cr3 - GUEST_PTI_BIT, five_levels);
	if (!start) {
		direct_map_destroy(&self->ram);
		error_set(err, "its page tables are not those of Linux on x86-64");
		return NULL;
	}

	uint64_t end = start + GIB;

	for (unsigned i = 0; i < GIGABYTES_MAX; i++) {
		uint64_t next = guest_paging_next(&self->paging, end, -HOLE_MAX) & -GIB;

		if (!next || next - end >= HOLE_MAX)
			break;
		if (next != end) {
			vec_push(&self->ram.extents, (struct guest_extent){ start, end });
			start = next;
		}
		end = next + GIB;
	}
	vec_push(&self->ram.extents, (struct guest_extent){ start, end });
	return &self->ram;
}
