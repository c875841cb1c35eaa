/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells which code a frame ran when it was sampled, though the heap is read later.
 *
 * By then the collector may have moved or freed any object, and put another in its place. So each
 * piece of code is kept with the span of time in which it is known to have been at its address.
 * The span grows forwards when we find the code still there. It grows backwards when an earlier
 * sample has a second pointer, to the closure, that leads to the same function. A frame outside
 * the span gets no name.
 *
 * Two pointers do not go stale alike by chance, but they do in a program that keeps compiling and
 * dropping scripts. So the span does not grow back to before we first read a script from eval()
 * or its like, nor any new script once some code has been seen to go.
 */
#pragma once

#include "symbols/runtime/v8/positions.h"

struct v8_entry {
	struct v8_code code;
	uint64_t from, until;
	uint64_t gone;	   /* when we found that it is no longer there, or 0 */
	uint64_t closure;  /* the last one that led to its function */
	struct map frames; /* for the caller: an offset to a frame's id */
};

/* Starts as `{ 0 }`, with the heap's memory and layout set. */
struct v8_cache {
	struct v8_heap heap;
	VEC(struct v8_entry *) compiled; /* by address */
	struct map interpreted;		 /* by the bytecode's address */
	struct map searched;		 /* a pc with no code object, to when that was so */
	uint64_t freed; /* when we last found that some code had been freed or moved */
};

/* What a sample holds of a frame. Pointers that it lacks are 0. */
struct v8_frame {
	uint64_t time, closure, bytecode;
};

void v8_cache_deinit(struct v8_cache *cache);
/* Forgets everything if the cache has grown too large. Entries last until then. */
void v8_cache_trim(struct v8_cache *cache);
/* NULL if the code is not known. */
struct v8_entry *v8_cache_compiled(struct v8_cache *cache, const struct v8_frame *frame,
				   uint64_t address, uint64_t floor);
struct v8_entry *v8_cache_interpreted(struct v8_cache *cache, const struct v8_frame *frame);
