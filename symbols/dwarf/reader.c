// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/reader.h"

#include "base/text.h"
#include "symbols/dwarf/declarations.h"
#include "symbols/dwarf/directory.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/split.h"
#include "symbols/elf/demangle.h"

enum {
	UNITS_TRIED_MAX = 64 /* of those that claim one address */
};

/* What is kept of a unit that an address has fallen into. */
struct unit_index {
	struct dw_unit header;
	const struct dw_unit *unit; /* the split one, if there is one */
	struct dw_scopes scopes;
	struct dw_lines lines;
};

struct dw_reader {
	struct dw_object *object;
	struct dw_link link;
	struct dw_directory directory;
	struct map indexes; /* by the unit's offset */
	size_t indexes_size;
	struct dw_split split;
	struct dw_names names;
	struct dw_declarations declarations;
	VEC(struct debuginfo_place) places;
};

static struct dw_link read_link(struct dw_object *object)
{
	struct cursor gnu = dw_section_read(&object->sections[DW_ALTLINK], 0, 8 * KIB);
	struct cursor standard = dw_section_read(&object->sections[DW_SUP], 0, 8 * KIB);
	const char *name = cursor_string(&gnu);

	if (!*name && cursor_take(&standard, 3)) /* its version, and whether this is that file */
		name = cursor_string(&standard);
	if (!*name)
		return (struct dw_link){ 0 };
	return (struct dw_link){ mem_strdup(name), debugfile_format_id(gnu.at, gnu.left) };
}

struct dw_reader *dw_reader_open(int fd)
{
	struct dw_object *object = dw_object_open(fd);

	if (!object)
		return NULL;

	struct dw_reader *reader = mem_new(struct dw_reader);

	reader->object = object;
	reader->link = read_link(object);
	return reader;
}

void dw_reader_destroy(struct dw_reader *reader)
{
	if (!reader)
		return;
	map_for_each(slot, &reader->indexes) {
		struct unit_index *index = slot->pointer;

		dw_scopes_deinit(&index->scopes);
		dw_lines_deinit(&index->lines);
		free(index);
	}
	map_deinit(&reader->indexes);
	dw_directory_deinit(&reader->directory);
	vec_free(&reader->places);
	dw_split_deinit(&reader->split);
	dw_declarations_deinit(&reader->declarations);
	dw_names_deinit(&reader->names);
	dw_object_destroy(reader->object);
	free(reader->link.name);
	free(reader->link.build_id);
	free(reader);
}

const struct dw_link *dw_reader_link(const struct dw_reader *reader)
{
	return &reader->link;
}

/* The checksum at the end of .debug_sup, which both files have. */
static struct cursor read_sup_checksum(struct dw_object *object)
{
	struct cursor bytes = dw_section_read(&object->sections[DW_SUP], 0, 8 * KIB);

	cursor_take(&bytes, 3);
	cursor_string(&bytes);
	return bytes;
}

bool dw_reader_supplement(struct dw_reader *reader, int fd)
{
	struct dw_object *supplement = dw_object_open(fd);

	if (!supplement)
		return false;

	struct cursor ours = read_sup_checksum(reader->object);
	struct cursor theirs = read_sup_checksum(supplement);

	if (ours.left != theirs.left || (ours.left && memcmp(ours.at, theirs.at, ours.left) != 0)) {
		dw_object_destroy(supplement);
		return false;
	}
	reader->object->supplement = supplement;
	return true;
}

static struct unit_index *index_unit(struct dw_reader *reader, uint64_t offset,
				     const struct debugfile_origin *binary)
{
	struct unit_index *index = map_get_pointer(&reader->indexes, offset);

	if (index)
		return index;
	index = mem_new(struct unit_index);
	map_put_pointer(&reader->indexes, offset, index);
	dw_reader_trim(reader);

	struct dw_unit *unit = &index->header;
	struct dw_die root;

	index->unit = unit;
	if (!dw_unit_read_header(unit, reader->object, offset) || !dw_unit_read_root(unit, &root))
		return index;
	dw_lines_load(&index->lines, unit, &root);
	if (root.at[DW_SLOT_DWO_NAME].form)
		index->unit = dw_split_find(&reader->split, unit, &root, binary) ?: unit;
	dw_scopes_load(&index->scopes, index->unit);
	reader->indexes_size += index->lines.rows.capacity * sizeof(struct dw_line) +
				index->lines.text.capacity +
				index->scopes.list.capacity * sizeof(struct dw_scope) +
				index->scopes.ranges.capacity * sizeof(struct dw_range);
	return index;
}

static const char *name_of(struct dw_reader *reader, const struct dw_unit *unit,
			   struct dw_scope *scope)
{
	if (!scope->name)
		scope->name = dw_names_get(&reader->names,
					   (struct dw_place){ unit, unit->offset + scope->die },
					   unit->is_cplusplus);
	return scope->name;
}

