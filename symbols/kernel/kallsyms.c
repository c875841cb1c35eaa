// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/kallsyms.h"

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

/* 0 for anything else. With a hundred thousand lines, strtoull() delays the first screen. */
static uint64_t parse_hex(const char *word)
{
	uint64_t value = 0;

	if (word[0] == '0' && (word[1] | 0x20) == 'x')
		word += 2;
	for (; *word; word++) {
		if (!isxdigit((unsigned char)*word))
			return 0;
		value = value << 4 | (uint64_t)((*word & 15) + 9 * (*word >> 6));
	}
	return value;
}

bool kallsyms_parse(char *text, struct kallsyms_line *line)
{
	if (*text == '\xef' && text_starts_with(text, "\xef\xbb\xbf"))
		text += 3;
	line->address = parse_hex(next_word(&text));

	const char *type = next_word(&text);

	line->name = next_word(&text);
	line->module = next_word(&text);
	if (!line->address || !*line->name || type[1])
		return false;
	line->is_code = (*type | 0x20) == 't' || (*type | 0x20) == 'w';
	line->rank = *type == 'T' ? RANK_GLOBAL : *type == 'W' ? RANK_WEAK : RANK_LOCAL;
	return true;
}

void kallsyms_add(struct symtab *table, const struct kallsyms_line *line, uint64_t most)
{
	const char *name = line->name;

	/* The padding before each function has a name too, and would double the table. */
	if (!line->is_code || name[0] == '$' ||
	    (name[0] == '_' && text_starts_with(name, "__pfx_")))
		return;

	bool is_mark = name[0] == '_' && strstr(name, "text");
	bool is_bound = is_mark && (!strcmp(name, "_etext") || !strcmp(name, "_einittext"));

	symtab_add(table, name, line->address, is_bound ? 0 : most,
		   is_mark ? RANK_LABEL : line->rank, true);
}
