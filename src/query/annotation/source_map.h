// SPDX-License-Identifier: GPL-2.0-or-later
/* The rules of --source-map: where the folders of a build are on this machine. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct source_rule {
	char *from, *to;
};

/* Starts as `{ 0 }`. */
struct source_map {
	VEC(struct source_rule) rules;
};

/* Adds FROM=TO, as a user typed it. Fails with a usage error. */
bool source_map_add(struct source_map *map, const char *rule, struct error *err);
void source_map_deinit(struct source_map *map);
/* The mapped path, or NULL if the rule does not apply. The caller frees it. */
char *source_rule_apply(const struct source_rule *rule, const char *path);
