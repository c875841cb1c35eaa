// SPDX-License-Identifier: GPL-2.0-or-later
/* Instructions in their order, each run of them under its line. */
#include <inttypes.h>

#include "query/annotation/composer.h"

static uint64_t id_of(const struct body *body, uint64_t address)
{
	return map_mix((uintptr_t)body, address);
}

static void add_heading(struct composer *composer, const struct body *body)
{
	const char *function = composer->annotation->listing->function;

	composer_add_row(composer, ANNOTATION_HEADING, id_of(body, 0))->text =
		body->name == function ? composer_printf(composer, "at 0x%" PRIx64, body->start)
				       : composer_printf(composer, "inlined into %s", body->name);
}

static const char *inlined_name(const struct entry *entry)
{
	return entry->place && entry->place != entry->own ? entry->place->function : "";
}

static void add_line(struct composer *composer, const struct entry *entry)
{
	struct annotation_row *row = composer_add_line(
		composer, id_of(entry->body, entry->operation.address), entry->place);

	row->address = entry->operation.address;
	row->inlined = inlined_name(entry);
	if (*row->inlined)
		row->remark = composer_printf(composer, "inlined %s, from line %u", row->inlined,
					      entry->own->line);
}

static void add_instruction(struct composer *composer, const struct entry *entry)
{
	const struct operation *operation = &entry->operation;
	struct annotation_row *row = composer_add_row(composer, ANNOTATION_INSTRUCTION,
						      id_of(entry->body, operation->address));

	row->address = operation->address;
	row->figures = entry->figures;
	row->text = operation->text;
	row->remark = entry->remark;
	row->inlined = inlined_name(entry);
	row->file = entry->place ? entry->place->file : "";
	row->line = entry->place ? entry->place->line : 0;
	row->callee = entry->callee;
}

/* `rows` has 1 + the index of each instruction's row, by id_of(). */
static void link_jumps(struct composer *composer, const struct map *rows)
{
	vec_for_each(entry, &composer->entries) {
		const struct operation *operation = &entry->operation;
		size_t from = map_get(rows, id_of(entry->body, operation->address));

		if (operation->flow == FLOW_JUMP && operation->target)
			composer->annotation->rows.at[from - 1].jump =
				map_get(rows, id_of(entry->body, operation->target));
	}
}

void composer_by_address(struct composer *composer, bool with_lines)
{
	struct annotation *annotation = composer->annotation;
	const struct entry *first = composer->entries.at,
			   *last = first + composer->entries.count - 1;
	bool headed =
		first->body != last->body || first->body->name != annotation->listing->function;
	const struct place *place = NULL;
	size_t line = 0; /* 1 + the index of the row that the instructions are under */
	struct map rows = { 0 };

	vec_for_each(entry, &composer->entries) {
		bool starts = entry == first || entry[-1].body != entry->body;

		if (starts && headed)
			add_heading(composer, entry->body);
		else if (entry->follows_gap)
			composer_add_row(composer, ANNOTATION_GAP,
					 id_of(entry->body, entry->operation.address));
		if (starts || entry->follows_gap)
			line = 0;
		if (with_lines && entry->place && (!line || entry->place != place)) {
			add_line(composer, entry);
			line = annotation->rows.count;
			place = entry->place;
		}
		add_instruction(composer, entry);
		map_put(&rows, id_of(entry->body, entry->operation.address),
			annotation->rows.count);
		if (line)
			figures_add(&annotation->rows.at[line - 1].figures, &entry->figures);
	}
	link_jumps(composer, &rows);
	map_deinit(&rows);
}
