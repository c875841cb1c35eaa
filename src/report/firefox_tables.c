// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/firefox_tables.h"

#include <inttypes.h>

#include "report/table.h"

static const struct {
	const char *name, *colour;
} categories[FIREFOX_CATEGORIES] = {
	[SITE_NONE] = { "Other", "grey" },
	[SITE_USER] = { "Program", "yellow" },
	[SITE_LIBRARY] = { "Library", "lightblue" },
	[SITE_KERNEL] = { "Kernel", "orange" },
	[SITE_JIT] = { "JIT", "purple" },
	[SITE_GUEST] = { "Guest", "magenta" },
	[FIREFOX_RUNTIME] = { "Language", "green" },
	[FIREFOX_WAIT] = { "Waits", "red" },
	[FIREFOX_CALL] = { "Calls", "blue" },
};

void column_write(FILE *out, const char *name, struct buffer *column)
{
	fprintf(out, "\"%s\":[", name);
	fputs(buffer_text(column), out);
	fputs("],\n", out);
}

void column_write_same(FILE *out, const char *name, const char *item, size_t count)
{
	fprintf(out, "\"%s\":[", name);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%s", i ? "," : "", item);
	fputs("],\n", out);
}

/* Rows count from 0. Says whether this one is new. */
static bool firefox_intern(struct map *ids, uint64_t key, uint32_t *row)
{
	bool is_new = !map_get(ids, key);

	if (is_new)
		map_put(ids, key, ids->count + 1);
	*row = (uint32_t)map_get(ids, key) - 1;
	return is_new;
}

uint32_t firefox_string(struct firefox_tables *tables, const char *text)
{
	uint32_t row;

	if (firefox_intern(&tables->string_ids, site_hash(text), &row)) {
		AUTO_FREE char *quoted = table_json_quote(text);

		column_add(&tables->strings, "%s", quoted);
	}
	return row;
}

/* Adds a cell that refers to the row with this name, or else is `none`. */
static void firefox_refer(struct firefox_tables *tables, struct buffer *column, struct map *ids,
			  struct buffer *names, const char *name, const char *none)
{
	uint32_t row;

	if (!*name) {
		column_add(column, "%s", none);
		return;
	}
	if (firefox_intern(ids, site_hash(name), &row))
		column_add(names, "%" PRIu32, firefox_string(tables, name));
	column_add(column, "%" PRIu32, row);
}

static uint32_t firefox_function(struct firefox_tables *tables, const struct site *site)
{
	uint32_t row;

	if (!firefox_intern(&tables->function_ids, site_function_id(site->module, site->function),
			    &row))
		return row;
	column_add(&tables->function_names, "%" PRIu32, firefox_string(tables, site->function));
	column_add(&tables->function_is_script, "%s",
		   site->role == ROLE_RUNTIME ? "true" : "false");
	firefox_refer(tables, &tables->function_resources, &tables->resource_ids,
		      &tables->resource_names, site->module_name, "-1");
	firefox_refer(tables, &tables->function_sources, &tables->source_ids, &tables->source_names,
		      site->file, "null");
	return row;
}

/* `caller` and the result are stacks plus 1. */
static uint32_t firefox_call(struct firefox_tables *tables, uint32_t caller,
			     const struct site *site)
{
	uint32_t function = firefox_function(tables, site), frame, stack;

	if (firefox_intern(&tables->frame_ids, (uint64_t)function << 32 | site->line, &frame)) {
		column_add(&tables->frame_functions, "%" PRIu32, function);
		column_add(&tables->frame_categories, "%d",
			   site->role == ROLE_RUNTIME ? FIREFOX_RUNTIME : site->kind);
		if (site->line)
			column_add(&tables->frame_lines, "%" PRIu32, site->line);
		else
			column_add(&tables->frame_lines, "null");
	}
	if (firefox_intern(&tables->stack_ids, (uint64_t)caller << 32 | frame, &stack)) {
		column_add(&tables->stack_frames, "%" PRIu32, frame);
		if (caller)
			column_add(&tables->stack_prefixes, "%" PRIu32, caller - 1);
		else
			column_add(&tables->stack_prefixes, "null");
	}
	return stack + 1;
}

static uint32_t firefox_label(struct firefox_tables *tables, const char *name)
{
	return firefox_call(
		tables, 0,
		&(struct site){ .function = name, .module = "", .module_name = "", .file = "" });
}

