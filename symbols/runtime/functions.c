// SPDX-License-Identifier: GPL-2.0-or-later
/* The distinct frames of one process's runtime. */
#include "symbols/runtime/functions.h"

#include <xxhash.h>

/* A program that makes functions without end stops adding names here. */
#define BYTES_MAX (128 * MIB)

enum {
	PLACES_MAX = 256
};

void runtime_functions_deinit(struct runtime_functions *functions)
{
	vec_free(&functions->frames);
	map_deinit(&functions->ids);
	map_deinit(&functions->texts);
	arena_deinit(&functions->arena);
}

static uint64_t text_hash(const char *text)
{
	return text ? XXH3_64bits(text, strlen(text)) : 0;
}

static const char *functions_text(struct runtime_functions *functions, const char *text)
{
	if (!text || !*text)
		return "";

	uint64_t hash = text_hash(text);
	char *copy = map_get_pointer(&functions->texts, hash);

	if (!copy) {
		size_t length = strnlen(text, NAME_MAX_BYTES);

		copy = arena_copy(&functions->arena, text, length + 1);
		copy[length] = '\0';
		map_put_pointer(&functions->texts, hash, copy);
	}
	return copy;
}

static uint64_t places_hash(const struct runtime_place *places, size_t count)
{
	uint64_t hash = count;

	for (const struct runtime_place *place = places; place < places + count; place++) {
		hash = map_mix(map_mix(hash, text_hash(place->function)), text_hash(place->file));
		hash = map_mix(map_mix(hash, (uint64_t)place->line << 32 | place->first_line),
			       place->flags);
	}
	return hash;
}

uint64_t runtime_functions_add(struct runtime_functions *functions,
			       const struct runtime_place *places, size_t count)
{
	if (count > PLACES_MAX) {
		places += count - PLACES_MAX;
		count = PLACES_MAX;
	}

	uint64_t hash = places_hash(places, count), id = map_get(&functions->ids, hash);

	if (id || !count ||
	    (functions->arena.size > BYTES_MAX && !(places->flags & FUNCTION_UNREAD)))
		return id;

	struct runtime_place *copy = arena_copy(&functions->arena, places, count * sizeof(*places));

	for (size_t i = 0; i < count; i++) {
		copy[i].function = functions_text(functions, places[i].function);
		copy[i].file = functions_text(functions, places[i].file);
	}
	vec_push(&functions->frames, (struct runtime_frame){ copy, count });
	map_put(&functions->ids, hash, functions->frames.count);
	return functions->frames.count;
}
