/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the user typed after `/`. Starts as `{ 0 }`. */
#pragma once

#include <regex.h>

#include "base/macros.h"

struct search {
	char *text; /* NULL while there is none */
	bool is_regex;
	regex_t regex;
};

/* "" ends the search. */
void search_set(struct search *search, const char *text);
/* Whether the name holds the text, or matches it as a regular expression, in any letter case. */
bool search_matches(const struct search *search, const char *name);
