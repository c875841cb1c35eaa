// SPDX-License-Identifier: GPL-2.0-or-later
/* Health's checks of stacks and names, by the module at fault. */
#include "query/scan/cache.h"
#include "query/health/checks.h"
#include "query/scan/scan.h"

static const struct {
	const char *name, *detail;
} ends[STACK_END_COUNT] = {
	[STACK_END_DAMAGED] = { "damaged",
				"The outer frames were in a damaged part of the recording." },
	[STACK_END_NOT_ASKED] = { "no call graph", "None was recorded; guests never have one." },
	[STACK_END_UNCHECKED] = { "frame pointers only",
				  "Callers may be missing; --call-graph dwarf finds them." },
	[STACK_END_COPY_CUT] = { "stack copy ran out",
				 "The stack is deeper than the copy taken of it." },
	[STACK_END_NO_RULE] = { "no unwind information",
				"Build with -fasynchronous-unwind-tables or frame pointers." },
	[STACK_END_NO_MAPPING] = { "caller in no mapping",
				   "A return address lay outside all known code." },
	[STACK_END_NO_FILE] = { "module unreadable",
				"The file is gone, or is not the one that ran." },
	[STACK_END_BAD_RULE] = { "wrong unwind information",
				 "Often hand-written assembly, or a switch of stacks." },
	[STACK_END_TOO_DEEP] = { "too deep", "The stack has more frames than are kept." },
	[STACK_END_SHED] = { "dropped under load", "Unwinding fell behind; lower -F." },
	[STACK_END_UNSUPPORTED] = { "unsupported code",
				    "A 32-bit process, or another architecture." },
};

struct suspect {
	const char *path, *advice;
	unsigned flags;
	uint64_t samples, unnamed;	/* taken in it */
	uint64_t ends[STACK_END_COUNT]; /* cut stacks whose outermost frame is in it */
};

struct suspects {
	VEC(struct suspect) all;
	struct map places; /* by the path's hash */
	VEC(uint32_t) of_site;
	VEC(uint32_t) outermost; /* by path: a site */
};

static uint32_t suspects_place(struct suspects *suspects, const char *path)
{
	uint64_t key = site_hash(path);

	if (!map_get(&suspects->places, key)) {
		vec_push(&suspects->all, (struct suspect){ .path = path, .advice = "" });
		map_put(&suspects->places, key, suspects->all.count);
	}
	return (uint32_t)map_get(&suspects->places, key) - 1;
}

static void suspects_enter(struct suspects *suspects, const struct scan *scan)
{
	const struct paths *paths = scan->paths;
	size_t site = suspects->of_site.count, id = suspects->outermost.count;

	vec_extend(&suspects->of_site, paths->sites.count - site);
	vec_extend(&suspects->outermost, paths->nodes.count - id);
	for (; site < paths->sites.count; site++)
		suspects->of_site.at[site] = suspects_place(suspects, paths->sites.at[site].module);
	for (; id < paths->nodes.count; id++) {
		const struct path *path = &paths->nodes.at[id];

		suspects->outermost.at[id] = path->parent < STACK_ROOTS
						     ? path->site
						     : suspects->outermost.at[path->parent];
	}
	vec_for_each(module, &scan->segment->rows.modules) {
		size_t place = map_get(&suspects->places,
				       site_hash(segment_text(scan->segment, module->path)));

		if (place) {
			suspects->all.at[place - 1].flags = module->flags;
			suspects->all.at[place - 1].advice =
				segment_text(scan->segment, module->advice);
		}
	}
}

static bool suspects_gather(struct suspects *suspects, const struct query *query)
{
	struct scan scan;

	scan_init(&scan, query, SCAN_PATHS | SCAN_MERGED);
	while (scan_next_segment(&scan)) {
		const uint8_t *end_of = cache_of(scan.segment)->end_of.at;

		suspects_enter(suspects, &scan);

		struct suspect *all = suspects->all.at;

		scan_count_stacks(&scan);
		vec_for_each(stack, &scan.stacks) {
			uint32_t path = scan.path_of[*stack],
				 site = scan.paths->nodes.at[path].site;
			uint64_t samples = scan.stack_samples.at[*stack];
			struct suspect *inner = &all[suspects->of_site.at[site]];

			inner->samples += samples;
			inner->unnamed += scan.paths->sites.at[site].unnamed ? samples : 0;
			if (stack_end_is_cut(end_of[*stack]))
				all[suspects->of_site.at[suspects->outermost.at[path]]]
					.ends[end_of[*stack]] += samples;
		}
	}
	return scan_finish(&scan);
}

