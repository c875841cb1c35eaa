// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Positions in Maglev's code, which has no table of them unless V8's own profiler is running. Its
 * deoptimisation points serve instead. Each belongs to a call or a check, and has a translation,
 * which lists the interpreted frames that the code stands for there. So a call's position is
 * exact. An instruction between two points is given to the functions that both have in common.
 */
#include "base/cursor.h"
#include "symbols/runtime/v8/positions.h"

enum {
	/* In DeoptimizationData. Each point has a bytecode offset, a translation and an exit. */
	DEOPT_TRANSLATIONS = 0,
	DEOPT_POINTS_AFTER_INLININGS = 4,
	POINT_TRANSLATION = 1,
	POINT_EXIT = 2,
	POINT_WORDS = 3,
	POINTS_MAX = 4096,

	INTERPRETED_FRAME_OPCODES = 2, /* these come first, and then two for builtins */
	JAVASCRIPT_FRAME_OPCODES = 4,
	OPERANDS_MAX = 9,
	TRANSLATION_STEPS_MAX = 4096,
	SAFEPOINT_HEADER = 16,
};

/* Outermost first. */
struct chain {
	size_t count;
	struct {
		int32_t literal, bytecode_offset;
	} frames[V8_INLINED_MAX];
};

struct inlined {
	const struct v8_function *function;
	v8_positions positions;
};

struct maglev {
	struct v8_heap *heap;
	const struct v8_code *code;
	struct v8_object literals;
	struct buffer translations;
	const uint64_t *points;
	size_t point_count;
	struct map functions; /* a literal's index to a struct inlined */
	VEC(struct v8_inlining) inlinings;
};

struct operation {
	size_t opcode;
	uint64_t operands[OPERANDS_MAX];
};

/* Opcodes past the last one also stand for it, with their excess as its operand. */
static struct operation operation_read(const char *counts, struct cursor *cursor)
{
	struct operation operation = { .opcode = cursor_u8(cursor) };
	size_t opcodes = strlen(counts);

	if (operation.opcode >= opcodes)
		return (struct operation){ opcodes - 1, { operation.opcode - opcodes } };
	for (int i = 0; i < counts[operation.opcode] - '0'; i++)
		operation.operands[i] = cursor_varint(cursor);
	return operation;
}

static int32_t signed_operand(uint64_t value)
{
	int32_t magnitude = (int32_t)(value >> 1 & INT32_MAX);

	return value & 1 ? -magnitude : magnitude;
}

static struct cursor translation_at(const struct maglev *maglev, uint64_t offset)
{
	struct cursor cursor = cursor_over(maglev->translations.at, maglev->translations.count);

	cursor_take(&cursor, offset);
	return cursor;
}

/* The last opcode repeats some operations of an earlier translation, at the same positions. */
static bool chain_read(const struct maglev *maglev, size_t point, struct chain *chain)
{
	const char *counts = maglev->heap->layout.translation_operands;
	uint64_t start = maglev->points[POINT_WORDS * point + POINT_TRANSLATION] >> 32, repeats = 0;
	struct cursor own = translation_at(maglev, start);
	struct operation begin = operation_read(counts, &own);
	struct cursor earlier = translation_at(maglev, start - begin.operands[0]);
	int32_t left = signed_operand(begin.operands[2]);

	operation_read(counts, &earlier);
	chain->count = 0;
	for (unsigned steps = 0; left > 0 && !own.failed && steps < TRANSLATION_STEPS_MAX;
	     steps++) {
		struct operation repeated = operation_read(counts, &earlier);
		struct operation operation = repeats ? repeated : operation_read(counts, &own);

		if (!repeats && operation.opcode == strlen(counts) - 1) {
			repeats = operation.operands[0];
			operation = repeated;
		}
		repeats -= repeats > 0;
		left -= operation.opcode < JAVASCRIPT_FRAME_OPCODES;
		if (operation.opcode >= INTERPRETED_FRAME_OPCODES)
			continue;
		if (chain->count == V8_INLINED_MAX)
			return false;
		chain->frames[chain->count].bytecode_offset = signed_operand(operation.operands[0]);
		chain->frames[chain->count++].literal = signed_operand(operation.operands[1]);
	}
	return !left && !own.failed && chain->count;
}

static const struct inlined *maglev_function(struct maglev *maglev, int32_t literal)
{
	struct inlined *inlined = map_get_pointer(&maglev->functions, (uint32_t)literal);

	if (inlined)
		return inlined;

	uint64_t shared = v8_array_item(maglev->heap, &maglev->literals, literal);

	inlined = mem_new(struct inlined);
	inlined->function = v8_function_read(maglev->heap, shared, NULL);
	v8_positions_decode(maglev->heap, v8_bytecode_positions(maglev->heap, shared),
			    &inlined->positions);
	map_put_pointer(&maglev->functions, (uint32_t)literal, inlined);
	return inlined;
}

/* The source position of a chain's first `count` frames, or 0. */
static uint64_t chain_source(struct maglev *maglev, const struct chain *chain, size_t count)
{
	uint64_t source = 0;

	for (size_t i = 0; i < count; i++) {
		const struct inlined *inlined = maglev_function(maglev, chain->frames[i].literal);

		if (!inlined->function || (!i && inlined->function != maglev->code->function) ||
		    maglev->inlinings.count == V8_INLININGS_MAX)
			return source;
		if (i)
			vec_push(&maglev->inlinings,
				 (struct v8_inlining){ inlined->function, source });
		source = v8_positions_find(inlined->positions.at, inlined->positions.count,
					   (uint64_t)(int64_t)chain->frames[i].bytecode_offset);
		source &= (1ull << V8_INLINING_SHIFT) - 1;
		source |= (uint64_t)(i ? maglev->inlinings.count : 0) << V8_INLINING_SHIFT;
	}
	return source;
}

