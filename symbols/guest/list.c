// SPDX-License-Identifier: GPL-2.0-or-later
/* Walks a linked list of a guest that is running, and that may be hostile. */
#include "symbols/guest/kernel.h"

struct guest_list guest_list_start(struct guest_kernel *kernel, uint64_t head, size_t *budget)
{
	struct memory *memory = guest_kernel_memory(kernel);

	return (struct guest_list){ memory, head, head, memory_u64(memory, head), budget, false };
}

bool guest_list_next(struct guest_list *list)
{
	struct {
		uint64_t next, prev;
	} links;

	if (list->next == list->head)
		return false;
	list->is_broken = !*list->budget ||
			  !memory_read(list->memory, list->next, &links, sizeof(links)) ||
			  links.prev != list->node;
	if (list->is_broken)
		return false;
	--*list->budget;
	list->node = list->next;
	list->next = links.next;
	return true;
}
