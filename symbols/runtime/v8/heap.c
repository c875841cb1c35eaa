// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads objects, arrays and strings of V8's heap. */
#include "symbols/runtime/v8/heap.h"

#define ARRAY_BYTES_MAX (4 * MIB)

enum {
	PAGE = 4096,
	FIRST_JS_TYPE = 1024, /* maps of lower types are read-only, and never move */
	TEXT_UNITS_MAX = 2048,
	PIECE_UNITS = 8192,
	STRING_PARTS_MAX = 4096,
};

/* The bits of a string's type. */
enum {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_FORM_MASK = 7,
	STRING_ONE_BYTE = 8,
	STRING_UNCACHED = 16, /* external, with no pointer to its characters */
};

void v8_heap_deinit(struct v8_heap *heap)
{
	map_deinit(&heap->types);
	map_deinit(&heap->scripts);
	map_deinit(&heap->functions);
	arena_deinit(&heap->arena);
}

int v8_map_type(struct v8_heap *heap, uint64_t map)
{
	if (!v8_is_object(map))
		return V8_NO_TYPE;

	uint64_t known = map_get(&heap->types, map), at = (uint64_t)heap->layout.map_type - 1;

	if (known)
		return (int)known - 1;

	uint64_t meta_map = memory_u64(heap->memory, map - 1);

	if (!v8_is_object(meta_map) ||
	    (uint16_t)memory_u32(heap->memory, meta_map + at) != heap->layout.type_map)
		return V8_NO_TYPE;

	uint16_t type;

	if (!memory_read(heap->memory, map + at, &type, sizeof(type)))
		return V8_NO_TYPE;
	if (type < FIRST_JS_TYPE) {
		map_put(&heap->types, map, type + 1u);
		heap->any_map = heap->any_map ?: map;
	}
	return type;
}

struct v8_object v8_object_read(struct v8_heap *heap, uint64_t word)
{
	struct v8_object object = { .address = word - 1, .type = V8_NO_TYPE };
	size_t first = MIN(sizeof(object.words), PAGE - object.address % PAGE);
	const struct memory_range ranges[] = {
		{ object.address, object.words, first },
		{ object.address + first, (char *)object.words + first,
		  sizeof(object.words) - first },
	};

	if (v8_is_object(word) && heap->memory->read(heap->memory, ranges, ranges[1].size ? 2 : 1))
		object.type = v8_map_type(heap, object.words[0]);
	return object;
}

static size_t array_length(const struct v8_heap *heap, const struct v8_object *array)
{
	uint64_t length = v8_field(array, heap->layout.array_length);

	return array->type >= heap->layout.first_nonstring && v8_is_smi(length) ? length >> 32
										: SIZE_MAX;
}

bool v8_array_read(struct v8_heap *heap, uint64_t word, size_t item_size, struct buffer *into)
{
	struct v8_object array = v8_object_read(heap, word);
	size_t length = array_length(heap, &array);

	return length <= ARRAY_BYTES_MAX / item_size &&
	       (!length ||
		memory_read(heap->memory, array.address + (uint64_t)heap->layout.array_data,
			    vec_extend(into, length * item_size), length * item_size));
}

uint64_t v8_array_item(struct v8_heap *heap, const struct v8_object *array, int32_t index)
{
	const uint64_t weak = 2;
	size_t length = array_length(heap, array);
	uint64_t offset = (uint64_t)heap->layout.array_data + 8 * (uint64_t)index;

	if (length == SIZE_MAX || (size_t)index >= length)
		return 0;
	return ~weak &
	       (offset < sizeof(array->words) ? array->words[offset / 8]
					      : memory_u64(heap->memory, array->address + offset));
}

bool v8_is_string(const struct v8_heap *heap, const struct v8_object *object)
{
	return object->type != V8_NO_TYPE && object->type < heap->layout.first_nonstring;
}

/* Some units of a string that are still to be read. */
struct string_part {
	uint64_t word;
	uint32_t from, count;
};

static bool read_units(struct v8_heap *heap, uint64_t chars, bool is_one_byte,
		       struct string_part part, v8_text_reader *reader, void *context)
{
	uint16_t units[PIECE_UNITS];
	uint8_t bytes[PIECE_UNITS];
	size_t width = is_one_byte ? 1 : 2;

