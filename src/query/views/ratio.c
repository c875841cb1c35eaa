// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/ratio.h"

#include <string.h>

#include "base/mem.h"
#include "base/text.h"

#define CYCLES " cycles cpu-cycles cpu_cycles "

static const struct {
	const char *numerators, *denominators;
	struct ratio ratio;
} ratios[] = {
	{ " instructions inst_retired ", CYCLES, { "instructions a cycle", false } },
	{ CYCLES, " task-clock cpu-clock ", { "GHz", false } },
	{ " branch-misses ", " branches branch-instructions ", { "of branches", true } },
	{ " cache-misses ", " cache-references ", { "of cache references", true } },
	{ " stalled-cycles-frontend stalled-cycles-backend idle-cycles-frontend idle-cycles-backend ",
	  CYCLES,
	  { "of cycles", true } },
	{ " major-faults minor-faults ", " page-faults faults ", { "of page faults", true } },
};

const char *ratio_bare_name(const char *name, size_t *length)
{
	const char *slash = strchr(name, '/'), *word = slash ? slash + 1 : name;

	*length = strcspn(word, ":/");
	return word;
}

/* "cpu_core/cycles/u" and "cycles:u" are both the word " cycles " with the modes "u". */
static char *ratio_word(const char *name, const char **modes)
{
	size_t length;
	const char *word = ratio_bare_name(name, &length);

	*modes = word + length + (word[length] != '\0');
	return mem_printf(" %.*s ", (int)length, word);
}

static bool ratio_same_modes(const char *a, const char *b)
{
	for (const char *mode = "ukhGH"; *mode; mode++)
		if (!strchr(a, *mode) != !strchr(b, *mode))
			return false;
	return true;
}

/* "LLC-load-misses" over "LLC-loads". */
static bool ratio_is_miss_rate(const char *over, const char *under)
{
	if (!text_ends_with(over, "-misses "))
		return false;

	size_t stem = strlen(over) - strlen("-misses ");

	return !strncasecmp(over, under, stem) &&
	       (!strcmp(under + stem, "s ") || !strcmp(under + stem, "es "));
}

struct ratio ratio_find(const char *numerator, const char *denominator)
{
	const char *over_modes, *under_modes;
	AUTO_FREE char *over = ratio_word(numerator, &over_modes);
	AUTO_FREE char *under = ratio_word(denominator, &under_modes);

	if (!ratio_same_modes(over_modes, under_modes))
		return (struct ratio){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (strcasestr(ratios[i].numerators, over) &&
		    strcasestr(ratios[i].denominators, under))
			return ratios[i].ratio;
	return (struct ratio){ ratio_is_miss_rate(over, under) ? "missed" : NULL, true };
}
