// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/lookup.h"

#include "base/text.h"
#include "symbols/probe/inlined.h"

/* How much .debug_info is read for a mere notice, and to explain a failure. */
#define QUICK_DWARF (2 * MIB)
#define ALL_DWARF (256 * MIB)

static void lookup_add_process(struct lookup *lookup, pid_t pid, struct map *seen)
{
	CLEANUP(code_maps_deinit) struct code_maps maps;

	code_maps_init(&maps, pid);
	vec_for_each(event, &maps.events) {
		uint64_t key = code_mapping_key(&(*event)->mmap);

		if (!map_get(seen, key))
			code_files_add_mapped(lookup->files, *event);
		map_put(seen, key, 1);
	}
}

void lookup_init(struct lookup *lookup, const struct target *target, struct code_files *files,
		 const struct map *pids, bool is_before_exec)
{
	CLEANUP(pid_list_deinit) struct pid_list processes = { 0 };
	CLEANUP(map_deinit) struct map seen = { 0 };

	*lookup = (struct lookup){ target, files, 0, is_before_exec, !target_is_tasks(target) };
	if (is_before_exec)
		lookup->is_open_ended = !code_files_add_program(files, target->command[0]);
	else if (!target_is_tasks(target))
		target_list_processes(target, &processes);
	else
		map_for_each(process, pids)
			vec_push(&processes, (pid_t)process->key);
	vec_for_each(pid, &processes)
		if (*pid != getpid())
			lookup_add_process(lookup, *pid, &seen);
	lookup->own_count = files->count;
}

static void lookup_search(const struct lookup *lookup, struct probe_search *search, size_t first,
			  size_t end)
{
	for (size_t i = first; i < end; i++)
		probe_search_file(search, lookup->files->at[i]);
}

/* A plug-in that MODULE names, or the program that `env` or `timeout` is to run. */
static void lookup_add_named_files(const struct lookup *lookup, const struct probe_name *name)
{
	if (name->module)
		code_files_add_path(lookup->files, name->module);
	for (char *const *word = lookup->target->command; word && *word; word++)
		code_files_add_path(lookup->files, *word);
}

void lookup_add_suggestions(const struct probe_search *search, struct buffer *text)
{
	if (!search->closest.count)
		return;
	buffer_printf(text, "; did you mean ");
	probe_search_list(search, text);
	buffer_printf(text, "?");
}

bool lookup_add_inliners(const struct probe_search *search, struct buffer *text)
{
	return probe_list_inliners(search->found.at[0].file, search->name,
				   MIN(search->match, MATCH_QUALIFIED), QUICK_DWARF, text);
}

static bool fail_with(struct buffer *text, struct error *err)
{
	error_set(err, "%s", buffer_text(text));
	vec_free(text);
	return false;
}

bool lookup_check(struct probe_search *search, struct error *err)
{
	struct probe_file *file = search->found.at[0].file;
	struct buffer text = { 0 };
	bool is_indirect = false;

	if (probe_search_is_ambiguous(search)) {
		buffer_printf(&text, "the name is ambiguous; choose among ");
		probe_search_list(search, &text);
		return fail_with(&text, err);
	}
	vec_for_each(entry, &search->found.at[0].entries)
		is_indirect = is_indirect || probe_file_is_indirect(file, entry->address);
	if (!is_indirect)
		return true;
	return error_set(err,
			 "it is an IFUNC, which only picks an implementation for the CPU; time "
			 "the one that a profile shows");
}

static bool lookup_is_only_inlined(const struct lookup *lookup, const struct probe_name *name,
				   struct error *err)
{
	vec_for_each(file, lookup->files) {
		struct buffer text = { 0 };

		if (probe_name_is_in(name, (*file)->path) &&
		    (name->module || !probe_file_is_system_library(*file)) &&
		    probe_list_inliners(*file, name, MATCH_UNQUALIFIED, ALL_DWARF, &text)) {
			error_set(
				err,
				"it is only ever inlined, into %s; time one of those, or build it "
				"with the attribute noinline",
				buffer_text(&text));
			vec_free(&text);
			return true;
		}
	}
	return false;
}

/* Whether a file that is not loaded yet may have the function. */
static bool lookup_may_find_later(const struct lookup *lookup, const struct probe_name *name)
{
	bool loads_code = lookup->is_open_ended;

	vec_for_each(file, lookup->files) {
		if (name->module && probe_name_is_in(name, (*file)->path))
			return false;
		loads_code = loads_code || probe_file_loads_code(*file);
	}
	return loads_code;
}

bool lookup_function(struct lookup *lookup, struct probe_search *search, struct error *err)
{
	const struct probe_name *name = search->name;
	const struct probe_file *stripped = NULL;
	struct buffer text = { 0 };

	lookup_search(lookup, search, 0, lookup->own_count);
	if (!search->found.count) {
		lookup_add_named_files(lookup, name);
		lookup_search(lookup, search, lookup->own_count, lookup->files->count);
	}
	if (search->found.count)
		return lookup_check(search, err);
	if (lookup_is_only_inlined(lookup, name, err))
		return false;
	vec_for_each(file, lookup->files) {
		probe_search_suggest(search, *file);
		if (!stripped && (*file)->is_stripped && !probe_file_is_system_library(*file) &&
		    probe_name_is_in(name, (*file)->path))
			stripped = *file;
	}
	if (lookup_may_find_later(lookup, name))
		return true;
	search->takes_internals = true;
	lookup_search(lookup, search, 0, lookup->own_count);
	if (search->found.count)
		return lookup_check(search, err);
	buffer_printf(&text, "%s has no such function",
		      name->module	       ? name->module
		      : lookup->is_before_exec ? basename(lookup->target->command[0])
					       : lookup->target->name);
	if (stripped)
		buffer_printf(&text,
			      "; %s is stripped, so install its debug package or keep its "
			      "symbols",
			      basename(stripped->path));
	lookup_add_suggestions(search, &text);
	return fail_with(&text, err);
}
