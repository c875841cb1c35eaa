// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/source_flags.h"

static bool add_rule(void *settings, const char *value, struct error *err)
{
	return source_map_add(settings, value, err);
}

static const struct flag flags[] = {
	{ "source-map", 0, "FROM=TO", "read source built under FROM from the folder TO", add_rule },
};

const struct flag_set source_flags = FLAG_SET("Source", flags);
