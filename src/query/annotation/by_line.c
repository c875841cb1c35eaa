// SPDX-License-Identifier: GPL-2.0-or-later
/* Source alone: the function's lines, then those of each inlined function that has samples. */
#include "query/annotation/composer.h"

/* The lines of one function in one file. */
struct section {
	const char *function, *file;
	bool is_own;
	uint64_t weight;
};

struct line {
	struct section *section;
	uint32_t number;
	struct figures figures;
	uint64_t address;
	struct callee callee;
	uint64_t callee_weight;
};

struct sums {
	VEC(struct line) lines;
	struct map line_index, sections;
	struct arena arena;
};

static uint64_t id_of(const struct section *section, uint32_t line)
{
	return map_mix(map_mix((uintptr_t)section->function, (uintptr_t)section->file), line);
}

static struct line *line_of(struct sums *sums, const struct entry *entry, const struct place *place)
{
	struct section wanted = { place->function, place->file, place == entry->own, 0 };
	struct section *section = map_get_pointer(&sums->sections, id_of(&wanted, 0));

	if (!section) {
		section = arena_copy(&sums->arena, &wanted, sizeof(wanted));
		map_put_pointer(&sums->sections, id_of(section, 0), section);
	}

	size_t number = map_get(&sums->line_index, id_of(section, place->line));

	if (!number) {
		vec_push(&sums->lines, (struct line){ section, place->line,
						      .address = entry->operation.address });
		number = sums->lines.count;
		map_put(&sums->line_index, id_of(section, place->line), number);
	}
	return &sums->lines.at[number - 1];
}

/* A line that calls inlined code has that code's samples among its calls. */
static void add_entry(struct sums *sums, const struct entry *entry)
{
	uint64_t weight = entry->figures.self + entry->figures.calls;
	struct line *line = line_of(sums, entry, entry->place);

	figures_add(&line->figures, &entry->figures);
	line->section->weight += weight;
	if (entry->callee.function &&
	    (!line->callee.function || entry->figures.calls > line->callee_weight)) {
		line->callee = entry->callee;
		line->callee_weight = entry->figures.calls;
	}
	for (const struct place *place = entry->place; place != entry->own;) {
		place = place->caller;
		line = line_of(sums, entry, place);
		line->figures.calls += weight;
		line->section->weight += weight;
	}
}

static int compare_lines(const void *a, const void *b)
{
	const struct line *first = a, *second = b;
	const struct section *one = first->section, *other = second->section;

	if (one == other)
		return COMPARE(first->number, second->number);
	return COMPARE(other->is_own, one->is_own) ?: COMPARE(other->weight, one->weight) ?:
	       strcmp(one->function, other->function) ?: strcmp(one->file, other->file);
}

static struct annotation_row *add_line(struct composer *composer, const struct section *section,
				       uint32_t number)
{
	struct annotation_row *row = composer_add_line(
		composer, id_of(section, number),
		&(struct place){
			.function = section->function, .file = section->file, .line = number });

	row->inlined = section->is_own ? "" : section->function;
	return row;
}

static void add_heading(struct composer *composer, const struct section *section)
{
	const char *file = *section->file ? section->file : "unknown file";
	struct annotation_row *row =
		composer_add_row(composer, ANNOTATION_HEADING, id_of(section, 0));

	row->file = section->file;
	row->inlined = section->is_own ? "" : section->function;
	row->text = section->is_own ? file
				    : composer_printf(composer, "inlined %s, in %s",
						      section->function, file);
}

static void fill_gap(struct composer *composer, const struct section *section, uint32_t after,
		     uint32_t before)
{
	if (!after || after + 1 == before)
		return;
	if (before - after > SOURCE_GAP_MAX ||
	    !composer_has_line(composer, section->file, after + 1)) {
		composer_add_row(composer, ANNOTATION_GAP, id_of(section, after));
		return;
	}
	while (++after < before)
		add_line(composer, section, after);
}

void composer_by_line(struct composer *composer)
{
	struct sums sums = { 0 };

	vec_for_each(entry, &composer->entries)
		if (entry->place)
			add_entry(&sums, entry);
	vec_sort(&sums.lines, compare_lines);
	vec_for_each(line, &sums.lines) {
		if (!line->section->is_own && !line->section->weight)
			break;
		if (line == sums.lines.at || line[-1].section != line->section)
			add_heading(composer, line->section);
		else
			fill_gap(composer, line->section, line[-1].number, line->number);

		struct annotation_row *row = add_line(composer, line->section, line->number);

		row->figures = line->figures;
		row->address =
			composer->annotation->listing->kind == MODULE_RUNTIME ? 0 : line->address;
		row->callee = line->callee;
	}
	vec_free(&sums.lines);
	map_deinit(&sums.line_index);
	map_deinit(&sums.sections);
	arena_deinit(&sums.arena);
}
