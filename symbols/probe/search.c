// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/probe/search.h"

#include "base/shorten.h"
#include "base/text.h"
#include "symbols/elf/demangle.h"

enum {
	LISTED_MAX = 6,
	LISTED_WIDTH = 110
};

/* Where the suffix starts that compilers give to a copy or a part of a function, or the end. */
static const char *find_suffix(const char *symbol)
{
	static const char *const suffixes[] = { ".constprop.", ".isra.",   ".part.",
						".lto_priv.",  ".llvm.",   ".__uniq.",
						".localalias", ".__part.", ".specialized." };

	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (text_starts_with(dot, suffixes[i]))
				return dot;
	return symbol + strlen(symbol);
}

static char *demangle_stem(const struct probe_file *file, const char *symbol)
{
	AUTO_FREE char *stem = mem_strndup(
		symbol, file->is_go ? strlen(symbol) : (size_t)(find_suffix(symbol) - symbol));

	return demangle(stem);
}

/* NULL for what is no function's entry, such as "f.cold". */
static char *function_name(const struct probe_file *file, const struct symtab_entry *entry)
{
	const char *symbol = symtab_name(&file->aliases, entry);

	if (map_get(&file->names.parts, entry->start) || (!file->is_go && strstr(symbol, ".cold")))
		return NULL;
	return demangle_stem(file, symbol);
}

static const char *source_of(const struct symtab *table, const struct symtab_entry *entry)
{
	const char *source = "";

	vec_for_each(file, &table->files)
		if (file->first_entry <= (size_t)(entry - table->entries.at))
			source = table->names.at + file->name;
	/* Rust's units and those of link-time optimisation mean nothing to a user. */
	return entry->rank >= RANK_LOCAL && !strstr(source, "-cgu.") && strchr(source, '.') &&
			       !text_ends_with(source, ".o")
		       ? basename(source)
		       : "";
}

static void function_deinit(struct probe_function *function)
{
	free(function->name);
	free(function->source);
	vec_free(&function->entries);
}

void probe_search_reset(struct probe_search *search)
{
	vec_for_each(function, &search->found)
		function_deinit(function);
	vec_free(&search->found);
	search->match = MATCH_NONE;
}

void probe_search_deinit(struct probe_search *search)
{
	probe_search_reset(search);
	vec_for_each(suggestion, &search->closest)
		free(suggestion->name);
	vec_free(&search->closest);
}

bool probe_function_has(const struct probe_function *function, uint64_t address)
{
	vec_for_each(entry, &function->entries)
		if (entry->address == address)
			return true;
	return false;
}

static void search_add(struct probe_search *search, struct probe_file *file, const char *name,
		       const char *source, struct probe_entry entry)
{
	vec_for_each(function, &search->found) {
		if (function->file == file && !strcmp(function->name, name) &&
		    !strcmp(function->source, source)) {
			if (!probe_function_has(function, entry.address))
				vec_push(&function->entries, entry);
			return;
		}
	}

	struct probe_function function = { file, mem_strdup(name), mem_strdup(source), { 0 } };

	vec_push(&function.entries, entry);
	vec_push(&search->found, function);
}

/* The source file of the function that a symbol is, or is a copy of: "" if that is global. */
static const char *source_of_original(const struct probe_file *file,
				      const struct symtab_entry *entry)
{
	const char *symbol = symtab_name(&file->aliases, entry);
	const char *source = source_of(&file->aliases, entry);
	size_t length = (size_t)(find_suffix(symbol) - symbol);
	bool has_global = false;

	if (!symbol[length])
		return source;
	vec_for_each(other, &file->aliases.entries) {
		const char *name = symtab_name(&file->aliases, other);

		if (strncmp(name, symbol, length) != 0 || (name[length] && name[length] != '@'))
			continue;
		if (!strcmp(source_of(&file->aliases, other), source))
			return source;
		has_global |= !*source_of(&file->aliases, other);
	}
	/* Each file that uses an inline function or a template may have its own copy. */
	return has_global || text_starts_with(symbol, "_Z") ? "" : source;
}

static void search_remove(struct probe_search *search, size_t index)
{
	function_deinit(&search->found.at[index]);
	vec_remove(&search->found, index, 1);
}

/* Symbols at one address are one function, however they are named. */
static void search_drop_aliases(struct probe_search *search)
{
	for (size_t i = search->found.count; i--;) {
		const struct probe_function *function = &search->found.at[i];

		vec_for_each(other, &search->found) {
			if (other != function && other->file == function->file &&
			    other->entries.count >= function->entries.count &&
			    probe_function_has(other, function->entries.at[0].address)) {
				search_remove(search, i);
				break;
			}
		}
	}
}

/* Of functions with one name, keeps those of the source file that was given, if it has any. */
static void search_narrow(struct probe_search *search, const char *source)
{
	size_t kept = 0;

	if (!strcmp(source, "global"))
		source = "";
	vec_for_each(function, &search->found)
		kept += !strcmp(function->source, source);
	for (size_t i = search->found.count; kept && i--;)
		if (strcmp(search->found.at[i].source, source) != 0)
			search_remove(search, i);
}

