/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Commands and their flags. A command is one file that ends in COMMAND(). Its flags come in sets,
 * which commands share; parsing and --help both come from those tables.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "recording/writer.h"

struct flag {
	const char *name; /* without dashes; NULL for a flag that has only a letter */
	char letter;
	const char *value; /* its name in the help, or NULL if it takes none */
	const char *help;  /* NULL hides it: another spelling, such as perf's */
	/* `settings` is what args_parse() was given for this flag's set. */
	bool (*set)(void *settings, const char *value, struct error *err);
};

/* A value named like "[=BYTES]" may be left out, and the setter then gets NULL. */
static inline bool flag_value_is_optional(const struct flag *flag)
{
	return flag->value && !strncmp(flag->value, "[=", 2);
}

/* These define the setter `name` of a member of the settings, which are a `type`. */
#define FLAG_SETTER(name, type, action)                                                      \
	static bool name(void *settings, UNUSED const char *value, UNUSED struct error *err) \
	{                                                                                    \
		__typeof__(type) *self = settings;                                           \
		action;                                                                      \
		return true;                                                                 \
	}
#define FLAG_SWITCH(name, type, member) FLAG_SETTER(name, type, self->member = true)
#define FLAG_TEXT(name, type, member) FLAG_SETTER(name, type, self->member = value)
#define FLAG_LIST(name, type, member) FLAG_SETTER(name, type, vec_push(&self->member, value))

/* The setter of a flag of perf's that asks for what is done anyway. */
bool args_ignore(void *settings, const char *value, struct error *err);

struct flag_set {
	const char *title; /* "Filters" */
	const struct flag *flags;
	size_t count;
};

#define FLAG_SET(title, flags)                  \
	{                                       \
		title, flags, ARRAY_SIZE(flags) \
	}

struct args {
	const struct command *command;
	int argc; /* the whole command line, with the command's word */
	char **argv;
	int next; /* the first word to parse */

	/* From args_parse(). */
	VEC(char *) words; /* those that are not flags, with a NULL after the last */
};

struct command {
	const char *name;
	unsigned rank;	     /* its place in --help */
	const char *usage;   /* after the name: "[FILE] [FLAG...]" */
	const char *summary; /* one line */
	const struct flag_set *sets[6];
	size_t most_words;
	bool takes_command; /* the first word that is no flag starts a command line */
	/* Returns the exit status: error_print(&err) on failure. */
	int (*run)(struct args *args);
};

/* Whether -h or --help stands among `command`'s flags: not as a value, nor as a COMMAND's own. */
bool args_ask_help(const struct args *args, const struct command *command);
/* Applies the flags. `settings` has one pointer for each of the command's sets. */
bool args_parse(struct args *args, void *const *settings, struct error *err);

/* The linker gathers these into the table of commands. */
#define COMMAND(name)                                                                              \
	static const struct command *const name##_row __attribute__((used, section("commands"))) = \
		&(name)
