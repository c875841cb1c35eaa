// SPDX-License-Identifier: GPL-2.0-or-later
/* Encodes and decodes one column of a table. */
#include "recording/column.h"

/* What is stored for each row. Differences wrap at 2^64, and are zigzag-coded. */
enum coding {
	CODING_CONSTANT, /* nothing but the first row's value */
	CODING_PLAIN,
	CODING_DELTA,	 /* its difference from the row before */
	CODING_DELTA2,	 /* the change in that difference: small for evenly spaced times */
	CODING_DISTANCE, /* its index less its value: small for a parent that came just before */
	CODING_BYTES,	 /* the value as one byte */
	CODINGS
};

struct history {
	uint64_t value, delta;
};

static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

static size_t varint_size(uint64_t value)
{
	return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/* The number that each coding stores for this row. */
static void column_codes(struct history *last, uint64_t index, uint64_t value, uint64_t *codes)
{
	uint64_t delta = value - last->value;

	codes[CODING_PLAIN] = value;
	codes[CODING_DELTA] = zigzag(delta);
	codes[CODING_DELTA2] = zigzag(delta - last->delta);
	codes[CODING_DISTANCE] = zigzag(index - value);
	*last = (struct history){ value, delta };
}

static uint64_t column_value(const struct row_span *rows, const struct field *field, size_t i)
{
	return field_get(field, rows->at + i * rows->row_size);
}

static enum coding column_choose(const struct row_span *rows, const struct field *field)
{
	uint64_t codes[CODINGS], differs = 0, first = column_value(rows, field, 0);
	size_t sizes[CODINGS] = { 0 };
	struct history last = { 0 };
	enum coding best = CODING_PLAIN;

	for (size_t i = 0; i < rows->count; i++)
		differs |= column_value(rows, field, i) ^ first;
	if (!differs)
		return CODING_CONSTANT;
	if (field->size == 1)
		return CODING_BYTES;
	for (size_t i = 0; i < rows->count; i++) {
		column_codes(&last, rows->first + i, column_value(rows, field, i), codes);
		for (enum coding coding = CODING_PLAIN; coding <= CODING_DISTANCE; coding++)
			sizes[coding] += varint_size(codes[coding]);
	}
	/* Plain values that recur compress well, so delta coding is used only where it is clearly
	 * shorter. */
	sizes[CODING_PLAIN] -= sizes[CODING_PLAIN] / 4;
	for (enum coding coding = CODING_DELTA; coding <= CODING_DISTANCE; coding++)
		if (sizes[coding] < sizes[best])
			best = coding;
	return best;
}

void column_encode(struct buffer *out, const struct row_span *rows, const struct field *field)
{
	enum coding coding = column_choose(rows, field);
	struct history last = { 0 };
	uint64_t codes[CODINGS];

	buffer_varint(out, coding);
	if (coding == CODING_CONSTANT) {
		buffer_varint(out, column_value(rows, field, 0));
		return;
	}
	for (size_t i = 0; i < rows->count; i++) {
		uint64_t value = column_value(rows, field, i);

		if (coding == CODING_BYTES) {
			vec_push(out, (char)value);
			continue;
		}
		column_codes(&last, rows->first + i, value, codes);
		buffer_varint(out, codes[coding]);
	}
}

/* Always inlined, so that each coding gets a loop without the switch: this is most of the time to
 * open a file. */
static inline __attribute__((always_inline)) uint64_t
column_fill(struct cursor *from, struct row_span rows, struct field field, enum coding coding)
{
	struct cursor in = *from;
	struct history last = { .value = coding == CODING_CONSTANT ? cursor_varint(&in) : 0 };
	uint64_t bits = 0;

	for (size_t i = 0; i < rows.count; i++, rows.at += rows.row_size) {
		if (coding == CODING_BYTES)
			last.value = cursor_u8(&in);
		else if (coding == CODING_PLAIN)
			last.value = cursor_varint(&in);
		else if (coding == CODING_DELTA)
			last.value += unzigzag(cursor_varint(&in));
		else if (coding == CODING_DELTA2)
			last.value += last.delta += unzigzag(cursor_varint(&in));
		else if (coding == CODING_DISTANCE)
			last.value = rows.first + i - unzigzag(cursor_varint(&in));
		field_set(&field, rows.at, last.value);
		bits |= last.value;
	}
	*from = in;
	return bits;
}

bool column_decode(struct cursor *in, const struct row_span *rows, const struct field *field)
{
	uint64_t bits;

	switch (cursor_varint(in)) {
	case CODING_CONSTANT:
		/* The rows start as zeros. */
		if (in->left && !*in->at)
			return cursor_take(in, 1);
		bits = column_fill(in, *rows, *field, CODING_CONSTANT);
		break;
	case CODING_PLAIN:
		bits = column_fill(in, *rows, *field, CODING_PLAIN);
		break;
	case CODING_DELTA:
		bits = column_fill(in, *rows, *field, CODING_DELTA);
		break;
	case CODING_DELTA2:
		bits = column_fill(in, *rows, *field, CODING_DELTA2);
		break;
	case CODING_DISTANCE:
		bits = column_fill(in, *rows, *field, CODING_DISTANCE);
		break;
	case CODING_BYTES:
		bits = column_fill(in, *rows, *field, CODING_BYTES);
		break;
	default:
		return false;
	}
	return !in->failed && (field->size == sizeof(bits) || !(bits >> field->size * 8));
}
