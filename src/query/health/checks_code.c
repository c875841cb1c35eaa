// SPDX-License-Identifier: GPL-2.0-or-later
/* Health's checks of stacks and names, with the modules that cause each problem. */
#include "query/frames.h"
#include "query/scan/cache.h"
#include "query/health/checks.h"
#include "query/scan/scan.h"

static const struct {
	const char *name, *detail;
	const char *with_module; /* what the kernel module would do better */
} ends[STACK_END_COUNT] = {
	[STACK_END_DAMAGED] = { .name = "damaged",
				.detail =
					"The outer frames were in a damaged part of the recording." },
	[STACK_END_NOT_ASKED] = { .name = "no call graph",
				  .detail =
					  "None was recorded; a guest has one only with --guest-stacks." },
	[STACK_END_UNCHECKED] = { .name = "frame pointers only",
				  .detail =
					  "Callers may be missing; --call-graph dwarf finds them." },
	[STACK_END_COPY_CUT] = { "stack copy ran out",
				 "The stack is deeper than the copy taken of it.", "copies more" },
	[STACK_END_NO_RULE] = { .name = "no unwind information",
				.detail =
					"The code has neither unwind tables nor a frame pointer." },
	[STACK_END_NO_MAPPING] = { .name = "caller in no mapping",
				   .detail = "A return address lay outside all known code." },
	[STACK_END_NO_FILE] = { .name = "module unreadable",
				.detail = "The file is gone, or is not the one that ran." },
	[STACK_END_BAD_RULE] = { .name = "wrong unwind information",
				 .detail = "Often hand-written assembly, or a switch of stacks." },
	[STACK_END_TOO_DEEP] = { .name = "too deep",
				 .detail = "The stack has more frames than are kept." },
	[STACK_END_SHED] = { .name = "dropped under load",
			     .detail = "Unwinding fell behind; lower -F." },
	[STACK_END_UNSUPPORTED] = { .name = "unsupported code",
				    .detail = "A 32-bit process, or another architecture." },
	[STACK_END_GUESSED] = { .name = "unconfirmed caller",
				.detail =
					"They reach the root, but a frame pointer may have skipped a caller." },
	[STACK_END_ABSENT_PAGE] = { "stack page not present",
				    "The copy lacks a page that is untouched or swapped out.",
				    "copies past such pages" },
	[STACK_END_RED_ZONE] = { "red zone not copied",
				 "The code keeps its caller's address below the stack pointer.",
				 "copies that too" },
	[STACK_END_SIGNAL_STACK] = { "alternate signal stack",
				     "The stack that the signal interrupted was not copied.",
				     "copies both" },
	[STACK_END_KERNEL_CUT] = { .name = "kernel stack cut",
				   .detail =
					   "The kernel's outer frames are missing; with perf_event_open, raise kernel.perf_event_max_stack." },
};

struct module_tally {
	const char *path, *advice;
	unsigned flags;
	uint64_t samples, unnamed;	/* taken in it */
	uint64_t ends[STACK_END_COUNT]; /* cut stacks whose outermost frame is in it */
};

/* How much of a stack's runtime frames was read. */
enum reading {
	READING_NONE,
	READING_WHOLE,
	READING_FAILED,
	READINGS
};

struct module_tallies {
	VEC(struct module_tally) all;
	struct map places; /* by the path's hash */
	VEC(uint32_t) of_site;
	VEC(uint32_t) outermost;     /* by path: a site */
	VEC(uint8_t) reading;	     /* by stack: enum reading */
	uint64_t readings[READINGS]; /* samples */
};

static uint32_t tallies_place(struct module_tallies *tallies, const char *path)
{
	uint64_t key = site_hash(path);

	if (!map_get(&tallies->places, key)) {
		vec_push(&tallies->all, (struct module_tally){ .path = path, .advice = "" });
		map_put(&tallies->places, key, tallies->all.count);
	}
	return (uint32_t)map_get(&tallies->places, key) - 1;
}

static void tallies_enter(struct module_tallies *tallies, const struct scan *scan)
{
	const struct paths *paths = scan->paths;
	size_t site = tallies->of_site.count, id = tallies->outermost.count;

	vec_extend(&tallies->of_site, paths->sites.count - site);
	vec_extend(&tallies->outermost, paths->nodes.count - id);
	for (; site < paths->sites.count; site++)
		tallies->of_site.at[site] = tallies_place(tallies, paths->sites.at[site].module);
	for (; id < paths->nodes.count; id++) {
		const struct path *path = &paths->nodes.at[id];
		uint32_t above = tallies->outermost.at[path->parent];
		enum site_role role = paths->sites.at[above].role;

		/* It is native code that cannot be unwound. */
		tallies->outermost.at[id] =
			path->parent < STACK_ROOTS || role == ROLE_RUNTIME || role == ROLE_STUB
				? path->site
				: above;
	}
	vec_for_each(module, &scan->segment->rows.modules) {
		size_t place = map_get(&tallies->places,
				       site_hash(segment_text(scan->segment, module->path)));

		if (place) {
			tallies->all.at[place - 1].flags = module->flags;
			tallies->all.at[place - 1].advice =
				segment_text(scan->segment, module->advice);
		}
	}
}

