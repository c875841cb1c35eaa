// SPDX-License-Identifier: GPL-2.0-or-later
/* Walks a guest's page tables. */
#include "symbols/guest/paging.h"

#include <string.h>

#define ENTRY_PRESENT 1
#define ENTRY_HUGE 0x80
#define ENTRY_FRAME 0x000ffffffffff000
/* Below these lie a hypervisor's own range and the LDT. KASLR moves the direct map only up. */
#define DIRECT_MAP_4_LEVELS 0xffff888000000000
#define DIRECT_MAP_5_LEVELS 0xff11000000000000
#define STACK_BYTES (16 * KIB)

enum {
	TABLE_ENTRIES = 512,
	BATCH_PARTS = 256,
	NEXT_STEPS_MAX = 8 * TABLE_ENTRIES,
};

/* How much one entry maps, where level 1 maps pages. */
static uint64_t level_span(unsigned level)
{
	return (uint64_t)1 << (3 + 9 * level);
}

/* Sets `span` to what the last entry that was looked at covers. */
static bool paging_walk(struct guest_paging *paging, uint64_t address, uint64_t *physical,
			uint64_t *span)
{
	unsigned level = paging->levels;

	*span = level_span(level);
	if (address < -(*span * GUEST_TOP_ENTRIES))
		return false;

	uint64_t entry = paging->top[address / *span % GUEST_TOP_ENTRIES];

	while (entry & ENTRY_PRESENT && level > 1 && !(level <= 3 && entry & ENTRY_HUGE)) {
		*span = level_span(--level);
		entry = memory_u64(paging->frames, (entry & paging->frame_mask) +
							   address / *span % TABLE_ENTRIES * 8);
	}
	*physical = (entry & paging->frame_mask & -*span) | (address & (*span - 1));
	return entry & ENTRY_PRESENT;
}

bool guest_paging_translate(struct guest_paging *paging, uint64_t address, uint64_t *physical)
{
	uint64_t page = address & -GUEST_PAGE, frame, span;
	size_t slot = page / GUEST_PAGE % GUEST_TLB_ENTRIES;

	if (!page || paging->tlb[slot].page != page) {
		if (!paging_walk(paging, page, &frame, &span))
			return false;
		paging->tlb[slot].page = page;
		paging->tlb[slot].frame = frame;
	}
	*physical = paging->tlb[slot].frame + address % GUEST_PAGE;
	return true;
}

/* The physical range that the rest of `range` starts with. A long one goes by huge pages. */
static bool paging_find_part(struct guest_paging *paging, const struct memory_range *range,
			     size_t done, struct memory_range *part)
{
	uint64_t address = range->address + done, left = range->size - done, span = GUEST_PAGE;
	bool found = left > GUEST_PAGE ? paging_walk(paging, address, &part->address, &span)
				       : guest_paging_translate(paging, address, &part->address);

	part->into = (char *)range->into + done;
	part->size = MIN(left, span - address % span);
	return found;
}

/* Passes the parts on in batches, since each call to a hypervisor is slow. */
static size_t paging_read(struct memory *memory, const struct memory_range *ranges, size_t count)
{
	struct guest_paging *paging = CONTAINER_OF(memory, struct guest_paging, memory);
	struct memory_range parts[BATCH_PARTS];
	size_t owners[BATCH_PARTS], index = 0, done = 0;

	while (index < count) {
		size_t gathered = 0;

		while (index < count && gathered < BATCH_PARTS) {
			if (done == ranges[index].size) {
				index++;
				done = 0;
			} else if (paging_find_part(paging, &ranges[index], done,
						    &parts[gathered])) {
				owners[gathered] = index;
				done += parts[gathered++].size;
			} else {
				count = index;
			}
		}

		size_t got = gathered ? paging->frames->read(paging->frames, parts, gathered) : 0;

		if (got < gathered)
			return owners[got];
	}
	return count;
}

bool guest_paging_init(struct guest_paging *paging, struct memory *frames, uint64_t cr3,
		       bool five_levels, uint64_t flag_bits)
{
	*paging = (struct guest_paging){ .memory.read = paging_read,
					 .frames = frames,
					 .frame_mask = ENTRY_FRAME & ~flag_bits,
					 .levels = five_levels ? 5 : 4 };
	paging->root = cr3 & paging->frame_mask;
	return memory_read(frames, paging->root + GUEST_PAGE / 2, paging->top, sizeof(paging->top));
}

void guest_paging_flush(struct guest_paging *paging)
{
	memset(paging->tlb, 0, sizeof(paging->tlb));
}

uint64_t guest_paging_next(struct guest_paging *paging, uint64_t address, uint64_t end)
{
	uint64_t physical, span;

	for (unsigned steps = 0; address && address < end && steps < NEXT_STEPS_MAX; steps++) {
		if (paging_walk(paging, address, &physical, &span))
			return address;
		address = (address & -span) + span;
	}
	return 0;
}

uint64_t guest_paging_direct_map(struct guest_paging *paging)
{
	uint64_t from = paging->levels == 5 ? DIRECT_MAP_5_LEVELS : DIRECT_MAP_4_LEVELS;

	return guest_paging_next(paging, from, UINT64_MAX) & -GIB;
}

/* Adds a piece that reaches to the guard page above the stack. */
static void copy_piece(struct guest_paging *paging, struct raw_guest *guest, uint64_t address,
		       char *into, size_t room)
{
	size_t most = MIN(room - guest->stack_size, STACK_BYTES), size = 0;

	guest->copy_end = COPY_END_LIMIT;
	for (size_t part; size < most; size += part) {
		part = MIN(most - size, GUEST_PAGE - (address + size) % GUEST_PAGE);
		if (!memory_read(&paging->memory, address + size, into + guest->stack_size + size,
				 part)) {
			guest->copy_end = COPY_END_ABSENT;
			break;
		}
	}
	if (size)
		guest->pieces[guest->piece_count++] = (struct stack_piece){ address, size };
	guest->stack_size += (uint32_t)size;
}

void guest_copy_stack(struct memory *frames, struct raw_guest *guest, void *into, size_t room)
{
	uint64_t sp = guest->registers[GUEST_SP], link;
	struct guest_paging paging;

	guest->stack = into;
	guest->stack_size = guest->piece_count = 0;
	if (!guest_paging_init(&paging, frames, guest->cr3, guest->five_levels, 0))
		return;
	copy_piece(&paging, guest, sp, into, room);
	if (guest->stack_size < sizeof(link))
		return;
	/* The top of an interrupt stack holds the stack pointer of the task that it interrupted. */
	memcpy(&link, (char *)into + guest->stack_size - sizeof(link), sizeof(link));
	if (guest_is_kernel_address(link) && link % 8 == 0 && link - sp >= guest->stack_size)
		copy_piece(&paging, guest, link, into, room);
}
