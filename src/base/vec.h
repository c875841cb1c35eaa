/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A growing array: `VEC(int) list = { 0 };`. Growing moves the items. */
#pragma once

#include <string.h>

#include "base/mem.h"

#define VEC(type)                       \
	struct {                        \
		type *at;               \
		size_t count, capacity; \
	}

/* For the macros below: the array, with room for `wanted` items. */
void *vec_grow(void *at, size_t *capacity, size_t wanted, size_t size) MEM_FRESH;

#define vec_reserve(vec, wanted)                                                      \
	((void)((wanted) > (vec)->capacity || !(vec)->at                              \
			? (vec)->at = vec_grow((vec)->at, &(vec)->capacity, (wanted), \
					       sizeof(*(vec)->at))                    \
			: NULL))

/* Adds `n` zeroed items, and gives the first. */
#define vec_extend(vec, n)                                                        \
	({                                                                        \
		size_t added_ = (n);                                              \
		vec_reserve(vec, (vec)->count + added_);                          \
		memset((vec)->at + (vec)->count, 0, added_ * sizeof(*(vec)->at)); \
		(vec)->count += added_;                                           \
		(vec)->at + (vec)->count - added_;                                \
	})

#define vec_push(vec, ...)                                  \
	({                                                  \
		__typeof__(*(vec)->at) item_ = __VA_ARGS__; \
		vec_reserve(vec, (vec)->count + 1);         \
		(void)((vec)->at[(vec)->count++] = item_);  \
	})

/* Removes `n` items at `index`, and keeps the order of the rest. */
#define vec_remove(vec, index, n)                                             \
	({                                                                    \
		size_t from_ = (index), gone_ = (n);                          \
		(vec)->count -= gone_;                                        \
		if (gone_)                                                    \
			memmove((vec)->at + from_, (vec)->at + from_ + gone_, \
				((vec)->count - from_) * sizeof(*(vec)->at)); \
	})

#define vec_sort(vec, compare) \
	((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)

#define vec_free(vec) (free((vec)->at), (void)memset((vec), 0, sizeof(*(vec))))

/* `item` points at each item in turn. */
#define vec_for_each(item, vec)                           \
	for (__typeof__((vec)->at + 0)(item) = (vec)->at; \
	     (item) && (item) < (vec)->at + (vec)->count; (item)++)
