// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/call_choice.h"

#include <ctype.h>

#include "query/distribution.h"
#include "symbols/probe/name.h"

/* Not one of the two in "Server::handle". */
static bool is_lone_colon(const char *text, const char *at)
{
	return *at == ':' && at[1] != ':' && (at == text || at[-1] != ':');
}

static bool looks_like_limit(const char *text)
{
	if (tolower((unsigned char)*text) == 'p')
		return text[1] && strchr("0123456789", text[1]) &&
		       !text[1 + strspn(text + 1, "0123456789.")];
	return !*text || strchr("0123456789.-", *text);
}

static bool call_choice_parse_limit(struct call_choice *choice, const char *flag, const char *text,
				    struct error *err)
{
	choice->has_limit = true;
	choice->is_percentile = tolower((unsigned char)*text) == 'p';
	if (choice->is_percentile) {
		char *end;
		double percent = strtod(text + 1, &end);

		choice->limit = (uint64_t)(MIN(percent, 100) * PERCENTILE_UNIT + 0.5);
		if (!*end && percent <= 100)
			return true;
	} else if (text_parse_duration(flag, text, &choice->limit, &(struct error){ 0 })) {
		return true;
	}
	return error_usage(
		err,
		"%s takes a time such as 5ms or a percentile from p0 to p100 after the colon, not '%s'",
		flag, text);
}

static bool call_names_are_many(const char *list)
{
	size_t count = 0;

	for (struct probe_name name; probe_name_next(&list, &name); count++)
		probe_name_deinit(&name);
	return count > 1;
}

bool call_choice_parse(struct call_choice *choice, const char *flag, const char *text,
		       struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(text);
	char *colon = strrchr(copy, ':');

	*choice = (struct call_choice){ 0 };
	if (colon && is_lone_colon(copy, colon) && looks_like_limit(text_trim(colon + 1))) {
		*colon = '\0';
		if (!call_choice_parse_limit(choice, flag, text_trim(colon + 1), err))
			return false;
	}
	choice->function = mem_strdup(text_trim(copy));
	if (call_names_are_many(choice->function))
		return error_usage(err, "%s takes one function, not '%s'", flag, choice->function);
	return *choice->function ||
	       error_usage(err, "%s needs a timed function, such as handle:p99", flag);
}

char *call_name_of(const char *function)
{
	static const char *const suffixes[] = { " [clone .", ".constprop.", ".isra.",
						".part.",    ".lto_priv.",  ".llvm." };
	char *name = mem_strdup(function);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		bool is_bracket = *suffixes[i] == ' ';

		for (char *at = name; (at = strstr(at, suffixes[i]));) {
			const char *number = at + strlen(suffixes[i]);
			size_t length = is_bracket ? strcspn(number, "]") + !!strchr(number, ']')
						   : strspn(number, "0123456789");

			if (length)
				memmove(at, number + length, strlen(number + length) + 1);
			else
				at++;
		}
	}
	return name;
}

/* A function that shares its name has a qualifier: "work [other.c]". */
bool call_name_matches(const char *name, const char *function, const char *module_path)
{
	AUTO_FREE char *plain = call_name_of(function);
	char *qualifier = text_ends_with(plain, "]") ? strrchr(plain, '[') : NULL;
	struct probe_name wanted;

	if (!strcmp(name, plain))
		return true;
	if (!probe_name_next(&name, &wanted))
		return false;
	if (qualifier && qualifier > plain && qualifier[-1] == ' ')
		qualifier[-1] = '\0';
	else
		qualifier = NULL;

	/* What stands before a colon may also be a source file, which only a qualifier can refute.
	 */
	bool in_module = probe_name_is_in(&wanted, module_path);
	const char *file = in_module ? wanted.file : wanted.module;
	bool matches = probe_name_match(&wanted, plain) &&
		       (in_module || (strchr(file, '.') && !strstr(file, ".so"))) &&
		       (!file || !qualifier || strstr(qualifier, file));

	probe_name_deinit(&wanted);
	return matches;
}
