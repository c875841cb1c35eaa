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

/* Whether it stands outside all brackets, after a namespace or type and before any parameters or
 * qualifier, as in "work [other.c]". */
static bool is_word_at(const char *name, const char *at, size_t length)
{
	int depth = 0;

	for (const char *before = name; before < at; before++)
		depth += (*before == '<' || *before == '(') - (*before == '>' || *before == ')');
	return !depth && (at == name || strchr(":. ", at[-1])) &&
	       (strchr("(<[.", at[length]) || text_starts_with(at + length, " ["));
}

static enum fit fit_of(const char *name, const char *typed)
{
	enum fit fit = FIT_NONE;

	if (!strcmp(name, typed) ||
	    (text_starts_with(name, typed) && text_starts_with(name + strlen(typed), " [") &&
	     !strstr(name, " [clone ")))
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

struct weighing {
	struct scan scan;
	VEC(uint64_t) weights; /* by path */
	struct map numbers;    /* by function id: 1 + its index among the candidates */
};

/* Adds the weight in and below each path to its function, and forgets the paths' weights. */
static void add_paths(struct candidates *all, struct weighing *weighing, const char *typed)
{
	const struct paths *paths = weighing->scan.paths;
	uint64_t *weights = weighing->weights.at;

	for (size_t id = weighing->weights.count; id-- > STACK_ROOTS;) {
		uint32_t site_id = paths->nodes.at[id].site;
		const struct site *site = &paths->sites.at[site_id];

		weights[paths->nodes.at[id].parent] += weights[id];
		if (!weights[id] || scan_hides(&weighing->scan, site_id))
			continue;

		size_t number = map_get(&weighing->numbers, site->function_id);

		if (number && all->count) {
			all->at[number - 1].total += weights[id];
		} else {
			vec_push(all, (struct candidate){ *site, fit_of(site->function, typed),
							  weights[id] });
			map_put(&weighing->numbers, site->function_id, all->count);
		}
	}
	weighing->weights.count = 0;
}

/* Every function on a selected stack. */
static void list_candidates(struct candidates *all, const struct query *query, const char *typed)
{
	struct weighing weighing = { 0 };
	struct scan *scan = &weighing.scan;

	scan_init(scan, query, SCAN_PATHS);
	while (scan_next_segment(scan)) {
		vec_extend(&weighing.weights, scan->paths->nodes.count - weighing.weights.count);
		for (const struct sample_row *sample; (sample = scan_next(scan));)
			weighing.weights.at[scan->path_of[sample->stack]] += MAX(scan->weight, 1);
		if (scan_paths_are_full(scan)) {
			add_paths(all, &weighing, typed);
			scan_trim_paths(scan);
		}
	}
	add_paths(all, &weighing, typed);
	scan_finish(scan);
	vec_free(&weighing.weights);
	map_deinit(&weighing.numbers);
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
