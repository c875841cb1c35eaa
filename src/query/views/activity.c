// SPDX-License-Identifier: GPL-2.0-or-later
/* The strip under the header: the weight of the selected samples through time. */
#include "query/level.h"
#include "query/scan/scan.h"
#include "query/views/summary.h"

bool activity_build(const struct query *query, struct window span, uint64_t *weights, size_t count)
{
	struct filter filter = *query->filter;
	struct query spanned = *query;
	struct scan scan;

	memset(weights, 0, count * sizeof(*weights));
	if (!count || span.to <= span.from)
		return true;
	if (query_event_type(query)->is_level)
		return level_series(query, span, weights, count);
	filter.from = span.from;
	filter.to = span.to;
	spanned.filter = &filter;
	scan_init(&scan, &spanned, SCAN_MERGED);
	scan.steps = (struct steps){ .window = span, .count = count };
	while (scan_next_segment(&scan))
		for (const struct sample_row *sample; (sample = scan_next(&scan));)
			scan_spread(&scan, sample, weights);
	return scan_finish(&scan);
}
