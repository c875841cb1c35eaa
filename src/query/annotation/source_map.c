// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/source_map.h"

#include "base/text.h"

/* Without white space, a leading "./" or closing slashes. */
static char *source_folder(const char *text, size_t length)
{
	AUTO_FREE char *copy = mem_strndup(text, length);
	char *folder = text_trim(copy);

	folder += text_starts_with(folder, "./") ? 2 : !strcmp(folder, ".");
	for (length = strlen(folder); length > 1 && folder[length - 1] == '/';)
		length--;
	return mem_strndup(folder, length);
}

bool source_map_add(struct source_map *map, const char *rule, struct error *err)
{
	const char *equals = strchr(rule, '=');

	if (!equals)
		return error_usage(err,
				   "--source-map takes FROM=TO, such as /build/app=/home/me/app, "
				   "not '%s'",
				   rule);

	AUTO_FREE char *to = source_folder(equals + 1, SIZE_MAX);
	/* No shell expands the ~ in the middle of such a word. */
	const char *home = *to == '~' && (!to[1] || to[1] == '/') ? getenv("HOME") : NULL;

	vec_push(&map->rules,
		 (struct source_rule){
			 source_folder(rule, equals - rule),
			 home ? mem_printf("%s%s", home, to + 1) : mem_strdup(*to ? to : "."),
		 });
	return true;
}

void source_map_deinit(struct source_map *map)
{
	vec_for_each(rule, &map->rules) {
		free(rule->from);
		free(rule->to);
	}
	vec_free(&map->rules);
}

/* An empty FROM applies to relative paths. */
char *source_rule_apply(const struct source_rule *rule, const char *path)
{
	if (!text_starts_with(path, rule->from))
		return NULL;

	const char *rest = path + strlen(rule->from);

	if (!*rule->from || !strcmp(rule->from, "/"))
		return *rest == '/' ? NULL : mem_printf("%s/%s", rule->to, rest);
	return !*rest || *rest == '/' ? mem_printf("%s%s", rule->to, rest) : NULL;
}