static void tallies_count_readings(struct module_tallies *tallies, const struct scan *scan)
{
	const union tables *rows = &scan->segment->rows;

	tallies->reading.count = 0;
	vec_extend(&tallies->reading, rows->stacks.count);
	for (size_t id = STACK_ROOTS; id < rows->stacks.count; id++) {
		const struct frame_row *frame = &rows->frames.at[rows->stacks.at[id].frame];
		uint8_t own = READING_NONE;

		if (rows->modules.at[frame->module].kind == MODULE_RUNTIME)
			own = rows->functions.at[rows->locations.at[frame->location].function]
						      .flags &
					      FUNCTION_UNREAD
				      ? READING_FAILED
				      : READING_WHOLE;
		tallies->reading.at[id] = MAX(own, tallies->reading.at[rows->stacks.at[id].parent]);
	}
	vec_for_each(stack, &scan->stacks)
		tallies->readings[tallies->reading.at[*stack]] +=
			scan->stack_sums.at[*stack].samples;
}

static bool tallies_gather(struct module_tallies *tallies, const struct query *query)
{
	bool has_runtime = frames_have_runtime(query->profile, NULL);
	struct scan scan;

	scan_init(&scan, query, SCAN_PATHS | SCAN_MERGED);
	while (scan_next_segment(&scan)) {
		const uint8_t *end_of = cache_of(scan.segment)->end_of.at;

		tallies_enter(tallies, &scan);

		struct module_tally *all = tallies->all.at;

		scan_count_stacks(&scan);
		if (has_runtime)
			tallies_count_readings(tallies, &scan);
		vec_for_each(stack, &scan.stacks) {
			uint32_t path = scan.path_of[*stack],
				 site = scan.paths->nodes.at[path].site;
			uint64_t samples = scan.stack_sums.at[*stack].samples;
			struct module_tally *inner = &all[tallies->of_site.at[site]];

			inner->samples += samples;
			inner->unnamed +=
				frames_lack_name(query->filter->frames, &scan.paths->sites.at[site])
					? samples
					: 0;
			if (stack_end_is_cut(end_of[*stack]))
				all[tallies->of_site.at[tallies->outermost.at[path]]]
					.ends[end_of[*stack]] += samples;
		}
		if (scan_trim_paths(&scan))
			tallies->outermost.count = 0;
	}
	return scan_finish(&scan);
}

static void tallies_deinit(struct module_tallies *tallies)
{
	vec_free(&tallies->all);
	map_deinit(&tallies->places);
	vec_free(&tallies->of_site);
	vec_free(&tallies->outermost);
	vec_free(&tallies->reading);
}

/* `context` is the offset of the count to sort by. */
static int tally_compare(const void *a, const void *b, void *context)
{
	size_t offset = *(const size_t *)context;
	int order = COMPARE(*(const uint64_t *)((const char *)b + offset),
			    *(const uint64_t *)((const char *)a + offset));

	return order ? order
		     : strcmp(((const struct module_tally *)a)->path,
			      ((const struct module_tally *)b)->path);
}

static void tallies_sort(struct module_tallies *tallies, size_t offset)
{
	if (tallies->all.count)
		qsort_r(tallies->all.at, tallies->all.count, sizeof(struct module_tally),
			tally_compare, &offset);
}

static struct check check_of_samples(const struct checks *checks, const char *name,
				     uint64_t samples, const char *detail)
{
	return (struct check){ .name = name,
			       .detail = detail,
			       .type = CELL_COUNT,
			       .value = cell_count(samples),
			       .share = cell_percent(samples,
						     summary_real_samples(&checks->summary)) };
}

static const char *end_detail(const struct checks *checks, enum stack_end end)
{
	if (end == STACK_END_NOT_ASKED && checks->summary.type->is_interval)
		return "None was recorded, or the wait ended before its stack could be read from /proc.";
	if (!ends[end].with_module || !(checks->summary.run_flags & RUN_MODULE_POSSIBLE))
		return ends[end].detail;
	return sheet_printf(checks->sheet, "%s The kernel module %s: see sampletop(4).",
			    ends[end].detail, ends[end].with_module);
}

static bool tallies_include(const struct module_tallies *tallies, const char *name)
{
	vec_for_each(tally, &tallies->all)
		if (!strcmp(site_module_name(tally->path), name))
			return true;
	return false;
}