	for (size_t done = 0, count; done < part.count; done += count) {
		count = MIN(part.count - done, PIECE_UNITS);
		if (!memory_read(heap->memory, chars + (part.from + done) * width,
				 is_one_byte ? (void *)bytes : units, count * width))
			return false;
		for (size_t i = 0; is_one_byte && i < count; i++)
			units[i] = bytes[i];
		reader(context, units, count);
	}
	return true;
}

static uint32_t string_length(struct v8_heap *heap, uint64_t word)
{
	return memory_u32(heap->memory, word - 1 + (uint64_t)heap->layout.string_length);
}

bool v8_string_read(struct v8_heap *heap, uint64_t word, uint32_t most, v8_text_reader *reader,
		    void *context)
{
	const struct v8_layout *layout = &heap->layout;
	uint32_t length = string_length(heap, word);
	VEC(struct string_part) parts = { 0 };
	bool ok = true;

	vec_push(&parts, (struct string_part){ word, 0, MIN(length, most) });
	for (unsigned steps = 0; ok && parts.count; steps++) {
		struct string_part part = parts.at[--parts.count];
		struct v8_object string = v8_object_read(heap, part.word);
		uint64_t first = v8_field(&string, layout->string_first);
		uint64_t second = v8_field(&string, layout->string_second);
		bool is_one_byte = string.type & STRING_ONE_BYTE;

		ok = steps < STRING_PARTS_MAX && v8_is_string(heap, &string) &&
		     (uint64_t)part.from + part.count <= v8_field32(&string, layout->string_length);
		if (!ok || !part.count)
			continue;
		switch (string.type & STRING_FORM_MASK) {
		case STRING_SEQUENTIAL:
			ok = read_units(heap, string.address + (uint64_t)layout->string_chars,
					is_one_byte, part, reader, context);
			break;
		case STRING_EXTERNAL:
			ok = !(string.type & STRING_UNCACHED) &&
			     read_units(heap, second, is_one_byte, part, reader, context);
			break;
		case STRING_SLICED:
			part.from += (uint32_t)v8_smi(v8_field(&string, layout->string_offset));
			__attribute__((fallthrough));
		case STRING_THIN:
			vec_push(&parts, (struct string_part){ first, part.from, part.count });
			break;
		case STRING_CONS: {
			uint32_t split = string_length(heap, first);
			uint32_t left = MIN((uint32_t)sub_or_zero(split, part.from), part.count);

			if (left < part.count)
				vec_push(&parts,
					 (struct string_part){ second, part.from + left - split,
							       part.count - left });
			if (left)
				vec_push(&parts, (struct string_part){ first, part.from, left });
			break;
		}
		default:
			ok = false;
		}
	}
	vec_free(&parts);
	return ok;
}

static void keep_units(void *context, const uint16_t *units, size_t count)
{
	buffer_add(context, units, count * sizeof(*units));
}

static void add_utf8(struct buffer *text, uint32_t point)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000u);

	vec_push(text, (char)(leads[more] | point >> 6 * more));
	while (more--)
		vec_push(text, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

char *v8_string_text(struct v8_heap *heap, uint64_t word)
{
	struct v8_object object = v8_object_read(heap, word);
	struct buffer copy = { 0 }, text = { 0 };

	if (!v8_is_string(heap, &object))
		return v8_is_smi(word) || object.type != V8_NO_TYPE ? mem_strdup("") : NULL;

	bool ok = v8_string_read(heap, word, TEXT_UNITS_MAX, keep_units, &copy);
	AUTO_FREE uint16_t *units = (uint16_t *)copy.at;

	if (!ok)
		return NULL;
	for (size_t i = 0, count = copy.count / 2; i < count; i++) {
		uint32_t point = units[i];

		if (point >> 10 == 0x36 && i + 1 < count && units[i + 1] >> 10 == 0x37)
			point = 0x10000 + ((point & 0x3ff) << 10 | (units[++i] & 0x3ff));
		add_utf8(&text, !point || point >> 11 == 0x1b ? 0xfffd : point);
	}
	return buffer_text(&text);
}
