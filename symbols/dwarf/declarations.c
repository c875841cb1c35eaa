// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/declarations.h"

#include <dwarf.h>
#include <xxhash.h>

#include "base/text.h"
#include "symbols/dwarf/names.h"

enum {
	HOPS_MAX = 16 /* references can form cycles */
};

/* What an entry says, with the entries that it refers to. */
struct attributes {
	struct dw_place last;
	const struct dw_unit *file_unit; /* whose line table numbers the file */
	uint32_t file, line, column;
	bool is_external, is_mangled, is_rust, is_call_operator;
};

static uint64_t key_of(struct dw_place place)
{
	return map_mix((uintptr_t)place.unit, place.offset);
}

/* All the inlined copies of a function refer to one entry. */
static struct dw_place function_of(const struct dw_unit *unit, const struct dw_scope *scope)
{
	struct dw_place place = { unit, unit->offset + scope->die };
	struct dw_die die;

	if (dw_die_at(place, &die) && die.at[DW_SLOT_ORIGIN].form)
		return dw_unit_follow(unit, die.at[DW_SLOT_ORIGIN]);
	return place;
}

static bool is_rust_symbol(const char *name)
{
	size_t length = strlen(name);

	return text_starts_with(name, "_R") ||
	       (length > 20 && text_starts_with(name + length - 20, "17h"));
}

static void read_attributes(struct attributes *found, struct dw_place place)
{
	struct dw_die die;

	for (int hops = 0; hops < HOPS_MAX && dw_die_at(place, &die); hops++) {
		const char *symbol = dw_unit_string(place.unit, die.at[DW_SLOT_LINKAGE_NAME]);

		found->is_mangled |= symbol != NULL;
		found->is_rust |= symbol && is_rust_symbol(symbol);
		found->is_call_operator |= text_starts_with(
			dw_unit_string(place.unit, die.at[DW_SLOT_NAME]) ?: "", "operator()");
		found->is_external |= die.at[DW_SLOT_EXTERNAL].form == DW_FORM_flag_present ||
				      die.at[DW_SLOT_EXTERNAL].number;
		if (!found->file_unit && die.at[DW_SLOT_DECL_FILE].form) {
			found->file_unit = place.unit;
			found->file = die.at[DW_SLOT_DECL_FILE].number;
		}
		found->line = found->line ?: die.at[DW_SLOT_DECL_LINE].number;
		found->column = found->column ?: die.at[DW_SLOT_DECL_COLUMN].number;
		found->last = place;
		place = dw_unit_follow(place.unit, die.at[DW_SLOT_ORIGIN]);
	}
}

static struct dw_lines *files_of(struct dw_declarations *declarations, const struct dw_code *code,
				 const struct dw_unit *unit)
{
	if (unit->object == code->unit->object && unit->offset == code->unit->offset)
		return code->lines;

	struct dw_lines *files = map_get_pointer(&declarations->file_tables, (uintptr_t)unit);
	struct dw_die root;

	if (!files) {
		files = mem_new(struct dw_lines);
		map_put_pointer(&declarations->file_tables, (uintptr_t)unit, files);
		if (dw_die_at((struct dw_place){ unit, unit->root }, &root))
			dw_lines_load_files(files, unit, &root);
	}
	return files;
}

/* Units in different folders reach one header by different paths. */
static const char *copy_without_parents(struct arena *arena, const char *path)
{
	char *copy = arena_strdup(arena, path), *to = copy;

	for (const char *from = path; *from;) {
		size_t length = strcspn(from, "/");
		char *last = to > copy + 1 ? memrchr(copy, '/', (size_t)(to - 1 - copy)) : NULL;

		last = last ? last + 1 : copy;
		length += from[length] == '/';
		if (text_starts_with(from, "../") && to > copy + 1 && strncmp(last, "../", 3) != 0)
			to = last;
		else
			to = mempcpy(to, from, length);
		from += length;
	}
	*to = '\0';
	return copy;
}

/* The first line of a function's own code, in any of its copies in one unit. */
struct first_line {
	struct dw_place function;
	uint32_t file, line;
	uint64_t name;
};

struct first_lines {
	VEC(struct first_line) functions;
	VEC(uint32_t) of_scope;
};

static void note_line(struct first_lines *all, uint32_t scope, uint32_t file, uint32_t line)
{
	if (!scope || scope > all->of_scope.count || !line)
		return;

	struct first_line *first = &all->functions.at[all->of_scope.at[scope - 1]];

	if (!first->line || line < first->line) {
		first->file = file;
		first->line = line;
	}
}

