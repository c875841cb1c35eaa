// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/scale.h"

static uint64_t scale_sum(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

void scale_skip(struct scale *scale, uint64_t enabled, uint64_t running)
{
	scale->carried = running ? 0 : scale_sum(scale->carried, enabled);
}

uint64_t scale_add(struct scale *scale, uint64_t raw, uint64_t enabled, uint64_t running)
{
	enabled = MAX(enabled, running);

	uint64_t stands_for = scale_sum(scale->carried, enabled);
	uint64_t added = running ? mul_div(raw, stands_for, running) : raw;

	scale_skip(scale, enabled, running);
	scale->raw = scale_sum(scale->raw, raw);
	scale->enabled = scale_sum(scale->enabled, enabled);
	scale->running = scale_sum(scale->running, running);
	scale->scaled = scale_sum(scale->scaled, added);
	scale->is_estimate |= stands_for > running;
	return added;
}

void scale_settle(struct scale *scale)
{
	if (!scale->running)
		return;
	scale->scaled =
		scale_sum(scale->scaled, mul_div(scale->raw, scale->carried, scale->running));
	scale->carried = 0;
}

void scale_merge(struct scale *sum, const struct scale *part)
{
	sum->raw = scale_sum(sum->raw, part->raw);
	sum->enabled = scale_sum(sum->enabled, part->enabled);
	sum->running = scale_sum(sum->running, part->running);
	sum->scaled = scale_sum(sum->scaled, part->scaled);
	sum->carried = scale_sum(sum->carried, part->carried);
	sum->is_estimate |= part->is_estimate;
}