/* What to do about the stacks that end in one module, if that depends on the module; or NULL. */
static const char *tally_remedy(const struct module_tallies *tallies,
				const struct module_tally *tally, enum stack_end end)
{
	const char *name = site_module_name(tally->path);
	bool is_generated = !strcmp(name, "[jit]");

	if (end != STACK_END_NO_RULE && end != STACK_END_BAD_RULE)
		return NULL;
	if (tally->flags & MODULE_GO)
		return "Go's runtime switches stacks here, and no frame pointer led across";
	if ((is_generated || !strcmp(name, "libjvm.so")) && tallies_include(tallies, "libjvm.so"))
		return tallies->readings[READING_WHOLE] ? "The JVM was building or leaving a frame"
							: "Run java with -XX:+PreserveFramePointer";
	if (is_generated)
		return "Make the runtime keep frame pointers, or write unwind records to a jitdump";
	if (end == STACK_END_BAD_RULE || tally->path[0] != '/')
		return NULL;
	if (tally->flags & MODULE_NO_UNWIND_INFO)
		return "It has no tables; for C or C++, build with -fasynchronous-unwind-tables";
	return "Its tables leave this code out, as happens with assembly that lacks .cfi directives";
}

static const char *tally_cut_detail(struct sheet *sheet, const struct module_tally *tally,
				    const char *remedy)
{
	if (!remedy)
		return tally->path;
	return tally->path[0] == '/' ? sheet_printf(sheet, "%s (%s).", remedy, tally->path)
				     : sheet_printf(sheet, "%s.", remedy);
}

static void checks_add_stacks(struct checks *checks, struct module_tallies *tallies)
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
					    end_detail(checks, end)));
		tallies_sort(tallies, offsetof(struct module_tally, ends) + end * sizeof(uint64_t));
		vec_for_each(tally, &tallies->all) {
			if (!tally->ends[end] || !*tally->path)
				continue;

			const char *detail = tally_cut_detail(checks->sheet, tally,
							      tally_remedy(tallies, tally, end));

			checks_add(checks, 2,
				   check_of_samples(checks, site_module_name(tally->path),
						    tally->ends[end], detail));
		}
	}
}

static const char *tally_missing(const struct module_tally *tally)
{
	if (tally->flags & MODULE_DOWNLOADING)
		return "Downloading";
	if (tally->flags & MODULE_UNREADABLE)
		return "Unreadable";
	if (tally->flags & MODULE_NO_SYMBOLS || tally->unnamed > tally->samples / 2)
		return "No symbols";
	if (tally->flags & MODULE_NO_DEBUG_INFO)
		return "No lines or inlined calls";
	return tally->unnamed ? "Some addresses have no name" : NULL;
}

static const char *tally_detail(struct sheet *sheet, const char *lack, const char *advice)
{
	/* Advice may say what is missing by itself. */
	if (text_starts_with(advice, "no "))
		return sheet_printf(sheet, "N%s.", advice + 1);
	return *advice ? sheet_printf(sheet, "%s (%s).", lack, advice)
		       : sheet_printf(sheet, "%s.", lack);
}

static void checks_add_names(struct checks *checks, struct module_tallies *tallies)
{
	const struct summary *summary = &checks->summary;
	struct check named = check_of_samples(
		checks, "Named samples", summary_real_samples(summary) - summary->unnamed, NULL);

	named.warns = summary->unnamed_percent >= SUMMARY_UNNAMED_PERCENT;
	named.detail = named.warns ? "The others show as addresses." : NULL;
	checks_add(checks, 0, named);
	tallies_sort(tallies, offsetof(struct module_tally, samples));
	vec_for_each(tally, &tallies->all) {
		/* Generated code needs no symbols where its runtime has named it. */
		bool is_named = !tally->unnamed && !strcmp(tally->path, "[jit]");
		const char *lack = is_named ? NULL : tally_missing(tally);

		if (!lack || !tally->samples)
			continue;

		const char *detail = tally_detail(checks->sheet, lack, tally->advice);

		if (tally->unnamed && tally->unnamed < tally->samples)
			detail = sheet_printf(checks->sheet, "%s unnamed. %s",
					      text_count(tally->unnamed).text, detail);

		struct sheet_row *row =
			checks_add(checks, 1,
				   check_of_samples(checks, site_module_name(tally->path),
						    tally->samples, detail));

		sheet_set_narrowing(
			checks->sheet, row,
			(struct narrowing){ .kind = FILTER_MODULE, .value = tally->path });
	}
}

static void checks_add_runtimes(struct checks *checks, const struct module_tallies *tallies)
{
	uint64_t failed = tallies->readings[READING_FAILED];
	struct check check = check_of_samples(
		checks, "frames not read", failed,
		"They were changing, or the process had ended. Such stacks are marked.");

	if (!failed && !tallies->readings[READING_WHOLE])
		return;
	checks_add(checks, 0,
		   check_of_samples(checks, "Samples with a language's frames",
				    failed + tallies->readings[READING_WHOLE], NULL));
	check.warns = summary_percent(&checks->summary, failed) >= SUMMARY_CUT_PERCENT;
	if (failed)
		checks_add(checks, 1, check);
}

bool checks_add_code(struct checks *checks)
{
	CLEANUP(tallies_deinit) struct module_tallies tallies = { 0 };

	if (!tallies_gather(&tallies, checks->query))
		return false;
	checks_add_stacks(checks, &tallies);
	checks_add_names(checks, &tallies);
	checks_add_runtimes(checks, &tallies);
	return true;
}
