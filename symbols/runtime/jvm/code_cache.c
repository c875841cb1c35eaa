// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the blob of generated code at an address, copies it, and notices when it is replaced. */
#include "base/clock.h"
#include "symbols/runtime/jvm/jvm.h"

#define BLOB_MAX (8 * MIB)

enum {
	FREE_SEGMENT = 0xff,
	SEGMENT_HOPS_MAX = 4096,
	FREED_MAX = 2048,
	FRAME_WORDS_MAX = 65536,
	CODELETS_MAX = 1024,
	NAME_SIZE = 128,
};

bool jvm_code_cache_open(struct jvm *jvm)
{
	const struct vmstructs *vm = &jvm->vm;
	struct memory *memory = jvm->memory;
	uint64_t array = memory_u64(memory, vm->heaps);
	uint64_t count = memory_u32(memory, array + (vm->array_length ?: vm->array_base_length));
	uint64_t data = memory_u64(memory, array + vm->array_data);

	jvm->heap_count = MIN(count, JVM_HEAPS_MAX);
	for (size_t i = 0; i < jvm->heap_count; i++) {
		uint64_t heap = memory_u64(memory, data + 8 * i);

		jvm->heaps[i] = (struct jvm_heap){
			memory_u64(memory, heap + vm->heap_memory + vm->space_low),
			memory_u64(memory, heap + vm->heap_memory + vm->space_limit),
			memory_u64(memory, heap + vm->heap_segment_map + vm->space_low),
			memory_u32(memory, heap + vm->heap_segment_shift) % 32,
		};
	}
	return jvm->heap_count;
}

static const struct jvm_heap *find_heap(const struct jvm *jvm, uint64_t address)
{
	for (size_t i = 0; i < jvm->heap_count; i++)
		if (address >= jvm->heaps[i].start && address < jvm->heaps[i].end)
			return &jvm->heaps[i];
	return NULL;
}

bool jvm_code_cache_holds(const struct jvm *jvm, uint64_t address)
{
	return find_heap(jvm, address);
}