/* Whether the symbol is this name, but for a return type, parameters or the suffix of a clone. */
static bool symbol_has_name(const char *symbol, const char *name)
{
	AUTO_FREE char *shown = demangle(symbol);

	for (const char *at = shown; (at = strstr(at, name)); at++)
		if ((at == shown || strchr(" :", at[-1])) && strchr("(<[. ", at[strlen(name)]))
			return true;
	return false;
}

/*
 * The name of a function that is not inlined, or NULL to keep the symbol's. Of functions that the
 * linker has folded into one, it must be the one whose inlined calls are shown. Among mere aliases,
 * the symbol table has already chosen the public name.
 */
static const char *name_outermost(struct dw_reader *reader, struct unit_index *index,
				  struct dw_scope *scope, const struct dw_symbol *symbol,
				  bool may_be_folded)
{
	bool needs_name = !symbol->name || demangle_fails(symbol->name);

	if (!needs_name && !(symbol->has_aliases && may_be_folded))
		return NULL;

	const char *name = name_of(reader, index->unit, scope);

	return *name && (needs_name || (*name != '_' && !symbol_has_name(symbol->name, name)))
		       ? name
		       : NULL;
}

static void find_in_unit(struct dw_reader *reader, struct unit_index *index, uint64_t address,
			 const struct dw_symbol *symbol)
{
	const struct dw_code code = { index->unit, &index->scopes, &index->lines };
	struct dw_scope *scope = dw_scopes_find(&index->scopes, address), *host = scope;

	while (host && host->caller)
		host = dw_scopes_get(&index->scopes, host->caller);

	const struct dw_declaration *declared =
		host ? dw_declarations_get(&reader->declarations, &code, host) : NULL;
	const struct dw_line *row =
		dw_lines_find(&index->lines, address, declared ? declared->source.line : 0);
	struct debuginfo_place place = { .file = row ? dw_lines_path(&index->lines, row->file) : "",
					 .line = row ? row->line : 0 };

	if (!row && !scope)
		return;
	for (; scope != host; scope = dw_scopes_get(&index->scopes, scope->caller)) {
		place.function = name_of(reader, index->unit, scope);
		place.declaration =
			dw_declarations_get(&reader->declarations, &code, scope)->identity;
		/* Without its name, as when a dwz file is missing, a call counts as its caller. */
		if (*place.function)
			vec_push(&reader->places, place);
		place = (struct debuginfo_place){
			.file = dw_lines_path(&index->lines, scope->call_file),
			.line = scope->call_line,
		};
	}
	if (declared) {
		place.declaration = declared->identity;
		place.function = name_outermost(
			reader, index, host, symbol,
			declared->is_external || symbol->is_local || !declared->identity.line ||
				dw_lines_are_folded(&index->lines, address));
	}
	vec_push(&reader->places, place);
}

size_t dw_reader_find(struct dw_reader *reader, uint64_t address, const struct dw_symbol *symbol,
		      const struct debugfile_origin *binary, const struct debuginfo_place **places)
{
	struct dw_search search = { .address = address };

	reader->places.count = 0;
	dw_object_allow(reader->object);
	for (int tries = 0; !reader->places.count && tries < UNITS_TRIED_MAX &&
			    dw_directory_next(&reader->directory, reader->object, &search);
	     tries++)
		find_in_unit(reader, index_unit(reader, search.unit, binary), address, symbol);
	*places = reader->places.at;
	return reader->places.count;
}

void dw_reader_trim(struct dw_reader *reader)
{
	dw_object_trim(reader->object);
	dw_object_trim(reader->split.package);
}

size_t dw_reader_size(const struct dw_reader *reader)
{
	size_t size = reader->indexes_size + reader->names.text.size +
		      reader->declarations.arena.size + dw_object_size(reader->object) +
		      dw_object_size(reader->split.package);

	vec_for_each(file, &reader->split.files)
		size += dw_object_size(*file);
	return size;
}

bool dw_reader_usable(const struct dw_reader *reader, struct error *err)
{
	const struct dw_object *supplement = reader->object->supplement;

	if (dw_object_changed(reader->object))
		return error_set(err, "its debug information changed while it was being read");
	if (reader->object->overspent || (supplement && supplement->overspent))
		return error_set(err, "its debug information is damaged: one address takes far "
				      "more reading than the whole file");
	if (reader->object->too_large)
		return error_set(err,
				 "a debug section unpacks to more than %s: run "
				 "objcopy --decompress-debug-sections on its file",
				 text_size(DW_UNPACKED_MAX).text);
	return true;
}

const char *dw_reader_missing(const struct dw_reader *reader)
{
	return reader->split.missing;
}
