// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/formula.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* It comes from a recording, and its length bounds the recursion. */
enum {
	FORMULA_MAX = 512
};

struct formula {
	const char *at;
	formula_lookup *lookup;
	const void *context;
};

/* Takes the next character if it is one of these, and returns it; or returns 0. */
static char formula_take(struct formula *formula, const char *wanted)
{
	formula->at += strspn(formula->at, " ");
	if (!*formula->at || !strchr(wanted, *formula->at))
		return 0;
	return *formula->at++;
}

static double formula_sum(struct formula *formula);

static double formula_factor(struct formula *formula)
{
	if (formula_take(formula, "(")) {
		double value = formula_sum(formula);

		return formula_take(formula, ")") ? value : NAN;
	}

	const char *word = formula->at;

	formula->at += strcspn(word, " ()");
	if (isdigit((unsigned char)*word))
		return strtod(word, NULL);
	return formula->lookup(formula->context, word, (size_t)(formula->at - word));
}

static double formula_product(struct formula *formula)
{
	double value = formula_factor(formula);

	for (char sign; (sign = formula_take(formula, "*/"));) {
		double factor = formula_factor(formula);

		value = sign == '*' ? value * factor : factor != 0 ? value / factor : NAN;
	}
	return value;
}

static double formula_sum(struct formula *formula)
{
	double value = formula_product(formula);

	for (char sign; (sign = formula_take(formula, "+-"));)
		value += (sign == '+' ? 1 : -1) * formula_product(formula);
	return value;
}

double formula_evaluate(const char *text, formula_lookup *lookup, const void *context)
{
	struct formula formula = { text, lookup, context };
	double value = strlen(text) <= FORMULA_MAX ? formula_sum(&formula) : NAN;

	return *formula.at ? NAN : value;
}
