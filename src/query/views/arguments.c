// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/arguments.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "query/site.h"

enum {
	SHORT_LINE = 40 /* bytes; this much is shown as it is */
};

struct words {
	char *text;
	VEC(const char *) list;
};

static struct words words_split(const char *arguments)
{
	struct words words = { .text = mem_strdup(arguments) };
	char *rest;

	for (char *word = strtok_r(words.text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		vec_push(&words.list, word);
	return words;
}

static void words_deinit(struct words *words)
{
	free(words->text);
	vec_free(&words->list);
}

void argument_counts_deinit(struct argument_counts *counts)
{
	map_deinit(&counts->processes);
	map_deinit(&counts->words);
}

void argument_counts_add(struct argument_counts *counts, const char *name, const char *arguments)
{
	CLEANUP(words_deinit) struct words words = words_split(arguments);
	CLEANUP(map_deinit) struct map seen = { 0 };
	uint64_t program = site_hash(name);

	if (words.list.count)
		map_put(&counts->processes, program, map_get(&counts->processes, program) + 1);
	vec_for_each(word, &words.list) {
		uint64_t key = map_mix(program, site_hash(*word));

		if (!map_get(&seen, key))
			map_put(&counts->words, key, map_get(&counts->words, key) + 1);
		map_put(&seen, key, 1);
	}
}

static bool word_is_rare(const struct argument_counts *counts, uint64_t program, const char *word)
{
	return 2 * map_get(&counts->words, map_mix(program, site_hash(word))) <=
	       map_get(&counts->processes, program);
}

static bool word_is_source_file(const char *word)
{
	static const char *const extensions[] = { ".c",	 ".cc",	  ".cpp",   ".cxx", ".C",   ".S",
						  ".m",	 ".mm",	  ".cu",    ".f",   ".f90", ".rs",
						  ".go", ".java", ".swift", ".zig", ".ml",  ".hs",
						  ".py", ".js",	  ".ts" };

	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (text_ends_with(word, extensions[i]))
			return *word != '-';
	return false;
}

char *arguments_shorten(const struct argument_counts *counts, const char *name,
			const char *arguments)
{
	uint64_t program = site_hash(name);

	if (strlen(arguments) <= SHORT_LINE || map_get(&counts->processes, program) < 2)
		return NULL;

	CLEANUP(words_deinit) struct words words = words_split(arguments);
	const char **word = words.list.at, *source = NULL;
	struct buffer line = { 0 };
	bool follows_flag = false;

	for (size_t i = 0; i < words.list.count && !source; i++)
		if (word_is_source_file(word[i]) && word_is_rare(counts, program, word[i]))
			source = site_module_name(word[i]);
	/* Without its folder, since a narrow screen has room for little else. */
	if (source)
		buffer_printf(&line, "%s ...", source);
	for (size_t i = 0; i < words.list.count; i++) {
		bool is_rare = word_is_rare(counts, program, word[i]);

		/* A value keeps its flag, though all the processes have that. */
		if (is_rare && !(source && !strcmp(site_module_name(word[i]), source))) {
			buffer_printf(&line, "%s", line.count ? "" : "...");
			if (follows_flag && *word[i] != '-')
				buffer_printf(&line, " %s", word[i - 1]);
			buffer_printf(&line, " %s", word[i]);
		}
		follows_flag = !is_rare && *word[i] == '-';
	}
	return line.count ? buffer_text(&line) : NULL;
}
