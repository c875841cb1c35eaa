// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kallsyms.h"

#include <ctype.h>

#include "base/text.h"

static char *next_word(char **text)
{
	char *word = *text, *end;

	while (*word && (unsigned char)*word <= ' ')
		word++;
	for (end = word; (unsigned char)*end > ' '; end++)
		;
	*text = end + (*end != '\0');
	*end = '\0';
	return word;
}

bool kallsyms_parse(char *text, struct kallsyms_line *line)
{
	char *end;

	if (text_starts_with(text, "\xef\xbb\xbf"))
		text += 3;
	line->address = strtoull(next_word(&text), &end, 16);

	const char *type = next_word(&text);

	line->name = next_word(&text);
	line->module = next_word(&text);
	if (*end || !line->address || !*line->name || type[1])
		return false;
	line->is_code = strchr("tTwW", *type);
	line->rank = *type == 'T' ? RANK_GLOBAL : *type == 'W' ? RANK_WEAK : RANK_LOCAL;
	return true;
}

void kallsyms_add(struct symtab *table, const struct kallsyms_line *line, uint64_t most)
{
	const char *name = line->name;
	bool is_bound = !strcmp(name, "_etext") || !strcmp(name, "_einittext");
	bool is_mark = !strcmp(name, "_text") || !strcmp(name, "_stext") ||
		       text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end");

	/* The padding before each function has a name too, and would double the table. */
	if (line->is_code && name[0] != '$' && !text_starts_with(name, "__pfx_"))
		symtab_add(table, name, line->address, is_bound ? 0 : most,
			   is_bound || is_mark ? RANK_LABEL : line->rank, true);
}