/* How many of a chain's frames another has too: the same functions, from the same calls. */
static size_t chain_common(const struct chain *chain, const struct chain *other)
{
	size_t count = 1;

	while (count < MIN(chain->count, other->count) &&
	       chain->frames[count - 1].bytecode_offset ==
		       other->frames[count - 1].bytecode_offset &&
	       chain->frames[count].literal == other->frames[count].literal)
		count++;
	return count;
}

/* Sets `ends[N]` to a point's index plus 1 if its call ends at offset N. The table follows the
 * code. */
static void mark_calls(const struct maglev *maglev, uint16_t *ends)
{
	const struct v8_code *code = maglev->code;
	uint64_t table = code->start + roundup(code->size, 4);
	uint32_t header[SAFEPOINT_HEADER / 4];

	memory_read(maglev->heap->memory, table, header, sizeof(header));

	size_t count = MIN(header[1], POINTS_MAX), registers_size = header[2] >> 1 & 7;
	size_t pc_size = header[2] >> 4 & 7, index_size = header[2] >> 7 & 7;
	size_t size = count * (2 * pc_size + index_size + 1 + registers_size);
	AUTO_FREE uint8_t *bytes = mem_alloc(size + 1, 1);
	struct cursor cursor = cursor_over(bytes, size);

	if (!(header[2] & 1) ||
	    !memory_read(maglev->heap->memory, table + sizeof(header), bytes, size))
		return;
	while (cursor.left) {
		uint64_t end = cursor_uint(&cursor, pc_size),
			 index = cursor_uint(&cursor, index_size);

		cursor_take(&cursor, pc_size + 1 + registers_size);
		if (end <= code->size && index <= maglev->point_count)
			ends[end] = (uint16_t)index;
	}
}

/* Where the conditional jump that ends at an offset leads, or 0. */
static uint64_t branch_target(const struct v8_code *code, uint64_t end)
{
	const uint8_t *at = code->instructions + end;
	int32_t last;

	memcpy(&last, at - 4, 4);
	if (ARCH_HOST != ARCH_ARM64)
		return at[-6] == 0x0f && at[-5] >> 4 == 8 ? end + (uint64_t)(int64_t)last : 0;
	/* b.cond */
	return end % 4 == 0 && at[-1] == 0x54
		       ? end - 4 + (uint64_t)(4 * (int64_t)((int32_t)((uint32_t)last << 8) >> 13))
		       : 0;
}

/* The same for checks, which jump to their point's exit. */
static void mark_checks(const struct maglev *maglev, uint16_t *ends)
{
	struct map exits = { 0 };

	for (size_t i = 0; i < maglev->point_count; i++)
		map_put(&exits, maglev->points[POINT_WORDS * i + POINT_EXIT] >> 32, i + 1);
	for (uint64_t end = 1; end <= maglev->code->size; end++) {
		uint64_t target = branch_target(maglev->code, end);

		ends[end] = target ? (uint16_t)map_get(&exits, target) : 0;
	}
	map_deinit(&exits);
}

static void maglev_list(struct maglev *maglev, v8_positions *list)
{
	AUTO_FREE uint16_t *ends = mem_alloc(maglev->code->size + 1, sizeof(*ends));
	struct chain before = { 0 }, chain;
	int64_t from = 0;

	mark_checks(maglev, ends);
	mark_calls(maglev, ends);
	for (int64_t end = 1; end <= (int64_t)maglev->code->size; end++) {
		if (!ends[end] || !chain_read(maglev, ends[end] - 1u, &chain))
			continue;
		/* A caller's frame is looked up by the last byte of its call. */
		vec_push(list,
			 (struct v8_position){ from, chain_source(maglev, &chain,
								  chain_common(&chain, &before)) });
		vec_push(list, (struct v8_position){ end - 1,
						     chain_source(maglev, &chain, chain.count) });
		before = chain;
		from = end;
	}
	vec_push(list, (struct v8_position){ from, 0 });
}

void v8_maglev_positions(struct v8_heap *heap, struct v8_code *code, v8_positions *list)
{
	const struct v8_layout *layout = &heap->layout;
	struct v8_object deopt = v8_object_read(heap, code->deopt_word);
	struct maglev maglev = {
		.heap = heap,
		.code = code,
		.literals =
			v8_object_read(heap, v8_array_item(heap, &deopt, layout->deopt_literals)),
	};
	size_t first = (size_t)layout->deopt_inlinings + DEOPT_POINTS_AFTER_INLININGS;
	struct buffer words = { 0 };

	if (layout->translation_operands && code->instructions &&
	    v8_array_read(heap, code->deopt_word, 8, &words) && words.count / 8 > first &&
	    v8_array_read(heap, v8_array_item(heap, &deopt, DEOPT_TRANSLATIONS), 1,
			  &maglev.translations)) {
		maglev.points = (const uint64_t *)words.at + first;
		maglev.point_count = MIN((words.count / 8 - first) / POINT_WORDS, POINTS_MAX);
		maglev_list(&maglev, list);
	}
	code->inlining_count = maglev.inlinings.count;
	if (code->inlining_count)
		code->inlinings = arena_copy(&heap->arena, maglev.inlinings.at,
					     code->inlining_count * sizeof(*code->inlinings));
	map_for_each(slot, &maglev.functions) {
		vec_free(&((struct inlined *)slot->pointer)->positions);
		free(slot->pointer);
	}
	map_deinit(&maglev.functions);
	vec_free(&maglev.inlinings);
	vec_free(&maglev.translations);
	vec_free(&words);
}
