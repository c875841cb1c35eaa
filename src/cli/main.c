// SPDX-License-Identifier: GPL-2.0-or-later
/* Picks the command, and prints --help and --version. */
#include <locale.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"

extern const struct command *const __start_commands[];
extern const struct command *const __stop_commands[];

#define COMMAND_COUNT ((size_t)(__stop_commands - __start_commands))

/* The command whose name is at most `edits` away from the word. */
static const struct command *command_find(const char *word, size_t edits)
{
	for (const struct command *const *row = __start_commands; row != __stop_commands; row++)
		if (text_distance(word, (*row)->name) <= edits)
			return *row;
	return NULL;
}

static int command_compare(const void *a, const void *b)
{
	return COMPARE((*(const struct command *const *)a)->rank,
		       (*(const struct command *const *)b)->rank);
}

static void help_print_flag(const struct flag *flag)
{
	int width = flag->letter ? printf("  -%c%s", flag->letter, flag->name ? ", " : "")
				 : printf("      ");

	if (flag->name)
		width += printf("--%s", flag->name);
	if (flag->value)
		width += printf("%s%s", flag_value_is_optional(flag) ? "" : " ", flag->value);
	printf("%s%*s%s\n", width > 28 ? "\n" : "", width > 28 ? 30 : 30 - width, "", flag->help);
}

static void help_print_flags(const struct command *command)
{
	for (size_t s = 0; s < ARRAY_SIZE(command->sets) && command->sets[s]; s++) {
		printf("\n%s:\n", command->sets[s]->title);
		for (size_t f = 0; f < command->sets[s]->count; f++)
			if (command->sets[s]->flags[f].help)
				help_print_flag(&command->sets[s]->flags[f]);
	}
}

static void help_print_all(const struct command *top)
{
	AUTO_FREE const struct command **sorted =
		mem_copy(__start_commands, COMMAND_COUNT * sizeof(*sorted));

	qsort(sorted, COMMAND_COUNT, sizeof(*sorted), command_compare);
	puts("sampletop shows where programs spend their time, with whole call stacks.\n\n"
	     "Usage: sampletop [FLAG...] -- COMMAND...   profile a command, live\n"
	     "       sampletop [FLAG...] -p PID          profile a running process, live\n"
	     "       sampletop SUBCOMMAND --help         show a subcommand's flags\n"
	     "       sampletop --version\n\nSubcommands:");
	for (size_t i = 0; i < COMMAND_COUNT; i++)
		printf("  %-10s %s\n", sorted[i]->name, sorted[i]->summary);
	help_print_flags(top);
}

static int main_run(struct args *args)
{
	const char *word = args->argc > 1 ? args->argv[1] : "-";
	const struct command *top = command_find("top", 0);
	bool help = !strcmp(word, "help");
	struct error err;

	if (!strcmp(word, "--version") || !strcmp(word, "-V"))
		return printf("sampletop %s\n", sampletop_version) < 0;
	args->command = command_find(help && args->argc > 2 ? args->argv[2] : word, 0);
	args->next = args->command ? 2 : 1;
	if (help || args_ask_help(args, args->command ? args->command : top)) {
		if (!args->command) {
			help_print_all(top);
			return 0;
		}
		printf("Usage: sampletop %s %s\n\n%s\n", args->command->name, args->command->usage,
		       args->command->summary);
		help_print_flags(args->command);
		return 0;
	}
	if (!args->command && word[0] == '-')
		args->command = top;
	if (args->command)
		return args->command->run(args);

	const struct command *near = command_find(word, 1) ?: command_find(word, 2);

	if (near)
		error_usage(&err, "unknown subcommand '%s'; did you mean '%s'?", word, near->name);
	else
		error_usage(&err,
			    "unknown subcommand '%s'; to profile a program, run: sampletop -- %s",
			    word, word);
	return error_print(&err);
}

int main(int argc, char **argv)
{
	struct args args = { .argc = argc, .argv = argv };
	struct error err;

	/* Numbers keep the C locale's form, for the programs that read them. */
	setlocale(LC_CTYPE, "");
	clock_init();

	int status = main_run(&args);

	vec_free(&args.words);
	if ((fflush(stdout) || ferror(stdout)) && !status) {
		error_errno(&err, "cannot write to standard output");
		return error_print(&err);
	}
	return status;
}
