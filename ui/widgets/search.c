/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/widgets/search.h"

#include <string.h>

#include "base/expression.h"
#include "base/mem.h"
#include "base/text.h"

void search_set(struct search *search, const char *text)
{
	AUTO_FREE char *copy = mem_strdup(text);

	text = text_trim(copy);
	if (search->is_regex)
		regfree(&search->regex);
	free(search->text);
	search->text = *text ? mem_strdup(text) : NULL;
	search->is_regex = strpbrk(text, "^$.*+?[|") &&
			   expression_check_size("search", text, &(struct error){ 0 }) &&
			   !regcomp(&search->regex, text, REG_EXTENDED | REG_ICASE | REG_NOSUB);
}

bool search_matches(const struct search *search, const char *name)
{
	if (!search->text || !name)
		return false;
	return strcasestr(name, search->text) ||
	       (search->is_regex && !regexec(&search->regex, name, 0, NULL, 0));
}