static void suspects_deinit(struct suspects *suspects)
{
	vec_free(&suspects->all);
	map_deinit(&suspects->places);
	vec_free(&suspects->of_site);
	vec_free(&suspects->outermost);
}

/* `context` is the offset of the count to sort by. */
static int suspect_compare(const void *a, const void *b, void *context)
{
	size_t offset = *(const size_t *)context;
	int order = COMPARE(*(const uint64_t *)((const char *)b + offset),
			    *(const uint64_t *)((const char *)a + offset));

	return order ? order
		     : strcmp(((const struct suspect *)a)->path, ((const struct suspect *)b)->path);
}

static void suspects_sort(struct suspects *suspects, size_t offset)
{
	if (suspects->all.count)
		qsort_r(suspects->all.at, suspects->all.count, sizeof(struct suspect),
			suspect_compare, &offset);
}

static struct check check_of_samples(const struct checks *checks, const char *name,
				     uint64_t samples, const char *detail)
{
	return (struct check){ .name = name,
			       .detail = detail,
			       .type = CELL_COUNT,
			       .value = cell_count(samples),
			       .share = cell_percent(samples, checks->summary.samples) };
}

static void checks_add_stacks(struct checks *checks, struct suspects *suspects)
{
	const struct summary *summary = &checks->summary;
	struct check whole = check_of_samples(checks, "Complete stacks",
					      summary->ends[STACK_END_COMPLETE], NULL);

	whole.warns = summary_percent(summary, summary->cut) >= SUMMARY_CUT_PERCENT;
	if (whole.warns)
		whole.detail = "Totals of outer functions are too low.";
	else if (summary->ends[STACK_END_NOT_ASKED] && summary->complete_percent >= 0)
		whole.detail = sheet_printf(checks->sheet, "%.1f%% of those with a call graph.",
					    summary->complete_percent);
	checks_add(checks, 0, whole);
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		if (!summary->ends[end] || end == STACK_END_COMPLETE)
			continue;
		checks_add(checks, 1,
			   check_of_samples(checks, ends[end].name, summary->ends[end],
					    ends[end].detail));
		suspects_sort(suspects, offsetof(struct suspect, ends) + end * sizeof(uint64_t));
		vec_for_each(suspect, &suspects->all)
			if (suspect->ends[end] && *suspect->path)
				checks_add(checks, 2,
					   check_of_samples(checks, site_module_name(suspect->path),
							    suspect->ends[end], suspect->path));
	}
}

static const char *suspect_lack(const struct suspect *suspect)
{
	if (suspect->flags & MODULE_DOWNLOADING)
		return "Downloading";
	if (suspect->flags & MODULE_UNREADABLE)
		return "Unreadable";
	if (suspect->flags & MODULE_NO_SYMBOLS || suspect->unnamed > suspect->samples / 2)
		return "No symbols";
	if (suspect->flags & MODULE_NO_DEBUG_INFO)
		return "No lines or inlined calls";
	return suspect->unnamed ? "Some addresses have no name" : NULL;
}

static const char *suspect_detail(struct sheet *sheet, const char *lack, const char *advice)
{
	/* Advice may say what is missing by itself. */
	if (text_starts_with(advice, "no "))
		return sheet_printf(sheet, "N%s.", advice + 1);
	return *advice ? sheet_printf(sheet, "%s (%s).", lack, advice)
		       : sheet_printf(sheet, "%s.", lack);
}

static void checks_add_names(struct checks *checks, struct suspects *suspects)
{
	const struct summary *summary = &checks->summary;
	struct check named = check_of_samples(checks, "Named samples",
					      summary->samples - summary->unnamed, NULL);

	named.warns = summary_percent(summary, summary->unnamed) >= SUMMARY_UNNAMED_PERCENT;
	named.detail = named.warns ? "The others show as addresses." : NULL;
	checks_add(checks, 0, named);
	suspects_sort(suspects, offsetof(struct suspect, samples));
	vec_for_each(suspect, &suspects->all) {
		const char *lack = suspect_lack(suspect);

		if (!lack || !suspect->samples)
			continue;

		const char *detail = suspect_detail(checks->sheet, lack, suspect->advice);
		struct sheet_row *row =
			checks_add(checks, 1,
				   check_of_samples(checks, site_module_name(suspect->path),
						    suspect->samples, detail));

		sheet_set_narrowing(
			checks->sheet, row,
			(struct narrowing){ .kind = FILTER_MODULE, .value = suspect->path });
	}
}

bool checks_add_code(struct checks *checks)
{
	CLEANUP(suspects_deinit) struct suspects suspects = { 0 };

	if (!suspects_gather(&suspects, checks->query))
		return false;
	checks_add_stacks(checks, &suspects);
	checks_add_names(checks, &suspects);
	return true;
}
