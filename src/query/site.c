// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/site.h"

#include <string.h>
#include <xxhash.h>

#include "base/map.h"
#include "query/filter.h"

uint64_t site_hash(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}

uint64_t site_function_id(const char *module_path, const char *function)
{
	return map_mix(site_hash(module_path), site_hash(function));
}

bool site_matches(const struct site *site, const struct filter_term *term)
{
	if (!site->plain_length || !site->function[site->plain_length])
		return filter_term_matches(term, site->function);

	AUTO_FREE char *plain = mem_strndup(site->function, site->plain_length);

	return filter_term_matches(term, plain) ||
	       ((strstr(term->text, " [") || strstr(term->text, "\\[")) &&
		filter_term_matches(term, site->function));
}

const char *site_module_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

bool site_module_is_named(const char *path, const char *name)
{
	const char *file = site_module_name(path);
	size_t length = strlen(name);

	if (*file == '[' && !strncasecmp(file + 1, name, length) && !strcmp(file + 1 + length, "]"))
		return true;
	if (strncasecmp(file, name, length) != 0)
		return !strcmp(path, name);
	return !file[length] || (file[length] == '.' && strstr(file, ".so"));
}

struct site site_copy(const struct site *original, struct arena *arena)
{
	struct site site = *original;

	site.function = arena_strdup(arena, site.function);
	site.module = arena_strdup(arena, site.module);
	site.module_name = site_module_name(site.module);
	site.build_id = arena_strdup(arena, site.build_id);
	site.file = arena_strdup(arena, site.file);
	return site;
}
