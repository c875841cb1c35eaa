// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/site.h"

#include <string.h>
#include <xxhash.h>

#include "base/map.h"

uint64_t site_hash(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}

uint64_t site_function_id(const char *module_path, const char *function)
{
	return map_mix(site_hash(module_path), site_hash(function));
}

const char *site_module_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}
