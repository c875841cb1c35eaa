// SPDX-License-Identifier: GPL-2.0-or-later
/* Evaluates a metric's formula: numbers, counters, parentheses, and + - * / between spaces. */
#pragma once

#include "base/macros.h"

/* A counter's value, or NAN. The name has no NUL at its end. */
typedef double formula_lookup(const void *context, const char *name, size_t length);

/* Not finite for a division by zero, an unknown counter, or text that is no formula. */
double formula_evaluate(const char *text, formula_lookup *lookup, const void *context);