uint32_t firefox_stack(struct firefox_tables *tables, struct scan *scan, uint32_t path)
{
	const struct paths *paths = scan->paths;
	VEC(uint32_t) descent = { 0 };
	uint32_t at = path, stack = 0;

	vec_extend(&tables->stack_of_path,
		   sub_or_zero(paths->nodes.count, tables->stack_of_path.count));

	uint32_t *known = tables->stack_of_path.at;

	for (; !known[at] && at >= STACK_ROOTS; at = paths->nodes.at[at].parent)
		vec_push(&descent, at);
	if (known[at])
		stack = known[at] - 1;
	else if (stack_end_is_cut(at))
		stack = firefox_label(tables, "[truncated]");
	while (descent.count) {
		at = descent.at[--descent.count];
		if (!scan_hides(scan, paths->nodes.at[at].site))
			stack = firefox_call(tables, stack,
					     &paths->sites.at[paths->nodes.at[at].site]);
		known[at] = stack + 1;
	}
	vec_free(&descent);
	if (!stack)
		stack = firefox_label(tables, path < STACK_ROOTS ? "[no stack]" : "[hidden]");
	return stack - 1;
}

void firefox_write_categories(FILE *out)
{
	fputs("\"categories\":[", out);
	for (size_t i = 0; i < FIREFOX_CATEGORIES; i++)
		fprintf(out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			i ? "," : "", categories[i].name, categories[i].colour);
	fputs("],\n", out);
}

static void firefox_write_code(FILE *out, struct firefox_tables *tables)
{
	size_t functions = tables->function_ids.count, frames = tables->frame_ids.count;

	fputs("\"funcTable\":{", out);
	column_write(out, "name", &tables->function_names);
	column_write(out, "isJS", &tables->function_is_script);
	column_write(out, "resource", &tables->function_resources);
	column_write(out, "source", &tables->function_sources);
	column_write_same(out, "relevantForJS", "false", functions);
	column_write_same(out, "lineNumber", "null", functions);
	column_write_same(out, "columnNumber", "null", functions);
	fprintf(out, "\"length\":%zu},\n\"frameTable\":{", functions);
	column_write(out, "func", &tables->frame_functions);
	column_write(out, "line", &tables->frame_lines);
	column_write(out, "category", &tables->frame_categories);
	column_write_same(out, "subcategory", "0", frames);
	column_write_same(out, "address", "-1", frames);
	column_write_same(out, "inlineDepth", "0", frames);
	column_write_same(out, "innerWindowID", "0", frames);
	column_write_same(out, "nativeSymbol", "null", frames);
	column_write_same(out, "column", "null", frames);
	fprintf(out, "\"length\":%zu},\n", frames);
}

void firefox_write_shared(FILE *out, struct firefox_tables *tables)
{
	size_t resources = tables->resource_ids.count, sources = tables->source_ids.count;

	fputs("\"shared\":{", out);
	column_write(out, "stringArray", &tables->strings);
	firefox_write_code(out, tables);
	fputs("\"resourceTable\":{", out);
	column_write(out, "name", &tables->resource_names);
	column_write_same(out, "lib", "null", resources);
	column_write_same(out, "host", "null", resources);
	column_write_same(out, "type", "1", resources); /* a library */
	fprintf(out, "\"length\":%zu},\n\"sources\":{", resources);
	column_write(out, "filename", &tables->source_names);
	column_write_same(out, "uuid", "null", sources);
	fprintf(out, "\"length\":%zu},\n\"stackTable\":{", sources);
	column_write(out, "frame", &tables->stack_frames);
	column_write(out, "prefix", &tables->stack_prefixes);
	fprintf(out, "\"length\":%zu},\n", tables->stack_ids.count);
	fputs("\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[],\"length\":0}},\n",
	      out);
}

void firefox_tables_deinit(struct firefox_tables *tables)
{
	struct map *maps[] = { &tables->string_ids,   &tables->resource_ids, &tables->source_ids,
			       &tables->function_ids, &tables->frame_ids,    &tables->stack_ids };
	struct buffer *columns[] = {
		&tables->strings,	   &tables->resource_names,	&tables->source_names,
		&tables->function_names,   &tables->function_is_script, &tables->function_resources,
		&tables->function_sources, &tables->frame_functions,	&tables->frame_lines,
		&tables->frame_categories, &tables->stack_frames,	&tables->stack_prefixes
	};

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_deinit(maps[i]);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		vec_free(columns[i]);
	vec_free(&tables->stack_of_path);
}