/* The map has a byte for each segment: how far to go back towards its block's first. Or 0. */
static uint64_t find_start(const struct jvm *jvm, const struct jvm_heap *heap, uint64_t address)
{
	uint64_t segment = (address - heap->start) >> heap->segment_shift;

	for (size_t i = 0; i < SEGMENT_HOPS_MAX; i++) {
		uint8_t back;

		if (!memory_read(jvm->memory, heap->segment_map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->start + (segment << heap->segment_shift) +
			       jvm->vm.block_sizeof;
		segment -= back;
	}
	return 0;
}

/* A hash that differs for any other blob at that address; 0 if the block is free or unreadable. */
static uint64_t read_identity(const struct jvm *jvm, uint64_t start, bool is_method)
{
	const struct vmstructs *vm = &jvm->vm;
	uint64_t size = vm->block_sizeof + (is_method ? vm->nmethod_sizeof : vm->blob_sizeof);
	uint8_t bytes[JVM_HEADER_MAX];
	struct cursor fields = cursor_over(bytes, MIN(size, sizeof(bytes)));

	if (!memory_read(jvm->memory, start - vm->block_sizeof, bytes, fields.left) ||
	    !jvm_field(fields, vm->block_used, 1))
		return 0;
	cursor_take(&fields, vm->block_sizeof);
	/* A negative state means that it is still being filled in. */
	if (is_method && (int8_t)jvm_field(fields, vm->nmethod_state, 1) < 0)
		return 0;
	return map_mix(map_mix(jvm_field(fields, vm->blob_name, 8),
			       jvm_field(fields, vm->blob_size, 4)),
		       is_method ? jvm_field(fields, vm->nmethod_id, 4) : 0) |
	       1;
}

static struct cursor copy_range(struct jvm *jvm, uint64_t address, uint64_t size)
{
	void *bytes = size && size <= BLOB_MAX ? arena_alloc(&jvm->arena, size) : NULL;

	return bytes && memory_read(jvm->memory, address, bytes, size) ? cursor_over(bytes, size)
								       : (struct cursor){ 0 };
}

static struct cursor slice(struct cursor whole, uint64_t from, uint64_t to)
{
	cursor_take(&whole, from);
	return cursor_split(&whole, to - from);
}

/* Up to version 21 the debug information follows the code. Returns the PcDescs. */
static struct cursor read_inline_tables(struct jvm *jvm, struct jvm_blob *blob, struct cursor copy)
{
	const struct vmstructs *vm = &jvm->vm;
	uint64_t scopes = jvm_field(copy, vm->compiled_scopes, 8) - blob->start;
	uint64_t pcs = jvm_field(copy, vm->nmethod_pcs, 4);

	blob->entry = jvm_field(copy, vm->nmethod_entry, 8);
	blob->deopt_handlers[0] = jvm_field(copy, vm->compiled_deopt, 8);
	blob->deopt_handlers[1] = jvm_field(copy, vm->compiled_deopt_mh, 8);
	blob->metadata = slice(copy, jvm_field(copy, vm->nmethod_metadata, 4), scopes);
	blob->scopes = slice(copy, scopes, pcs);
	return slice(copy, pcs, jvm_field(copy, vm->nmethod_dependencies, 4));
}

/* Later it has two allocations of its own. */
static struct cursor read_separate_tables(struct jvm *jvm, struct jvm_blob *blob,
					  struct cursor copy)
{
	const struct vmstructs *vm = &jvm->vm;
	uint64_t scopes = jvm_field(copy, vm->nmethod_scopes, 4);
	uint64_t relocations = jvm_field(copy, vm->blob_relocation_size, 4);
	struct cursor immutable = copy_range(jvm, jvm_field(copy, vm->nmethod_immutable, 8),
					     jvm_field(copy, vm->nmethod_immutable_size, 4));

	blob->entry = blob->code + jvm_field(copy, vm->nmethod_entry_offset, 2);
	blob->deopt_handlers[0] = blob->start + jvm_field(copy, vm->nmethod_deopt, 4);
	blob->deopt_handlers[1] = blob->start + jvm_field(copy, vm->nmethod_deopt_mh, 4);
	blob->metadata = copy_range(jvm, jvm_field(copy, vm->blob_mutable, 8) + relocations,
				    jvm_field(copy, vm->blob_mutable_size, 4) - relocations);
	blob->scopes = slice(immutable, scopes, immutable.left);
	return slice(immutable, jvm_field(copy, vm->nmethod_pcs, 4), scopes);
}

static bool read_nmethod(struct jvm *jvm, struct jvm_blob *blob, struct cursor copy)
{
	const struct vmstructs *vm = &jvm->vm;
	struct cursor pcs = vm->nmethod_immutable ? read_separate_tables(jvm, blob, copy)
						  : read_inline_tables(jvm, blob, copy);
	size_t count = pcs.left / MAX(vm->pc_sizeof, 8);

	blob->method =
		jvm_method_since(jvm, jvm_field(copy, vm->compiled_method ?: vm->nmethod_method, 8),
				 blob->lifetime.first_seen);
	if (!blob->method)
		return false;
	if ((int32_t)jvm_field(copy, vm->nmethod_entry_bci, 4) >= 0)
		blob->osr_entry = jvm_field(copy, vm->nmethod_osr_entry, 8);
	blob->stubs = blob->start + jvm_field(copy, vm->nmethod_stubs, 4);
	blob->original_pc_offset = jvm_field(copy, vm->nmethod_original_pc, 4);
	blob->pcs = arena_alloc(&jvm->arena, (count + 1) * sizeof(*blob->pcs));
	for (size_t i = 0; i < count; i++) {
		struct cursor fields = cursor_split(&pcs, vm->pc_sizeof);
		struct jvm_pc pc = { (uint32_t)jvm_field(fields, vm->pc_offset, 4),
				     (uint32_t)jvm_field(fields, vm->pc_scope, 4), 0 };

		/* Those at each end have no scope. */
		if (pc.scope)
			blob->pcs[blob->pc_count++] = pc;
	}

	struct runtime_place place = jvm_method_place(jvm, blob->method, -1);

	place.flags |= FUNCTION_COMPILED;
	blob->frame = runtime_frame(jvm->runtime, &place, 1);
	return true;
}

/* The interpreter is a row of codelets, each with a size and a description. */
static void read_method_entries(struct jvm *jvm, const struct jvm_blob *blob, struct cursor copy)
{
	const struct vmstructs *vm = &jvm->vm;
	uint64_t queue = memory_u64(jvm->memory, vm->interpreter);
	uint64_t at = memory_u64(jvm->memory, queue + vm->queue_buffer), size;
	char text[NAME_SIZE];

	jvm->method_entries.count = 0;
	for (size_t i = 0; i < CODELETS_MAX; i++, at += size) {
		struct cursor codelet = slice(copy, at - blob->start, copy.left);

		size = jvm_field(codelet, vm->codelet_size, 4);
		if (!size || size > codelet.left)
			break;
		if (memory_read_string(jvm->memory, jvm_field(codelet, vm->codelet_description, 8),
				       text, sizeof(text)) &&
		    strstr(text, "method entry point"))
			vec_push(&jvm->method_entries, (struct jvm_range){ at, at + size });
	}
}

uint64_t jvm_stub_frame(struct jvm *jvm, const char *name)
{
	struct runtime_place place = { .function = name, .flags = FUNCTION_INTERNAL };

	return runtime_frame(jvm->runtime, &place, 1);
}

static enum jvm_blob_kind kind_of(const char *name)
{
	static const struct {
		const char *name;
		enum jvm_blob_kind kind;
	} kinds[] = {
		{ "native nmethod", JVM_BLOB_NATIVE_WRAPPER },
		{ "Interpreter", JVM_BLOB_INTERPRETER },
		{ "I2C/C2I adapters", JVM_BLOB_ADAPTER },
		{ "MethodHandles adapters", JVM_BLOB_DISPATCH },
		{ "flush_icache", JVM_BLOB_HELPER },
		{ "VM_Version stub", JVM_BLOB_HELPER },
		{ "vtable chunks", JVM_BLOB_DISPATCH },
		{ "InlineCacheBuffer", JVM_BLOB_DISPATCH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strncmp(name, kinds[i].name, strlen(kinds[i].name)))
			return kinds[i].kind;
	return strcmp(name, "nmethod") ? JVM_BLOB_STUB : JVM_BLOB_COMPILED;
}

static struct jvm_blob *read_blob(struct jvm *jvm, uint64_t start, uint64_t address)
{
	const struct vmstructs *vm = &jvm->vm;
	uint64_t now = clock_now();
	uint8_t bytes[JVM_HEADER_MAX];
	struct cursor fields = cursor_over(bytes, MIN(vm->blob_sizeof, sizeof(bytes)));
	struct jvm_blob blob = { .lifetime = { now, now }, .start = start };
	char name[NAME_SIZE];

	if (!memory_read(jvm->memory, start, bytes, fields.left) ||
	    !memory_read_string(jvm->memory, jvm_field(fields, vm->blob_name, 8), name,
				sizeof(name)))
		return NULL;
	blob.kind = kind_of(name);
	/* C1 passes this stub two words on the stack, below its own frame. */
	blob.pushed_arguments = strstr(name, "slow_subtype_check") ? 16 : 0;
	blob.end = start + jvm_field(fields, vm->blob_size, 4);
	blob.code = vm->blob_code_offset ? start + jvm_field(fields, vm->blob_code_offset, 4)
					 : jvm_field(fields, vm->blob_code_begin, 8);
	blob.frame_size = jvm_field(fields, vm->blob_frame_size, 4);
	blob.frame_size = blob.frame_size <= FRAME_WORDS_MAX ? 8 * blob.frame_size : 0;

	bool is_method = blob.kind >= JVM_BLOB_COMPILED;
	struct cursor copy = { 0 };

	blob.identity = read_identity(jvm, start, is_method);
	if (!blob.identity || !*name || address < start || address < blob.code ||
	    address >= blob.end)
		return NULL;
	if (blob.kind >= JVM_BLOB_INTERPRETER) {
		copy = copy_range(jvm, start, blob.end - start);
		blob.bytes = copy.at;
		if (!copy.left || memcmp(copy.at, bytes, MIN(fields.left, copy.left)) != 0)
			return NULL;
	}
	if (blob.kind == JVM_BLOB_INTERPRETER)
		read_method_entries(jvm, &blob, copy);
	if (!is_method)
		blob.frame = jvm_stub_frame(jvm, name);
	else if (!read_nmethod(jvm, &blob, copy))
		return NULL;
	/* It may have been freed while it was read. */
	return read_identity(jvm, start, is_method) == blob.identity
		       ? arena_copy(&jvm->arena, &blob, sizeof(blob))
		       : NULL;
}

/* The index of the first blob that ends after the address. */
static size_t blobs_search(const struct jvm *jvm, uint64_t address)
{
	size_t low = 0, high = jvm->blobs.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (jvm->blobs.at[middle]->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void blobs_retire(struct jvm *jvm, size_t index)
{
	jvm->blobs.at[index]->gone_at = clock_now();
	if (jvm->freed_blobs.count == FREED_MAX)
		vec_remove(&jvm->freed_blobs, 0, FREED_MAX / 2);
	vec_push(&jvm->freed_blobs, jvm->blobs.at[index]);
	vec_remove(&jvm->blobs, index, 1);
}

static void blobs_insert(struct jvm *jvm, struct jvm_blob *blob)
{
	size_t index = blobs_search(jvm, blob->start);

	while (index < jvm->blobs.count && jvm->blobs.at[index]->start < blob->end)
		blobs_retire(jvm, index);
	vec_push(&jvm->blobs, blob);
	for (size_t i = jvm->blobs.count - 1; i > index; i--)
		jvm->blobs.at[i] = jvm->blobs.at[i - 1];
	jvm->blobs.at[index] = blob;
}

/* The blob at an address, as read at `since` or later, or else as last read before an exit. */
static struct jvm_blob *blob_since(struct jvm *jvm, const struct jvm_heap *heap, uint64_t address,
				   uint64_t since)
{
	size_t index = blobs_search(jvm, address);
	struct jvm_blob *blob = index < jvm->blobs.count ? jvm->blobs.at[index] : NULL;

	if (blob && blob->start <= address) {
		if (blob->lifetime.last_seen >= since)
			return blob;

		uint64_t now = clock_now();

		if (read_identity(jvm, blob->start, blob->method) == blob->identity) {
			blob->lifetime.last_seen = now;
			return blob;
		}
		if (!memory_u32(jvm->memory, jvm->vm.major_version))
			return blob;
		blobs_retire(jvm, index);
	}

	uint64_t start = find_start(jvm, heap, address);

	blob = start ? read_blob(jvm, start, address) : NULL;
	if (blob)
		blobs_insert(jvm, blob);
	return blob;
}

size_t jvm_code_cache_find(struct jvm *jvm, uint64_t address, uint64_t time,
			   struct jvm_blob *found[2])
{
	const struct jvm_heap *heap = find_heap(jvm, address);

	found[0] = heap ? blob_since(jvm, heap, address, time) : NULL;

	size_t count = found[0] != NULL;

	if (!heap || (count && (found[0]->lifetime.first_seen <= time ||
				found[0]->kind == JVM_BLOB_INTERPRETER)))
		return count;
	for (size_t i = jvm->freed_blobs.count; i-- && jvm->freed_blobs.at[i]->gone_at >= time;) {
		struct jvm_blob *blob = jvm->freed_blobs.at[i];

		if (address < blob->start || address >= blob->end)
			continue;
		/* What came after this one was first seen, and lasted, is not what ran. */
		if (jvm_lifetime_holds(blob->lifetime, time))
			count = 0;
		if (count == 2)
			return 0;
		found[count++] = blob;
		if (blob->lifetime.first_seen <= time)
			break;
	}
	return count;
}
