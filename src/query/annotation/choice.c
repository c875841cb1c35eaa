// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/choice.h"

#include "base/text.h"
#include "query/scan/scan.h"

enum {
	OTHERS_MAX = 5,
	TYPOS_MAX = 3
};

enum fit {
	FIT_NONE,
	FIT_PART,
	FIT_WORD_IN_ANY_CASE,
	FIT_WORD,
	FIT_WHOLE
};

struct candidate {
	struct site site;
	enum fit fit;
	uint64_t total; /* the weight of the selected stacks that hold it, once for each frame */
};

struct candidates {
	struct candidate *at;
	size_t count, capacity;
};

/* Whether it stands outside all brackets, after a namespace or type and before any parameters. */
static bool is_word_at(const char *name, const char *at, size_t length)
{
	int depth = 0;

	for (const char *before = name; before < at; before++)
		depth += (*before == '<' || *before == '(') - (*before == '>' || *before == ')');
	return !depth && (at == name || strchr(": ", at[-1])) && strchr("(<[.", at[length]);
}

static enum fit fit_of(const char *name, const char *typed)
{
	enum fit fit = FIT_NONE;

	if (!strcmp(name, typed))
		return FIT_WHOLE;
	for (const char *at = name; *at && (at = strcasestr(at, typed)); at++) {
		if (!is_word_at(name, at, strlen(typed)))
			fit = MAX(fit, FIT_PART);
		else
			fit = MAX(fit,
				  text_starts_with(at, typed) ? FIT_WORD : FIT_WORD_IN_ANY_CASE);
	}
	return fit;
}

/* The weight of the selected samples in and below each path. The caller frees it. */
static uint64_t *weigh_paths(struct scan *scan)
{
	VEC(uint64_t) weights = { 0 };

	while (scan_next_segment(scan)) {
		vec_extend(&weights, scan->paths->nodes.count - weights.count);
		for (const struct sample_row *sample; (sample = scan_next(scan));)
			weights.at[scan->path_of[sample->stack]] += MAX(scan->weight, 1);
	}
	for (size_t id = weights.count; id > STACK_ROOTS; id--)
		weights.at[scan->paths->nodes.at[id - 1].parent] += weights.at[id - 1];
	return weights.at;
}

/* Every function on a selected stack. */
static void list_candidates(struct candidates *all, const struct query *query, const char *typed)
{
	struct map numbers = { 0 };
	struct scan scan;

	scan_init(&scan, query, SCAN_PATHS);

	AUTO_FREE uint64_t *weights = weigh_paths(&scan);

	for (size_t id = STACK_ROOTS; weights && id < scan.paths->nodes.count; id++) {
		uint32_t site_id = scan.paths->nodes.at[id].site;
		const struct site *site = &scan.paths->sites.at[site_id];

		if (!weights[id] || scan_hides(&scan, site_id))
			continue;
		if (!map_get(&numbers, site->function_id)) {
			vec_push(all,
				 (struct candidate){ *site, fit_of(site->function, typed), 0 });
			map_put(&numbers, site->function_id, all->count);
		}
		all->at[map_get(&numbers, site->function_id) - 1].total += weights[id];
	}
	scan_finish(&scan);
	map_deinit(&numbers);
}

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *first = a, *second = b;

	return COMPARE(second->fit, first->fit) ?: COMPARE(second->total, first->total) ?:
	       strcmp(first->site.function, second->site.function);
}

/* Those from `first` on that fit as well as the best. */
static void describe(struct buffer *text, const struct candidates *all, size_t first)
{
	size_t end = first;

	for (; end < all->count && all->at[end].fit == all->at[0].fit; end++)
		if (end < first + OTHERS_MAX)
			buffer_printf(text, "%s%s in %s", end > first ? "; " : "",
				      all->at[end].site.function, all->at[end].site.module_name);
	if (end > first + OTHERS_MAX)
		buffer_printf(text, "; and %zu more", end - first - OTHERS_MAX);
}

static bool explain_absence(const struct candidates *all, const char *typed, struct error *err)
{
	size_t least = MIN(TYPOS_MAX, strlen(typed) / 2) + 1;
	const char *nearest = NULL;

	vec_for_each(candidate, all) {
		const char *name = candidate->site.function;
		size_t distance =
			strlen(name) < strlen(typed) + least ? text_distance(name, typed) : least;

		if (distance < least) {
			least = distance;
			nearest = name;
		}
	}
	if (nearest)
		return error_set(err, "no selected sample is in a function '%s': did you mean %s?",
				 typed, nearest);
	return error_set(err,
			 "no selected sample is in a function '%s': sampletop report lists the "
			 "functions that have samples",
			 typed);
}

bool choose_function(const struct query *query, const char *typed, struct site *chosen,
		     struct buffer *others, struct error *err)
{
	struct candidates all = { 0 };
	bool found = false;

	list_candidates(&all, query, typed);
	vec_sort(&all, compare_candidates);
	if (!all.count || !all.at[0].fit) {
		explain_absence(&all, typed, err);
	} else if (all.count > 1 && all.at[0].fit == FIT_PART && all.at[1].fit == FIT_PART) {
		describe(others, &all, 0);
		error_set(err, "'%s' is part of several names; give one of them: %s", typed,
			  buffer_text(others));
	} else {
		describe(others, &all, 1);
		*chosen = all.at[0].site;
		found = true;
	}
	vec_free(&all);
	return found;
}
