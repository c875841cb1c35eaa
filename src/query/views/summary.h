/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures in the header of the screen and of a report, for the selection. */
#pragma once

#include "query/query.h"

enum {
	SUMMARY_WARNINGS_MAX = 16,
	/* The thresholds of the warnings. */
	SUMMARY_FEW_SAMPLES = 100,
	SUMMARY_LOST_PERCENT = 1,
	SUMMARY_CUT_PERCENT = 5,
	SUMMARY_UNNAMED_PERCENT = 10,
	SUMMARY_COST_PERCENT = 10,
	SUMMARY_SHORT_TASKS_PERCENT = 5,
};

struct summary {
	/* Printable, and cut to fit. */
	char target[128], backend[32], event_name[128];
	char rate[48]; /* "999 Hz", "every 10,000", or "" */
	uint32_t run_flags, exit_status;
	uint32_t event;
	const struct event_type *type;
	bool is_exact;	 /* its weights are measured, so few samples do no harm */
	bool is_thinned; /* it was asked to be exact, and is not */
	bool has_waits;	 /* the profile has the event off-cpu */

	struct window window;
	uint64_t elapsed;
	uint64_t samples, weight;
	uint64_t ends[STACK_END_COUNT]; /* samples, by why their stacks end */
	uint64_t cut;			/* samples whose stacks are cut */
	double complete_percent;	/* below 0 if most stacks cannot be checked */
	uint64_t lost;			/* samples, of any task */
	uint64_t lost_of_event; /* the same; or the lost probe hits, or allocations and frees */
	uint64_t taken;		/* of any task and event; counted only if some are lost */
	uint64_t unnamed;	/* samples taken at an address with no name */
	double unnamed_percent; /* of the samples; or of the bytes, where they weigh those */
	uint64_t short_samples,
		short_weight; /* the part that stands for tasks too short to sample */
	uint64_t losses[LOSS_COUNT];

	bool has_times; /* the rest of this paragraph is known */
	uint64_t user, kernel;
	bool times_are_estimates; /* over 1% of them is not from a reading */
	uint64_t unsampled_kernel;
	uint64_t unexplained; /* CPU time that no sample, loss or row accounts for, if it is much */
	double cores_busy;
	bool mostly_blocked;

	double cost_percent; /* of one core; below 0 if unknown */
	uint64_t own_cpu, own_memory;

	/* Short phrases, worst first: "few samples", "3.1% lost". Health explains them. */
	char warnings[SUMMARY_WARNINGS_MAX][64];
	size_t warning_count;
	char advice[384]; /* if names are missing, how to get most of them; or "" */
};

/* Without those that only stand for the time of short tasks. */
static inline uint64_t summary_real_samples(const struct summary *summary)
{
	return summary->samples - summary->short_samples;
}

static inline bool summary_misses_allocations(const struct summary *summary)
{
	return summary->losses[LOSS_ALLOCATIONS] || summary->losses[LOSS_HEAPS_UNSEEN];
}

/* False if cancelled. */
bool summary_build(struct summary *summary, const struct query *query);
/* Of the selected samples; and of all that should have been taken. */
double summary_percent(const struct summary *summary, uint64_t samples);
double summary_lost_percent(const struct summary *summary);
/* Of the selected weight. */
double summary_short_tasks_percent(const struct summary *summary);
/* Whether these deserve their warnings. */
bool summary_misses_kernel(const struct summary *summary);
bool summary_costs_much(const struct summary *summary);
/* Whether a loss counts in the summary. Damage has no time, and a loss of allocations lasts. */
bool summary_takes_loss(const struct filter *filter, const struct loss_row *loss);
/* "0.9 cores busy: 8.10 s user, 900 ms kernel", and "mostly blocked" if so. The caller frees it. */
char *summary_times(const struct summary *summary);

/*
 * The strip: the weight of the selected samples in each of `count` equal parts of `span`, whatever
 * the filter's own window is. False if cancelled.
 */
bool activity_build(const struct query *query, struct window span, uint64_t *weights, size_t count);
