// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/timeline/bins.h"

struct vote {
	uint64_t time;
	uint32_t label, state;
};

struct open_bin {
	struct window bounds;
	unsigned states; /* a bit for each of `merged` that is in use */
	struct span merged[SPAN_STATES];
	VEC(struct vote) votes;
};

void bins_deinit(struct bins *bins)
{
	vec_free(&bins->tally);
}

static void drop_open_bin(struct binned *binned)
{
	if (binned->open)
		vec_free(&binned->open->votes);
	free(binned->open);
	binned->open = NULL;
}

void binned_deinit(struct binned *binned)
{
	drop_open_bin(binned);
	vec_free(&binned->spans);
}

static uint32_t heaviest_label(struct bins *bins, const struct open_bin *bin, unsigned state)
{
	uint64_t most = 0;
	uint32_t heaviest = 0;

	vec_for_each(vote, &bin->votes) {
		if (vote->state != state)
			continue;
		if (vote->label >= bins->tally.count)
			vec_extend(&bins->tally, vote->label + 1 - bins->tally.count);
		if ((bins->tally.at[vote->label] += vote->time + 1) > most) {
			most = bins->tally.at[vote->label];
			heaviest = vote->label;
		}
	}
	vec_for_each(vote, &bin->votes)
		if (vote->state == state)
			bins->tally.at[vote->label] = 0;
	return heaviest;
}

static void flush(struct bins *bins, struct binned *binned)
{
	struct open_bin *bin = binned->open;

	for (; bin->states; bin->states &= bin->states - 1) {
		unsigned state = (unsigned)__builtin_ctz(bin->states);

		bin->merged[state].label = heaviest_label(bins, bin, state);
		vec_push(&binned->spans, bin->merged[state]);
	}
	bin->votes.count = 0;
}

void bins_close(struct bins *bins, struct binned *binned)
{
	if (binned->open)
		flush(bins, binned);
	drop_open_bin(binned);
}

static inline void merge(struct open_bin *bin, const struct span *span)
{
	struct span *merged = &bin->merged[span->state];

	if (bin->states >> span->state & 1) {
		merged->from = MIN(merged->from, span->from);
		merged->to = MAX(merged->to, span->to);
		merged->time += span->time;
		merged->count += span->count;
	} else {
		*merged = *span;
		bin->states |= 1U << span->state;
	}
	if (span->label)
		vec_push(&bin->votes, (struct vote){ span->time, span->label, span->state });
}

/* A sample is counted where it was taken, at its span's end; a wait or a call where it begins. */
static struct span part_of(const struct span *span, uint64_t from, uint64_t to)
{
	struct span part = *span;

	part.from = from;
	part.to = to;
	if (to - from < span->to - span->from)
		part.time = span->time == span->to - span->from
				    ? to - from
				    : mul_div(span->time, to - from, span->to - span->from);
	if (span->state == SPAN_RUNNING ? to != span->to : from != span->from)
		part.count = 0;
	return part;
}

static void add_across(struct bins *bins, struct binned *binned, const struct span *span)
{
	uint64_t from = MAX(span->from, bins->window.from), end = MIN(span->to, bins->window.to);

	if (from > end || (from == end && (span->from != span->to || from == bins->window.to)))
		return;
	if (!binned->open)
		binned->open = mem_new(struct open_bin);

	struct open_bin *bin = binned->open;

	do {
		if (from < bin->bounds.from || from >= bin->bounds.to) {
			flush(bins, binned);
			bin->bounds.from = from - (from - bins->window.from) % bins->step;
			bin->bounds.to = bin->bounds.from +
					 MIN(bins->step, bins->window.to - bin->bounds.from);
		}

		bool fills = from == bin->bounds.from && end - from >= bins->step;
		uint64_t to = fills ? end - (end - from) % bins->step : MIN(end, bin->bounds.to);
		struct span part = part_of(span, from, to);

		if (fills)
			vec_push(&binned->spans, part);
		else
			merge(bin, &part);
		from = to;
	} while (from < end);
}

void bins_add(struct bins *bins, struct binned *binned, const struct span *span)
{
	struct open_bin *bin = binned->open;

	if (bin && span->from >= bin->bounds.from && span->to < bin->bounds.to)
		merge(bin, span);
	else
		add_across(bins, binned, span);
}