static bool is_source_name(const char *name)
{
	static const char *const endings[] = { ".c", ".cc", ".cpp", ".cxx", ".C", ".S" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (text_ends_with(name, endings[i]))
			return true;
	return false;
}

/* The dynamic loader has its own malloc, strlen and so on, which nobody means unless they say so.
 */
static bool search_wants(const struct probe_search *search, const struct probe_file *file)
{
	if (search->name->module && !is_source_name(search->name->module))
		return probe_name_is_in(search->name, file->path);
	return !text_starts_with(basename(file->path), "ld-linux");
}

/* The C library has its own `init`, `parse` and `compare`, which must not hide a program's. */
static bool search_skips_statics(const struct probe_search *search, const struct probe_file *file)
{
	return !search->name->module && !search->takes_internals &&
	       probe_file_is_system_library(file);
}

void probe_search_file(struct probe_search *search, struct probe_file *file)
{
	const struct probe_name *wanted = search->name;
	bool skips_statics = search_skips_statics(search, file);

	if (!search_wants(search, file))
		return;
	probe_file_load(file);
	vec_for_each(entry, &file->aliases.entries) {
		const char *symbol = symtab_name(&file->aliases, entry);
		AUTO_FREE char *name =
			probe_name_may_match(wanted, symbol) ? function_name(file, entry) : NULL;

		if (!name || (skips_statics && entry->rank >= RANK_LOCAL))
			continue;

		enum name_match match = strcmp(symbol, wanted->function)
						? probe_name_match(wanted, name)
						: MATCH_EXACT;

		if (!match || match < search->match)
			continue;
		if (match > search->match)
			probe_search_reset(search);
		search->match = match;
		search_add(search, file, name, source_of_original(file, entry),
			   (struct probe_entry){ entry->start,
						 !file->is_go && strstr(symbol, ".part.") });
	}
	search_drop_aliases(search);
	if (wanted->file)
		search_narrow(search, basename(wanted->file));
	else if (wanted->module && is_source_name(wanted->module))
		search_narrow(search, basename(wanted->module));
}

static void search_add_suggestion(struct probe_search *search, char *name, size_t distance)
{
	size_t at = 0;

	vec_for_each(other, &search->closest) {
		if (!strcmp(other->name, name)) {
			free(name);
			return;
		}
		at += other->distance <= distance;
	}
	vec_extend(&search->closest, 1);
	memmove(search->closest.at + at + 1, search->closest.at + at,
		(search->closest.count - 1 - at) * sizeof(*search->closest.at));
	search->closest.at[at] = (struct probe_suggestion){ name, distance };
	if (search->closest.count > LISTED_MAX)
		free(search->closest.at[--search->closest.count].name);
}

void probe_search_suggest(struct probe_search *search, struct probe_file *file)
{
	bool is_elsewhere = !search_wants(search, file);
	bool skips_statics = search_skips_statics(search, file);

	if (is_elsewhere && !search->name->module)
		return;
	probe_file_load(file);
	vec_for_each(entry, &file->aliases.entries) {
		AUTO_FREE char *name = function_name(file, entry);
		size_t distance = name ? probe_name_distance(search->name, name) : SIZE_MAX;

		if (distance != SIZE_MAX)
			search_add_suggestion(
				search,
				is_elsewhere || (skips_statics && entry->rank >= RANK_LOCAL)
					? mem_printf("%s:%s", basename(file->path), name)
					: mem_strdup(name),
				distance);
	}
}

bool probe_search_is_ambiguous(const struct probe_search *search)
{
	const struct probe_function *first = search->found.at;

	vec_for_each(function, &search->found)
		if (strcmp(function->name, first->name) != 0 ||
		    strcmp(function->source, first->source) != 0 ||
		    strcmp(basename(function->file->path), basename(first->file->path)) != 0)
			return true;
	return false;
}

static void list_add(struct buffer *text, size_t index, const char *module, const char *name,
		     const char *source)
{
	AUTO_FREE char *shown = name_shorten(name, LISTED_WIDTH);

	buffer_printf(text, "%s%s%s%s", index ? ", " : "", module, *module ? ":" : "", shown);
	if (*source)
		buffer_printf(text, " [%s]", source);
}

void probe_search_list(const struct probe_search *search, struct buffer *text)
{
	for (size_t i = 0; !search->found.count && i < search->closest.count; i++)
		list_add(text, i, "", search->closest.at[i].name, "");
	for (size_t i = 0; i < MIN(search->found.count, LISTED_MAX); i++) {
		const struct probe_function *function = &search->found.at[i];
		bool needs_module = false, needs_source = false;

		vec_for_each(other, &search->found) {
			needs_module |= other->file != function->file;
			needs_source |= other != function && other->file == function->file &&
					!strcmp(other->name, function->name);
		}
		list_add(text, i, needs_module ? basename(function->file->path) : "",
			 function->name,
			 !needs_source	     ? ""
			 : *function->source ? function->source
					     : "global");
	}
	if (search->found.count > LISTED_MAX)
		buffer_printf(text, " and %zu more", search->found.count - LISTED_MAX);
}

char *probe_function_shown_name(const struct probe_function *function)
{
	const struct symtab *names = &function->file->names;
	const struct symtab_entry *entry = symtab_find(names, function->entries.at[0].address);

	return entry ? demangle_stem(function->file, symtab_name(names, entry))
		     : mem_strdup(function->name);
}