static void find_first_lines(struct first_lines *all, const struct dw_code *code)
{
	struct map numbers = { 0 };

	vec_for_each(scope, &code->scopes->list) {
		struct dw_place function = function_of(code->unit, scope);

		if (!map_get(&numbers, key_of(function))) {
			vec_push(&all->functions, (struct first_line){ .function = function });
			map_put(&numbers, key_of(function), all->functions.count);
		}
		vec_push(&all->of_scope, (uint32_t)map_get(&numbers, key_of(function)) - 1);
		note_line(all, scope->caller, scope->call_file, scope->call_line);
	}
	map_deinit(&numbers);
	vec_for_each(sequence, &code->lines->sequences) {
		for (uint32_t i = 0; i < sequence->count; i++) {
			const struct dw_line *row = &code->lines->rows.at[sequence->first + i];

			note_line(all,
				  dw_ranges_find(&code->scopes->ranges,
						 sequence->start + row->offset, UINT32_MAX),
				  row->file, row->line);
		}
	}
}

/*
 * With line tables only, a function has a short name and nothing else, so its code must place it.
 * Other units may lack its first line, so the line counts only where the name is not enough.
 */
static void place_by_code(struct dw_declarations *declarations, const struct dw_code *code)
{
	struct first_lines all = { 0 };
	struct map counts = { 0 };
	struct dw_die die;

	map_put(&declarations->measured, (uintptr_t)code->unit, 1);
	find_first_lines(&all, code);
	vec_for_each(first, &all.functions) {
		if (!first->line || !dw_die_at(first->function, &die) ||
		    die.at[DW_SLOT_DECL_LINE].form || die.at[DW_SLOT_ORIGIN].form)
			continue;

		const char *name = dw_unit_string(first->function.unit, die.at[DW_SLOT_NAME]) ?: "";

		first->name = XXH3_64bits_withSeed(name, strlen(name), first->file) | 1;
		map_put(&counts, first->name, map_get(&counts, first->name) + 1);
	}
	vec_for_each(first, &all.functions) {
		if (!first->name || map_get(&declarations->by_place, key_of(first->function)))
			continue;

		const char *file = copy_without_parents(&declarations->arena,
							dw_lines_path(code->lines, first->file));
		struct dw_declaration found = {
			.source = { file, first->line, 0 },
			.identity = { file, map_get(&counts, first->name) > 1 ? first->line : 0,
				      0 },
		};

		map_put_pointer(&declarations->by_place, key_of(first->function),
				arena_copy(&declarations->arena, &found, sizeof(found)));
	}
	map_deinit(&counts);
	vec_free(&all.functions);
	vec_free(&all.of_scope);
}

static struct declaration identity_of(const struct attributes *attributes,
				      struct declaration source, bool is_cplusplus)
{
	/* Copies of Rust's library differ in their folders, and in whether they are external. */
	if (attributes->is_rust)
		return (struct declaration){ source.file ? basename(source.file) : NULL,
					     source.line, 0 };
	if (attributes->is_external && (attributes->is_mangled || !is_cplusplus))
		return (struct declaration){ .column = DECLARED_GLOBAL };
	/* Not every compiler gives columns, and only lambdas are likely to share a line. */
	if (!attributes->is_call_operator || !source.line)
		source.column = 0;
	return source;
}

const struct dw_declaration *dw_declarations_get(struct dw_declarations *declarations,
						 const struct dw_code *code,
						 const struct dw_scope *scope)
{
	struct dw_place place = function_of(code->unit, scope);
	const struct dw_declaration *known =
		map_get_pointer(&declarations->by_place, key_of(place));
	struct attributes attributes = { 0 };

	if (known)
		return known;
	read_attributes(&attributes, place);
	/* gcc gives a lambda's place only in its type. */
	if (!attributes.line && attributes.is_call_operator)
		read_attributes(&attributes, dw_names_parent(attributes.last));
	if (!attributes.line && !attributes.is_external &&
	    !map_get(&declarations->measured, (uintptr_t)code->unit)) {
		place_by_code(declarations, code);
		return dw_declarations_get(declarations, code, scope);
	}

	struct dw_declaration found = { .source = { NULL, attributes.line, attributes.column },
					.is_external = attributes.is_external };

	if (attributes.file_unit)
		found.source.file = copy_without_parents(
			&declarations->arena,
			dw_lines_path(files_of(declarations, code, attributes.file_unit),
				      attributes.file));
	found.identity = identity_of(&attributes, found.source, code->unit->is_cplusplus);
	known = arena_copy(&declarations->arena, &found, sizeof(found));
	map_put_pointer(&declarations->by_place, key_of(place), known);
	return known;
}

void dw_declarations_deinit(struct dw_declarations *declarations)
{
	map_for_each(slot, &declarations->file_tables) {
		dw_lines_deinit(slot->pointer);
		free(slot->pointer);
	}
	map_deinit(&declarations->file_tables);
	map_deinit(&declarations->by_place);
	map_deinit(&declarations->measured);
	arena_deinit(&declarations->arena);
}
