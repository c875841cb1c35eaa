// SPDX-License-Identifier: GPL-2.0-or-later
/* Which frames a query shows. */
#include "query/frames.h"

#include <fnmatch.h>

#include "base/text.h"

#define ROLE(name) (1u << ROLE_##name)

bool frames_parse(const char *name, struct filter *filter, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(name);
	const char *wanted = text_trim(copy);

	for (filter->frames = FRAMES_MIXED; filter->frames <= FRAMES_ALL; filter->frames++)
		if (!strcasecmp(wanted, filter_frames_name(filter->frames)))
			return true;
	return error_usage(err, "--frames takes mixed, native, runtime or all, not '%s'", name);
}

bool frames_have_runtime(const struct profile *profile, const char *module)
{
	vec_for_each(segment, &profile->segments)
		vec_for_each(row, &(*segment)->rows.modules)
			if (row->kind == MODULE_RUNTIME &&
			    (!module || !strcmp(segment_text(*segment, row->path), module)))
				return true;
	return false;
}

enum frames frames_choose(const struct query *query, enum frames usual)
{
	if (query->filter->frames)
		return query->filter->frames;
	if (query->baseline_profile && frames_have_runtime(query->baseline_profile, NULL) !=
					       frames_have_runtime(query->profile, NULL))
		return FRAMES_NATIVE;
	return usual;
}

bool frames_show(enum frames frames, const struct site *site)
{
	static const unsigned hidden[] = {
		[FRAMES_DEFAULT] = ROLE(GENERATED),
		[FRAMES_MIXED] = ROLE(INTERNAL) | ROLE(GENERATED) | ROLE(STUB),
		[FRAMES_NATIVE] = ROLE(RUNTIME) | ROLE(STUB),
		[FRAMES_RUNTIME] = ~(ROLE(RUNTIME) | ROLE(MAPPED)),
		[FRAMES_ALL] = ROLE(GENERATED),
	};

	/* A perf map may be all that names a language's functions. */
	if (site->role == ROLE_NATIVE && site->kind == SITE_JIT && !site->unnamed &&
	    strcmp(site->function, UPROBE_FUNCTION) != 0)
		return true;
	return !(hidden[frames] >> site->role & 1);
}

bool frames_lack_name(enum frames frames, const struct site *site)
{
	return site->unnamed && (frames == FRAMES_NATIVE ||
				 (site->role != ROLE_INTERNAL && site->role != ROLE_GENERATED));
}

bool frames_is_interpreter(const char *module_name)
{
	static const char *const patterns[] = { "python",     "python[23]*", "libpython[23]*",
						"java",	      "libjvm.so",   "node",
						"libnode.so*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (*patterns[i] == *module_name && !fnmatch(patterns[i], module_name, 0))
			return true;
	return false;
}

bool frames_is_go_library(const char *function, const char *file)
{
	static const char standard[] =
		" archive bufio bytes cmp compress container context crypto database debug embed"
		" encoding errors expvar flag fmt go hash html image index internal io iter log maps"
		" math mime net os path plugin reflect regexp runtime slices sort strconv strings sync"
		" syscall testing text time unicode unique vendor weak ";
	size_t length = strcspn(function, "./");
	char word[16] = " ";

	/* Downloaded modules lie in folders such as "yaml@v3.0.1". */
	if (strstr(file, "@v") || strstr(file, "/vendor/") || strstr(file, "/src/runtime/") ||
	    strstr(file, "/src/internal/"))
		return true;
	if (length + 3 > sizeof(word) || !function[length])
		return false;
	memcpy(word + 1, function, length);
	word[length + 1] = ' ';
	return strstr(standard, word);
}

void framed_query_init(struct framed_query *framed, const struct query *query, enum frames usual)
{
	*framed = (struct framed_query){ .query = *query, .filter = *query->filter };
	framed->filter.frames = frames_choose(query, usual);
	framed->query.filter = &framed->filter;
	if (!query->baseline)
		return;
	framed->baseline = *query->baseline;
	framed->baseline.frames = framed->filter.frames;
	framed->query.baseline = &framed->baseline;
}
