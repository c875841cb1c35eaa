// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides which samples pass a scan's filter, and which frames it hides. */
#include "query/frames.h"
#include "query/scan/call_spans.h"
#include "query/scan/scan.h"

/* Terms past the 32nd share the last bit. */
static uint32_t scan_term_bit(size_t index)
{
	return 1U << MIN(index, 31);
}

static const struct site_verdict *scan_filter_site(struct scan *scan, uint32_t id)
{
	struct site_verdict *verdict = &scan->sites.at[id];

	if (verdict->known)
		return verdict;

	const struct filter *filter = scan->query->filter;
	const struct site *site = &scan->paths->sites.at[id];
	bool left_out = filter->no_inline && site->inlined;
	size_t focuses = 0;

	*verdict = (struct site_verdict){ .known = true, .hidden = left_out, .in_module = true };
	vec_for_each(term, &filter->terms) {
		if (term->kind == FILTER_HIDE)
			verdict->hidden |= site_matches(site, term);
		if (term->kind == FILTER_HIDE_MODULE)
			verdict->hidden |= filter_term_matches(term, site->module);
		if (term->kind == FILTER_MODULE)
			verdict->in_module &= filter_term_matches(term, site->module);
		if (term->kind == FILTER_FILE)
			verdict->in_module &= filter_term_matches(term, site->file);
		if (term->kind == FILTER_FUNCTION && !left_out && site_matches(site, term))
			verdict->holds |= scan_term_bit(focuses);
		focuses += term->kind == FILTER_FUNCTION;
	}
	verdict->hidden |= filter->fold_libraries && site->in_library;
	return verdict;
}

bool scan_hides(struct scan *scan, uint32_t site)
{
	return scan_filter_site(scan, site)->hidden ||
	       !frames_show(scan->query->filter->frames, &scan->paths->sites.at[site]);
}

uint32_t scan_leaf_site(struct scan *scan, uint32_t path)
{
	const struct path *nodes = scan->paths->nodes.at;

	while (path >= STACK_ROOTS && scan_hides(scan, nodes[path].site))
		path = nodes[path].parent;
	return nodes[path].site;
}

struct site scan_leaf(struct scan *scan, const struct sample_row *sample)
{
	return scan->paths->sites.at[scan_leaf_site(scan, scan->path_of[sample->stack])];
}

/* Whether the innermost of these frames passes the terms on modules and files. */
static bool scan_leaf_is_in_module(struct scan *scan, uint32_t path, enum frames frames)
{
	const struct path *nodes = scan->paths->nodes.at;

	while (path >= STACK_ROOTS &&
	       (scan_filter_site(scan, nodes[path].site)->hidden ||
		!frames_show(frames, &scan->paths->sites.at[nodes[path].site])))
		path = nodes[path].parent;
	return (path >= STACK_ROOTS || frames == FRAMES_NATIVE) &&
	       scan_filter_site(scan, nodes[path].site)->in_module;
}

static enum verdict scan_filter_path(struct scan *scan, uint32_t path)
{
	uint32_t wanted = 0;
	size_t focuses = 0;

	vec_for_each(term, &scan->query->filter->terms)
		if (term->kind == FILTER_FUNCTION)
			wanted |= scan_term_bit(focuses++);
	for (size_t id = scan->path_holds.count; id <= path; id++) {
		const struct path *node = &scan->paths->nodes.at[id];

		vec_push(&scan->path_holds,
			 id < STACK_ROOTS ? 0
					  : scan->path_holds.at[node->parent] |
						    scan_filter_site(scan, node->site)->holds);
	}
	if (scan->path_holds.at[path] != wanted)
		return VERDICT_NO;
	/* A sample is taken both in its native leaf, and in the language's innermost function. */
	if (scan_leaf_is_in_module(scan, path, FRAMES_NATIVE))
		return VERDICT_YES;
	return scan->paths->sites.at[scan->paths->nodes.at[path].site].role != ROLE_NATIVE &&
			       (scan_leaf_is_in_module(scan, path, FRAMES_MIXED) ||
				scan_leaf_is_in_module(scan, path, FRAMES_RUNTIME))
		       ? VERDICT_YES
		       : VERDICT_NO;
}

static bool scan_takes_path(struct scan *scan, uint32_t path)
{
	if (!scan->path_verdicts.at[path])
		scan->path_verdicts.at[path] = scan_filter_path(scan, path);
	return scan->path_verdicts.at[path] == VERDICT_YES;
}

static bool scan_takes_thread(struct scan *scan, uint32_t thread)
{
	uint8_t *verdict = &scan->thread_verdicts.at[thread];

	if (!*verdict)
		*verdict = filter_takes_thread(scan->query->filter, scan->segment, thread)
				   ? VERDICT_YES
				   : VERDICT_NO;
	return *verdict == VERDICT_YES;
}

static bool scan_takes_time(struct scan *scan, const struct sample_row *sample)
{
	const struct filter *filter = scan->query->filter;

	if (scan_is_slice(scan, sample) && sample->weight) {
		uint64_t start = sub_or_zero(sample->time, sample->weight);

		/* A wait that began before the run keeps its whole weight, unless it is cut. */
		if (start < filter->from || (filter->to && sample->time > filter->to))
			scan->weight = filter_overlap(filter, sample->time, sample->weight);
		return scan->weight;
	}
	return filter_takes_time(filter, sample->time);
}

static bool scan_path_holds(const struct scan *scan, uint32_t path, uint64_t function_id)
{
	for (; path >= STACK_ROOTS; path = scan->paths->nodes.at[path].parent)
		if (scan->paths->sites.at[scan->paths->nodes.at[path].site].function_id ==
		    function_id)
			return true;
	return false;
}

/* A wait or a call lies wholly inside a call or outside it, so its middle decides. */
static bool scan_takes_calls(const struct scan *scan, const struct sample_row *sample)
{
	bool is_slice = scan_is_slice(scan, sample);
	uint64_t time = sub_or_zero(sample->time, is_slice ? sample->weight / 2 : 0);
	uint16_t depth = is_slice && !sample->wait ? sample->depth : UINT16_MAX;

	vec_for_each(spans, &scan->calls)
		if (!call_spans_hold(*spans, scan->segment->rows.threads.at[sample->thread].serial,
				     time, depth) ||
		    ((*spans)->go_function &&
		     !scan_path_holds(scan, scan->path_of[sample->stack], (*spans)->go_function)))
			return false;
	return true;
}

bool scan_filter_sample(struct scan *scan, const struct sample_row *sample)
{
	const struct filter *filter = scan->query->filter;

	if (!scan->covered && !scan_takes_time(scan, sample))
		return false;
	if (scan->cycle_time > 0 && !sample->wait)
		scan->weight = (uint64_t)MIN((double)scan->weight * scan->cycle_time + 0.5, 1e19);
	return scan->plain ||
	       (scan->waits >> sample->wait & 1 && filter_takes_cpu(filter, sample->cpu) &&
		(!scan->picks_tasks || scan_takes_thread(scan, sample->thread)) &&
		(!scan->picks_stacks || scan_takes_path(scan, scan->path_of[sample->stack])) &&
		(!scan->calls.count || scan_takes_calls(scan, sample)));
}
