// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses a subcommand's flags and words. */
#include "cli/command.h"

#include <getopt.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/text.h"

enum {
	FIRST_LONG = 256
};

/* A flag keeps the abbreviations that it had in version 1.0, though later flags start alike. */
static const struct {
	const char *flag, *shortest;
} kept_abbreviations[] = {
	{ "all-cpus", "a" },	     { "call-graph", "ca" }, { "duration", "d" },
	{ "fold-recursion", "fol" }, { "freq", "f" },	     { "guest-symbols", "g" },
	{ "inline", "i" },	     { "module", "m" },	     { "no-args", "n" },
};

/* One command's flags, as getopt_long() wants them. A flag's code is its letter, if it has one. */
struct args_table {
	VEC(struct option) options;
	struct buffer letters;
	struct arena abbreviations;
	VEC(struct args_entry {
		int code;
		const struct flag *flag;
		void *settings;
	}) entries;
};

bool args_ignore(UNUSED void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	return true;
}

static void args_table_add(struct args_table *table, const struct flag *flag, void *settings)
{
	int code = flag->letter ? flag->letter : FIRST_LONG + (int)table->entries.count;

	vec_push(&table->entries, (struct args_entry){ code, flag, settings });
	if (flag->letter)
		buffer_printf(&table->letters, "%c%s", flag->letter, flag->value ? ":" : "");
	if (flag->name)
		vec_push(&table->options,
			 (struct option){ flag->name,
					  flag_value_is_optional(flag) ? optional_argument
								       : flag->value != NULL,
					  NULL, code });
}

/* getopt_long() takes the first exact match, so these come after every whole name. */
static void args_table_add_abbreviations(struct args_table *table)
{
	for (size_t i = 0, count = table->options.count; i < count; i++) {
		struct option option = table->options.at[i];

		for (size_t k = 0; k < ARRAY_SIZE(kept_abbreviations); k++) {
			const char *name = kept_abbreviations[k].flag;

			if (strcmp(name, table->options.at[i].name) != 0)
				continue;
			for (size_t length = strlen(kept_abbreviations[k].shortest); name[length];
			     length++) {
				char *start = arena_strdup(&table->abbreviations, name);

				start[length] = '\0';
				option.name = start;
				vec_push(&table->options, option);
			}
		}
	}
}

static void args_table_deinit(struct args_table *table)
{
	arena_deinit(&table->abbreviations);
	vec_free(&table->options);
	vec_free(&table->letters);
	vec_free(&table->entries);
}

static const struct args_entry *args_table_find(const struct args_table *table, int code)
{
	vec_for_each(entry, &table->entries)
		if (entry->code == code)
			return entry;
	return NULL;
}

static bool args_refuse(const struct args *args, const struct args_table *table, int code,
			const char *word, struct error *err)
{
	const struct args_entry *known = args_table_find(table, optopt);
	const char *command = args->command->name;

	if (known && code == ':')
		return error_usage(err, "%s needs a value: %s", word, known->flag->value);
	if (known)
		return error_usage(err, "--%s takes no value", known->flag->name);
	if (optopt)
		return error_usage(err, "unknown flag -%c; see 'sampletop %s --help'", optopt,
				   command);

	AUTO_FREE char *name = mem_strndup(word + 2, strcspn(word + 2, "="));

	for (size_t edits = 1; edits <= 2; edits++)
		vec_for_each(entry, &table->entries) {
			const char *like = entry->flag->name;

			if (like &&
			    (text_distance(name, like) <= edits || text_starts_with(like, name)))
				return error_usage(err, "unknown flag --%s; did you mean --%s?",
						   name, like);
		}
	return error_usage(err, "unknown flag --%s; see 'sampletop %s --help'", name, command);
}

/* Fills the table, and makes getopt_long() start again. `settings` may be NULL. */
static void args_table_begin(struct args_table *table, const struct command *command,
			     void *const *settings)
{
	/* '+' stops at the first other word, and '-' hands each over as code 1. */
	buffer_printf(&table->letters, "%c:", command->takes_command ? '+' : '-');
	for (size_t s = 0; s < ARRAY_SIZE(command->sets) && command->sets[s]; s++)
		for (size_t f = 0; f < command->sets[s]->count; f++)
			args_table_add(table, &command->sets[s]->flags[f],
				       settings ? settings[s] : NULL);
	args_table_add_abbreviations(table);
	vec_extend(&table->options, 1);
	optind = 0;
}

bool args_ask_help(const struct args *args, const struct command *command)
{
	CLEANUP(args_table_deinit) struct args_table table = { 0 };
	char **argv = args->argv + args->next - 1;
	int argc = args->argc - args->next + 1, code;

	args_table_begin(&table, command, NULL);
	while ((code = getopt_long(argc, argv, buffer_text(&table.letters), table.options.at,
				   NULL)) != -1)
		if (code == '?' && (optopt ? optopt == 'h' : !strcmp(argv[optind - 1], "--help")))
			return true;
	return false;
}

bool args_parse(struct args *args, void *const *settings, struct error *err)
{
	const struct command *command = args->command;
	CLEANUP(args_table_deinit) struct args_table table = { 0 };
	char **argv = args->argv + args->next - 1;
	int argc = args->argc - args->next + 1, code;

	args_table_begin(&table, command, settings);
	while ((code = getopt_long(argc, argv, buffer_text(&table.letters), table.options.at,
				   NULL)) != -1) {
		const struct args_entry *entry = args_table_find(&table, code);

		if (code == 1)
			vec_push(&args->words, optarg);
		else if (!entry)
			return args_refuse(args, &table, code, argv[optind - 1], err);
		else if (!entry->flag->set(entry->settings, optarg, err))
			return false;
	}
	while (optind < argc)
		vec_push(&args->words, argv[optind++]);
	vec_push(&args->words, NULL);
	args->words.count--;
	if (!command->takes_command && args->words.count > command->most_words)
		return error_usage(err, "unexpected '%s'; usage: sampletop %s %s",
				   args->words.at[command->most_words], command->name,
				   command->usage);
	return true;
}
