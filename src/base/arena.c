// SPDX-License-Identifier: GPL-2.0-or-later
/* An arena allocator, as a list of blocks. */
#include "base/arena.h"

#include <string.h>

#include "base/mem.h"

struct arena_block {
	struct arena_block *next;
	size_t size;
	char bytes[];
};

static void arena_add_block(struct arena *arena, size_t size)
{
	struct arena_block **link = &arena->spare;

	while (*link && (*link)->size < size)
		link = &(*link)->next;

	struct arena_block *block = *link;

	if (block) {
		*link = block->next;
	} else {
		size = MAX(size * (size < MIB ? 4 : 1), CLAMP(arena->size, 4 * KIB, MIB));
		block = mem_resize(NULL, 1, sizeof(*block) + size);
		block->size = size;
	}
	block->next = arena->used;
	arena->used = block;
	arena->next = block->bytes;
	arena->left = block->size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = roundup(size, 8);
	if (size > arena->left || !arena->next)
		arena_add_block(arena, size);
	arena->next += size;
	arena->left -= size;
	arena->size += size;
	return arena->next - size;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}

void arena_reset(struct arena *arena, size_t keep)
{
	struct arena_block *lists[] = { arena->used, arena->spare };

	*arena = (struct arena){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (struct arena_block *block = lists[i], *next; block; block = next) {
			next = block->next;
			if (block->size > keep) {
				free(block);
				continue;
			}
			keep -= block->size;
			block->next = arena->spare;
			arena->spare = block;
		}
	}
}

void arena_deinit(struct arena *arena)
{
	arena_reset(arena, 0);
}
