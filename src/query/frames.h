/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which frames a query shows where a language's runtime has added its own, and which are a
 * library's. */
#pragma once

#include "query/query.h"
#include "query/site.h"

/* Fails with a usage error that lists the names. */
bool frames_parse(const char *name, struct filter *filter, struct error *err);
/* Whether the profile has any frame of a runtime; with a `module` path, of that one. */
bool frames_have_runtime(const struct profile *profile, const char *module);
/* What the filter asks for; else FRAMES_NATIVE if only one side has a runtime's; else `usual`. */
enum frames frames_choose(const struct query *query, enum frames usual);
bool frames_show(enum frames frames, const struct site *site);
/* Whether the site is only an address, and no function of a language stands for it. */
bool frames_lack_name(enum frames frames, const struct site *site);
/* Whether it is the program or the library of CPython, HotSpot or Node.js. */
bool frames_is_interpreter(const char *module_name);
/* Whether a function of a Go program is from the standard library or from another's module. */
bool frames_is_go_library(const char *function, const char *file);

/* A query whose frames have been chosen. It borrows the terms of the original's filters. */
struct framed_query {
	struct query query;
	struct filter filter, baseline;
};

void framed_query_init(struct framed_query *framed, const struct query *query, enum frames usual);
