// SPDX-License-Identifier: GPL-2.0-or-later
/* regcomp() writes out a copy of an item for each repetition, so this counts those copies. */
#include "base/expression.h"

#include <stdlib.h>
#include <string.h>

enum {
	/* It links every pair of optional items, so its cost is at least their number squared. */
	COPIES_MAX = 1000,
	OPERATORS_MAX = 2000,
	DEPTH_MAX = 100,
};

/* The last character of the bracket expression that starts here. */
static const char *expression_skip_brackets(const char *at)
{
	at += at[1] == '^';
	at += at[1] == ']';
	for (; at[1] && at[1] != ']'; at++) {
		bool opens = at[1] == '[' && at[2] && strchr(":.=", at[2]);
		const char closer[] = { at[2], ']', '\0' };
		const char *end = opens ? strstr(at + 3, closer) : NULL;

		at = end ? end : at;
	}
	return at + !!at[1];
}

/* The copies that the interval which starts here adds, and its last character. */
static size_t expression_read_interval(const char **at)
{
	char *end;
	size_t most = strtoul(*at + 1, &end, 10);

	if (*end == ',') {
		size_t limit = strtoul(end + 1, &end, 10);

		most = MAX(MIN(most, COPIES_MAX) + 1, limit);
	}
	if (*end != '}')
		return 0;
	*at = end;
	return MIN(sub_or_zero(most, 1), COPIES_MAX + 1);
}

bool expression_check_size(const char *flag, const char *text, struct error *err)
{
	size_t size = 0, item = 0, copies = 0, operators = 0, depth = 0, starts[DEPTH_MAX];

	for (const char *at = text; *at; at++) {
		operators += !!strchr("(|*?+{", *at);
		if (strchr("*?+{", *at)) {
			size_t added =
				item * (*at == '{' ? expression_read_interval(&at) : *at == '+');

			copies += added;
			item += added + 1;
			size += added;
		} else if (*at == '(' && depth == DEPTH_MAX) {
			return error_usage(err, "%s: the expression nests more than %d groups",
					   flag, DEPTH_MAX);
		} else if (*at == '(') {
			starts[depth++] = size;
		} else if (*at == ')' && depth) {
			item = size + 1 - starts[--depth];
		} else {
			at = *at == '[' ? expression_skip_brackets(at)
					: at + (*at == '\\' && at[1]);
			item = 1;
		}
		size++;
		if (copies > COPIES_MAX)
			return error_usage(
				err,
				"%s: the expression's repetitions expand to more than %d items; use * or smaller counts",
				flag, COPIES_MAX);
	}
	return operators <= OPERATORS_MAX ||
	       error_usage(err, "%s: the expression has more than %d operators", flag,
			   OPERATORS_MAX);
}
