/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads objects of V8's heap. A word is a small integer (Smi) in its upper half, or else an
 * object's address plus 1. An object starts with its map, which tells its type.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "symbols/runtime/memory.h"
#include "symbols/runtime/v8/layout.h"

enum {
	V8_NO_TYPE = -1,
	V8_OBJECT_WORDS = 12,
};

struct v8_heap {
	struct memory *memory;
	struct v8_layout layout;
	struct map types;	       /* a map's address to its type, plus 1 */
	uint64_t any_map;	       /* one of those: it can be read while the process lives */
	struct map scripts, functions; /* by identity */
	struct arena arena;	       /* what those point to, and the tables of code */
};

/* A copy of an object's first words, or of as many as are mapped. */
struct v8_object {
	uint64_t address; /* without the tag */
	int type;
	uint64_t words[V8_OBJECT_WORDS];
};

static inline bool v8_is_object(uint64_t word)
{
	return (word & 7) == 1 && word >> 16 && !(word >> 52);
}

static inline bool v8_is_smi(uint64_t word)
{
	return !(uint32_t)word;
}

static inline int32_t v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

static inline uint64_t v8_field(const struct v8_object *object, int32_t offset)
{
	return (uint32_t)offset / 8 < V8_OBJECT_WORDS ? object->words[offset / 8] : 0;
}

static inline uint32_t v8_field32(const struct v8_object *object, int32_t offset)
{
	return (uint32_t)(v8_field(object, offset) >> (offset & 4) * 8);
}

void v8_heap_deinit(struct v8_heap *heap);
/* The type of the objects that have this map, or V8_NO_TYPE. */
int v8_map_type(struct v8_heap *heap, uint64_t map);
/* Its type is V8_NO_TYPE if the word points at no object. */
struct v8_object v8_object_read(struct v8_heap *heap, uint64_t word);
/* Appends the items of any kind of array, which are `item_size` bytes each. */
bool v8_array_read(struct v8_heap *heap, uint64_t word, size_t item_size, struct buffer *into);
/* One item of an array of words, or 0. A weak reference is returned as a strong one. */
uint64_t v8_array_item(struct v8_heap *heap, const struct v8_object *array, int32_t index);

typedef void v8_text_reader(void *context, const uint16_t *units, size_t count);

bool v8_is_string(const struct v8_heap *heap, const struct v8_object *object);
/* Passes a string's first `most` UTF-16 units to `reader`, piece by piece. */
bool v8_string_read(struct v8_heap *heap, uint64_t word, uint32_t most, v8_text_reader *reader,
		    void *context);
/* The start of a string in UTF-8, to be freed. "" for another kind of value; NULL on failure. */
char *v8_string_text(struct v8_heap *heap, uint64_t word);
