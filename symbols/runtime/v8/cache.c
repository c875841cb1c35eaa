// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps each piece of code with the span of time in which it was at its address. */
#include "symbols/runtime/v8/cache.h"

#include "base/clock.h"

#define ARENA_MAX (48 * MIB)

enum {
	SEARCHED_MAX = 1 << 16
};

void v8_cache_deinit(struct v8_cache *cache)
{
	vec_for_each(entry, &cache->compiled)
		map_deinit(&(*entry)->frames);
	map_for_each(slot, &cache->interpreted)
		map_deinit(&((struct v8_entry *)slot->pointer)->frames);
	vec_free(&cache->compiled);
	map_deinit(&cache->interpreted);
	map_deinit(&cache->searched);
	v8_heap_deinit(&cache->heap);
}

void v8_cache_trim(struct v8_cache *cache)
{
	if (cache->heap.arena.size < ARENA_MAX && cache->searched.count < SEARCHED_MAX)
		return;

	struct v8_heap heap = { .memory = cache->heap.memory, .layout = cache->heap.layout };

	v8_cache_deinit(cache);
	*cache = (struct v8_cache){ .heap = heap };
}

/* A closure that has moved leaves this field behind, until the space is used again. */
static uint64_t closure_shared(struct v8_heap *heap, uint64_t closure)
{
	return v8_is_object(closure)
		       ? memory_u64(heap->memory,
				    closure - 1 + (uint64_t)heap->layout.closure_shared)
		       : 0;
}

/* Baseline code points only at its bytecode, whose function comes from a closure or the cache. */
static bool baseline_add_function(struct v8_cache *cache, struct v8_code *code, uint64_t shared)
{
	const struct v8_entry *known = map_get_pointer(&cache->interpreted, code->bytecode);
	struct v8_code bytecode;

	if (!v8_code_of_bytecode(&cache->heap, code->bytecode, shared, &bytecode) &&
	    !(known &&
	      v8_code_of_bytecode(&cache->heap, code->bytecode, known->code.shared, &bytecode)))
		return false;
	code->function = bytecode.function;
	code->shared = bytecode.shared;
	code->identity = map_mix(bytecode.identity, code->size);
	memcpy(code->witnesses, bytecode.witnesses,
	       V8_FUNCTION_WITNESSES * sizeof(*code->witnesses));
	/* V8 may make the table of positions later. */
	code->witnesses[V8_WITNESSES - 1] = bytecode.witnesses[V8_FUNCTION_WITNESSES + 1];
	return true;
}

/* Reads again what is now where the entry's code was. */
static bool entry_reread(struct v8_cache *cache, const struct v8_code *old, struct v8_code *code)
{
	struct v8_heap *heap = &cache->heap;

	if (old->tier == V8_BYTECODE)
		return v8_code_of_bytecode(heap, old->bytecode, old->shared, code);
	return v8_code_find(heap, old->start, old->start - (uint64_t)heap->layout.header_size,
			    code) &&
	       (code->tier != V8_BASELINE || baseline_add_function(cache, code, old->shared));
}

static bool has_ended(struct v8_heap *heap)
{
	return !memory_u64(heap->memory, heap->any_map - 1);
}

static void entry_mark_gone(struct v8_cache *cache, struct v8_entry *entry)
{
	entry->gone = clock_now();
	if (!has_ended(&cache->heap))
		cache->freed = entry->gone;
}

static void entry_refresh(struct v8_cache *cache, struct v8_entry *entry)
{
	uint64_t now = clock_now();
	struct v8_code code;

	if (v8_code_is_unchanged(&cache->heap, &entry->code)) {
		entry->until = now;
	} else if (entry_reread(cache, &entry->code, &code) &&
		   code.identity == entry->code.identity && code.size == entry->code.size &&
		   v8_code_read_tables(&cache->heap, &code)) {
		entry->code = code;
		entry->until = now;
		map_deinit(&entry->frames);
		entry->frames = (struct map){ 0 };
	} else {
		entry_mark_gone(cache, entry);
	}
}

/*
 * Between the last sight of some code and our finding it gone, its address may have had any number
 * of users, and the closure's too. So nothing new is trusted there before that time.
 */
static bool entry_is_past(const struct v8_entry *entry, const struct v8_frame *frame)
{
	return entry->gone && frame->time > entry->gone;
}

static bool closure_runs(struct v8_heap *heap, uint64_t closure, const struct v8_function *function)
{
	return v8_function_read(heap, closure_shared(heap, closure), NULL) == function;
}

/* Whether a script may be one of a series, whose objects take each other's addresses. */
static bool script_is_transient(const struct v8_cache *cache, const struct v8_script *script,
				uint64_t time)
{
	return !script->is_module || (time < cache->freed + SEC && time < script->first_read + SEC);
}

