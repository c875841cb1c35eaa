// SPDX-License-Identifier: GPL-2.0-or-later
/* The pprof export: one event's samples and weights, or a heap profile of all events in bytes. */
#include "report/formats.h"
#include "report/pprof_encoder.h"

static struct tree *pprof_build_tree(const struct report *report, uint32_t event)
{
	static const enum key keys[] = { KEY_FUNCTION, KEY_LINE, KEY_PROCESS, KEY_THREAD,
					 KEY_COMM,     KEY_CPU,	 KEY_VM,      KEY_VCPU };
	struct query query = report_stack_query(report, KEY_PROCESS);
	struct filter filter = *query.filter;

	if (event != query_event(&query))
		filter.event = event + 1;
	query.filter = &filter;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		keys_add(&query.by, keys[i]);
	if (query_event_type(&query)->ranking == RANK_BY_WAITER)
		keys_add(&query.by, KEY_WAIT);
	return tree_build(&query, 0);
}

/* The weights go in one of the columns, and the counts of samples in the first if that is free. */
static void pprof_add_tree(struct pprof_encoder *pprof, const struct tree *tree, size_t column,
			   size_t columns, bool with_counts)
{
	pprof_add_program(pprof, tree);
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		struct amount self = tree->nodes.at[node].self[SIDE_NOW];
		uint64_t values[EVENTS_MAX] = { with_counts ? self.samples : 0 };

		values[column] = self.weight;
		if (self.samples || self.weight)
			pprof_add_sample(pprof, tree, node, values, columns, &tree->by);
	}
}

bool pprof_write(FILE *out, const struct report *report)
{
	const struct profile *profile = report->query.profile;
	bool is_heap = query_event_type(&report->query)->unit == UNIT_BYTES;
	uint32_t chosen = query_event(&report->query);
	struct tree *trees[EVENTS_MAX];
	struct pprof_encoder pprof;
	size_t count = 0;
	bool ok = true;

	for (uint32_t event = 0; ok && event < EVENTS_MAX; event++)
		if (event == chosen ||
		    (is_heap &&
		     event_type_of(query_event_row(profile, event).flags)->unit == UNIT_BYTES))
			ok = (trees[count++] = pprof_build_tree(report, event));
	if (ok) {
		pprof_begin(&pprof, out);
		if (!is_heap)
			pprof_add_type(&pprof, "samples", "count", false);
		for (size_t i = 0; i < count; i++) {
			const char *name = pprof_type_name(trees[i]);
			bool is_chosen = count == 1 || trees[i]->groups.at[0].event == chosen;

			pprof_add_type(&pprof, name, pprof_unit(trees[i]->type),
				       is_heap && is_chosen);
			if (is_chosen)
				pprof_describe(&pprof, trees[i], name, query_run(profile).began);
			pprof_add_tree(&pprof, trees[i], i + !is_heap, count + !is_heap, !is_heap);
		}
		pprof_end(&pprof);
	}
	while (count)
		tree_destroy(trees[--count]);
	return ok;
}
