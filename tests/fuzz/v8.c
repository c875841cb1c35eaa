// SPDX-License-Identifier: GPL-2.0-or-later
/* The input is a list of changes to a small V8 heap, which holds code of each tier. */
#include "base/clock.h"
#include "symbols/runtime/v8/cache.h"
#include "symbols/runtime/v8/prologue.h"

#define HEAP 0x100000ull
#define MAPS 0x80000ull /* each type's map lies at MAPS + 16 * type */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MAP(type) (MAPS + 16ull * (type) + 1)
#define AT(word) (HEAP + 8ull * (word) + 1)
#define SMI(value) ((uint64_t)(value) << 32)

/* The first word of each object. */
enum {
	CLOSURE = 0,
	SHARED = 8,
	SCOPE = 16,
	SCRIPT = 28,
	TEXT = 40,
	CONS = 44,
	ARGUMENTS = 48,
	BYTECODE = 52,
	TABLE = 64,
	DEOPT = 68,
	LITERALS = 88,
	INLININGS = 92,
	TRANSLATIONS = 96,
	EMPTY = 104,
	TURBOFAN = 108,
	MAGLEV = 116,
	BASELINE = 124,
	STREAMS = 136,
	STREAM_WORDS = 12,
	WORDS = 256,
};

#define CODE(data, table, stream, kind)                                                  \
	MAP(33), AT(data), AT(table), 0, 0, AT(STREAMS + (stream)*STREAM_WORDS + 4) - 1, \
		SMI(kind), 24
#define STREAM(code) \
	MAP(32), AT(code), 0, 0, 0x2840fe5894855, 0, 0xc35de58b48, SMI(1), 0xa1, 0x10005

/* clang-format off */
static const uint64_t sound_heap[WORDS] = {
	[CLOSURE + 4] = AT(SHARED),
	[SHARED] = MAP(37), AT(BYTECODE), 0, AT(SCOPE), 0, AT(SCRIPT),
	[SCOPE] = MAP(38), 0x7000, 0, 0, SMI(1), SMI(12), AT(TEXT), 0, AT(CONS),
	[SCRIPT] = MAP(39), AT(CONS), AT(TEXT), [SCRIPT + 9] = AT(ARGUMENTS),
	[TEXT] = MAP(8), SMI(16), 0x2f2f2f3a656c6966, 0x0a0d620a30322561,
	[CONS] = MAP(9), SMI(32), AT(TEXT), AT(TEXT),
	[ARGUMENTS] = MAP(40),
	[BYTECODE] = MAP(34), SMI(8), 0, AT(TABLE), [BYTECODE + 8] = 0x0004000004000005,
	[TABLE] = MAP(41), SMI(10), 0x8080808804020802, 0x0210,
	[DEOPT] = MAP(40), SMI(18), AT(TRANSLATIONS), 0, 0, AT(LITERALS), 0, 0, SMI(1), AT(SHARED),
		AT(INLININGS), 0, 0, 0, 0, 0, SMI(12), 0, SMI(18), SMI(20),
	[LITERALS] = MAP(40), SMI(1), AT(SHARED),
	[INLININGS] = MAP(41), SMI(16), 6, 0,
	[TRANSLATIONS] = MAP(41), SMI(23), 0x0000020102020003, 0x0000000002010000, 0x0802021203,
	[EMPTY] = MAP(41),
	[TURBOFAN] = CODE(DEOPT, TABLE, 0, 12),
	[MAGLEV] = CODE(DEOPT, EMPTY, 1, 11),
	[BASELINE] = CODE(BYTECODE, TABLE, 2, 10),
	[STREAMS] = STREAM(TURBOFAN),
	[STREAMS + STREAM_WORDS] = STREAM(MAGLEV),
	[STREAMS + 2 * STREAM_WORDS] = STREAM(BASELINE),
};
/* clang-format on */

struct image {
	struct memory memory;
	uint64_t words[WORDS];
};