/* Whether a frame from outside the entry's span ran its function. */
static bool entry_is_confirmed(struct v8_cache *cache, const struct v8_entry *entry,
			       const struct v8_frame *frame)
{
	const struct v8_code *code = &entry->code;
	const struct v8_script *script = code->function->script;
	bool is_transient = script_is_transient(cache, script, frame->time);

	if (is_transient && frame->time < script->first_read)
		return false;
	if (!has_ended(&cache->heap))
		return closure_runs(&cache->heap, frame->closure, code->function);
	/* Nothing more can be read, but a second pointer may be as it was. */
	return !is_transient && frame->time > entry->until && frame->closure &&
	       (frame->closure == entry->closure ||
		(code->tier == V8_BASELINE && frame->bytecode == code->bytecode));
}

/* Whether the frame ran the entry's code. */
static bool entry_holds(struct v8_cache *cache, struct v8_entry *entry,
			const struct v8_frame *frame)
{
	const struct v8_function *function = entry->code.function;

	if (frame->time > entry->until && !entry->gone)
		entry_refresh(cache, entry);
	if (frame->time < entry->from || frame->time > entry->until) {
		if (entry_is_past(entry, frame))
			return false;
		/* Only JavaScript frames have a closure. */
		if (!function)
			return entry->code.tier == V8_STUB || !frame->closure;
		if (!entry_is_confirmed(cache, entry, frame))
			return false;
	} else if (function && script_is_transient(cache, function->script, frame->time) &&
		   !closure_runs(&cache->heap, frame->closure, function)) {
		/* A dead function looks unchanged until it is overwritten, which may be last. */
		return false;
	}
	entry->from = MIN(entry->from, frame->time);
	entry->closure = frame->closure ?: entry->closure;
	return true;
}

static struct v8_entry *entry_create(struct v8_cache *cache, struct v8_code *code)
{
	struct v8_entry entry = { .from = clock_now() };

	if (!v8_code_read_tables(&cache->heap, code))
		return NULL;
	entry.code = *code;
	entry.until = entry.from;
	return arena_copy(&cache->heap.arena, &entry, sizeof(entry));
}

struct v8_entry *v8_cache_interpreted(struct v8_cache *cache, const struct v8_frame *frame)
{
	struct v8_entry *old = map_get_pointer(&cache->interpreted, frame->bytecode), *entry;
	struct v8_code code;

	if (old && entry_holds(cache, old, frame))
		return old;
	if ((old && !entry_is_past(old, frame)) ||
	    !v8_code_of_bytecode(&cache->heap, frame->bytecode,
				 closure_shared(&cache->heap, frame->closure), &code))
		return NULL;
	entry = entry_create(cache, &code);
	if (!entry)
		return NULL;
	if (old)
		map_deinit(&old->frames);
	map_put_pointer(&cache->interpreted, frame->bytecode, entry);
	return entry_holds(cache, entry, frame) ? entry : NULL;
}

/* The index of the first machine code that ends after an address. */
static size_t compiled_index(const struct v8_cache *cache, uint64_t address)
{
	size_t low = 0, high = cache->compiled.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct v8_code *code = &cache->compiled.at[middle]->code;

		if (code->start + code->size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct v8_entry *compiled_add(struct v8_cache *cache, struct v8_code *code,
				     const struct v8_frame *frame)
{
	size_t first = compiled_index(cache, code->start), end = first;

	for (; end < cache->compiled.count; end++) {
		struct v8_entry *old = cache->compiled.at[end];

		if (old->code.start >= code->start + code->size)
			break;
		if (!old->gone)
			entry_mark_gone(cache, old);
		if (!entry_is_past(old, frame))
			return NULL;
	}

	struct v8_entry *entry = entry_create(cache, code);

	if (!entry)
		return NULL;
	for (size_t i = first; i < end; i++)
		map_deinit(&cache->compiled.at[i]->frames);
	vec_remove(&cache->compiled, first, end - first);
	vec_push(&cache->compiled, entry);
	memmove(cache->compiled.at + first + 1, cache->compiled.at + first,
		(cache->compiled.count - 1 - first) * sizeof(struct v8_entry *));
	cache->compiled.at[first] = entry;
	return entry;
}

struct v8_entry *v8_cache_compiled(struct v8_cache *cache, const struct v8_frame *frame,
				   uint64_t address, uint64_t floor)
{
	size_t index = compiled_index(cache, address);
	struct v8_entry *entry = index < cache->compiled.count ? cache->compiled.at[index] : NULL;
	struct v8_code code;

	if (entry && entry->code.start <= address) {
		if (entry_holds(cache, entry, frame))
			return entry;
		if (!entry_is_past(entry, frame))
			return NULL;
	}
	/* WebAssembly has no headers, and a vain search is long. */
	if (frame->time < map_get(&cache->searched, address))
		return NULL;
	if (!v8_code_find(&cache->heap, address, floor, &code)) {
		map_put(&cache->searched, address, clock_now() + (frame->closure ? 0 : SEC));
		return NULL;
	}
	if (code.tier == V8_BASELINE &&
	    !baseline_add_function(cache, &code, closure_shared(&cache->heap, frame->closure)))
		return NULL;
	entry = compiled_add(cache, &code, frame);
	return entry && entry_holds(cache, entry, frame) ? entry : NULL;
}
