// SPDX-License-Identifier: GPL-2.0-or-later
#include "synthetic.h"

#include "base/clock.h"
#include "profile/builder.h"
#include "unit.h"

enum {
	CHUNKS_IN_SEGMENT = 3
};

/* Numbers in the patterns that columns are coded for: constant, small, steady, or anything. */
static uint64_t synthetic_number(uint64_t *seed, uint64_t style, size_t row)
{
	uint64_t random = unit_random(seed);

	switch (style % 6) {
	case 0:
		return 0;
	case 1:
		return style;
	case 2:
		return random % 200;
	case 3:
		return style + row * MSEC + random % 50;
	case 4:
		return UINT64_MAX - random % 3;
	default:
		return random >> unit_random(seed) % 64;
	}
}

static uint64_t synthetic_text(struct builder *builder, uint64_t *seed)
{
	char text[40] = "";

	for (size_t i = 0, length = unit_random(seed) % sizeof(text); i < length; i++)
		text[i] = (char)(unit_random(seed) % 255 + 1);
	return builder_text(builder, text);
}

static uint64_t synthetic_value(struct builder *builder, const struct field *field, uint64_t number,
				uint64_t *seed)
{
	if (field->limit)
		return number % field->limit;
	if (!field->refers)
		return number;
	if (field->target == TABLE_TEXT)
		return synthetic_text(builder, seed);

	size_t size = builder->sizes[field->target];

	/* Chains of callers that always take the last row would pass the limit on depth. */
	return (field->earlier ? unit_random(seed) : number) % size;
}

static void synthetic_table(struct builder *builder, enum table_id id, size_t count, uint64_t *seed)
{
	const struct schema *schema = &schemas[id];
	uint64_t style = unit_random(seed);

	for (size_t i = 0; i < count; i++) {
		uint64_t row[32] = { 0 }, index = 0;

		if (schema->mode == TABLE_KEYED) {
			size_t held = builder->sizes[id] - schema->reserved;
			bool is_new = builder->sizes[id] < schema->limit && unit_random(seed) % 4;

			index = is_new || !held ? builder_new_id(builder, id)
						: schema->reserved + unit_random(seed) % held;
		}
		for (size_t f = 0; f < schema->field_count; f++) {
			uint64_t number = synthetic_number(seed, map_mix(style, f), i);

			field_set(&schema->fields[f], row,
				  synthetic_value(builder, &schema->fields[f], number, seed));
		}
		if (schema->mode == TABLE_KEYED)
			field_set(&schema->fields[0], row, index);
		if (id == TABLE_LOSS)
			((struct loss_row *)row)->cause %= LOSS_DAMAGE;
		if (id == TABLE_CODE)
			builder_code(builder, 0, row[2], row, 1 + unit_random(seed) % 24);
		else
			builder_add(builder, id, row);
	}
}

void synthetic_chunks(struct chunk_list *list, uint64_t seed, unsigned segments, unsigned rows)
{
	uint64_t time = 0;

	for (unsigned segment = 0; segment < segments; segment++) {
		struct builder builder;

		builder_init(&builder, segment, time);
		for (unsigned chunk = 0; chunk < CHUNKS_IN_SEGMENT; chunk++) {
			for (enum table_id id = TABLE_RUN; id < TABLES; id++) {
				size_t count = unit_random(&seed) % (rows + 1);

				/* Other tables need one of these to refer to. */
				if (id == TABLE_SAMPLE || (id <= TABLE_COUNTER && !chunk))
					count++;
				if (id != TABLE_CODE_BYTES)
					synthetic_table(&builder, id, count, &seed);
			}
			vec_push(list, builder_take(&builder, time += SEC));
		}
		builder_deinit(&builder);
	}
}

void synthetic_free(struct chunk_list *list)
{
	vec_for_each(chunk, list)
		chunk_release(*chunk);
	vec_free(list);
}

static void synthetic_assert_same_table(const struct segment *a, const struct segment *b,
					enum table_id id)
{
	const struct schema *schema = &schemas[id];

	ck_assert_uint_eq(a->rows.by_id[id].count, b->rows.by_id[id].count);
	for (size_t i = 0; i < a->rows.by_id[id].count; i++)
		for (size_t f = 0; f < schema->field_count; f++)
			if (field_get(&schema->fields[f], tables_row(&a->rows, id, i)) !=
			    field_get(&schema->fields[f], tables_row(&b->rows, id, i)))
				ck_abort_msg("%s %zu has another %s", schema->name, i,
					     schema->fields[f].name);
}

void synthetic_assert_equal(const struct profile *a, const struct profile *b)
{
	ck_assert_uint_eq(a->segments.count, b->segments.count);
	for (size_t i = 0; i < a->segments.count; i++) {
		const struct segment *x = a->segments.at[i], *y = b->segments.at[i];

		ck_assert(x->number == y->number && x->start == y->start && x->end == y->end);
		for (enum table_id id = 0; id < TABLES; id++)
			synthetic_assert_same_table(x, y, id);
	}
}