/* Node.js 24's, with types that are easier to hit. */
static const struct v8_layout layout = {
	.type_instruction_stream = 32,
	.type_code = 33,
	.type_bytecode = 34,
	.type_interpreter_data = 35,
	.type_map = 36,
	.type_shared = 37,
	.type_scope_info = 38,
	.type_script = 39,
	.type_array = 40,
	.first_nonstring = 32,
	.map_type = 12,
	.array_length = 8,
	.array_data = 16,
	.closure_shared = 32,
	.string_length = 12,
	.string_chars = 16,
	.string_first = 16,
	.string_second = 24,
	.string_offset = 24,
	.shared_data = 8,
	.shared_scope_info = 24,
	.shared_script = 40,
	.scope_first_variable = 5,
	.script_source = 8,
	.script_name = 16,
	.script_line_offset = 24,
	.script_id = 64,
	.script_arguments = 72,
	.bytecode_positions = 24,
	.bytecode_data = 64,
	.code_data = 8,
	.code_positions = 16,
	.code_start = 40,
	.code_flags = 52,
	.code_size = 56,
	.header_size = 32,
	.kind_mask = 15,
	.kind_baseline = 10,
	.deopt_literals = 3,
	.deopt_id = 6,
	.deopt_shared = 7,
	.deopt_inlinings = 8,
	.bytecode_count = 6,
	.bytecode_sizes = { 1, 1, 1, 1, 2, 3, 1, 1, 1, 1, 3, 5, 1, 1, 1, 1, 5, 9 },
	.translation_operands = "643321",
};

static uint64_t image_word(const struct image *image, uint64_t address)
{
	if (address < HEAP)
		return address & 8 ? SMI((address - MAPS) / 16) : MAP(layout.type_map);
	return (address - HEAP) / 8 < WORDS ? image->words[(address - HEAP) / 8] : 0;
}

/* A change is a word's index, a kind and a value. */
static void image_change(struct image *image, const uint8_t change[3])
{
	const uint64_t values[] = { AT(change[2]), MAP(change[2]), SMI(change[2]),
				    AT(change[2]) - 1 };
	size_t kind = change[1] % (8 + ARRAY_SIZE(values));

	if (kind < 8)
		((uint8_t *)&image->words[change[0]])[kind] = change[2];
	else
		image->words[change[0]] = values[kind - 8];
}

static size_t image_read(struct memory *memory, const struct memory_range *ranges, size_t count)
{
	const struct image *image = CONTAINER_OF(memory, struct image, memory);

	for (size_t i = 0; i < count; i++) {
		if (ranges[i].address - MAPS > HEAP - MAPS + 16 * KIB || ranges[i].size > 4 * KIB)
			return i;
		for (size_t done = 0, part; done < ranges[i].size; done += part) {
			uint64_t at = ranges[i].address + done,
				 word = image_word(image, at & ~7ull);

			part = MIN(8 - at % 8, ranges[i].size - done);
			memcpy((char *)ranges[i].into + done, (char *)&word + at % 8, part);
		}
	}
	return count;
}

static void check_entry(const struct v8_entry *entry, uint64_t offset)
{
	struct runtime_place places[V8_INLINED_MAX];

	if (!entry || offset >= entry->code.size)
		return;
	v8_edge_at(ARCH_X86_64, &entry->code, offset);
	v8_edge_at(ARCH_ARM64, &entry->code, offset);
	for (size_t i = entry->code.function ? v8_code_places(&entry->code, offset, places) : 0;
	     i--;)
		if (!*places[i].function)
			abort();
}

static void read_frames(struct v8_cache *cache)
{
	struct v8_frame frame = { clock_now(), AT(CLOSURE), AT(BYTECODE) };

	for (uint64_t at = AT(STREAMS) - 1; at < AT(STREAMS + 3 * STREAM_WORDS); at += 4) {
		struct v8_entry *entry = v8_cache_compiled(cache, &frame, at, AT(STREAMS) - 1);

		check_entry(entry, entry ? at - entry->code.start : 0);
	}
	check_entry(v8_cache_interpreted(cache, &frame), 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image image = { .memory = { image_read } };
	struct v8_cache cache = { .heap = { .memory = &image.memory, .layout = layout } };
	size_t count = size / 3;

	memcpy(image.words, sound_heap, sizeof(sound_heap));
	for (size_t i = 0; i < count; i++) {
		if (i == count / 2)
			read_frames(&cache);
		image_change(&image, data + 3 * i);
	}
	read_frames(&cache);
	read_frames(&cache);
	if (!count && (cache.compiled.count != 3 || cache.interpreted.count != 1))
		abort();
	v8_cache_deinit(&cache);
	return 0;
}
