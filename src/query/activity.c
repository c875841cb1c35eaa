// SPDX-License-Identifier: GPL-2.0-or-later
/* The strip under the header: the weight of the selected samples through time. */
#include "query/scan.h"
#include "query/summary.h"

struct strip {
	struct window span;
	uint64_t *weights;
	size_t count;
	/* The part that the last sample fell in, where the next most likely falls too. */
	size_t part;
	struct window bounds;
};

static uint64_t strip_edge(const struct strip *strip, size_t part)
{
	return strip->span.from + mul_div(strip->span.to - strip->span.from, part, strip->count);
}

static void strip_seek(struct strip *strip, uint64_t time)
{
	if (time >= strip->bounds.from && time < strip->bounds.to)
		return;

	size_t part = mul_div(sub_or_zero(time, strip->span.from), strip->count,
			      strip->span.to - strip->span.from);

	part = MIN(part, strip->count - 1);
	while (part + 1 < strip->count && strip_edge(strip, part + 1) <= time)
		part++;
	strip->part = part;
	strip->bounds = (struct window){ strip_edge(strip, part), strip_edge(strip, part + 1) };
}

/* A wait lies in all the parts that it lasted through. */
static void strip_add_wait(struct strip *strip, uint64_t end, uint64_t length)
{
	for (uint64_t time = MAX(sub_or_zero(end, length), strip->span.from); time < end;) {
		strip_seek(strip, time);
		strip->weights[strip->part] += MIN(strip->bounds.to, end) - time;
		time = strip->bounds.to;
	}
}

bool activity_build(const struct query *query, struct window span, uint64_t *weights, size_t count)
{
	struct strip strip = { .span = span, .weights = weights, .count = count };
	struct filter filter = *query->filter;
	struct query spanned = *query;
	struct scan scan;

	memset(weights, 0, count * sizeof(*weights));
	if (!count || span.to <= span.from)
		return true;
	filter.from = span.from;
	filter.to = span.to;
	spanned.filter = &filter;
	scan_init(&scan, &spanned, 0);
	while (scan_next_segment(&scan)) {
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			if (sample->wait) {
				strip_add_wait(&strip, MIN(sample->time, span.to), scan.weight);
			} else {
				strip_seek(&strip, sample->time);
				weights[strip.part] += scan.weight;
			}
		}
	}
	return scan_finish(&scan);
}
