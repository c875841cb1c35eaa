/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns the weight of samples into CPU time, where no clock gives it: for one function, or for the
 * last moments of a thread. The rate is the target's time by the clock over the weight of all its
 * samples, so estimates add up to the clock's time, whatever the CPUs' speed and the period.
 */
#pragma once

#include "query/query.h"

struct time_rate {
	bool known;
	uint32_t event;
	/* Nanoseconds for each unit of weight: in the modes that the event samples, and the others.
	 */
	double sampled, unsampled_user, unsampled_kernel;
	double kernel_share; /* of the target's time, from 0 to 1 */
};

/* A bit for each event that follows CPU time, with samples or not. */
uint64_t time_rate_events(const struct profile *profile);
/* A sampled event that follows CPU time, a clock or cycles; the query's, if it does. False if none.
 */
bool time_rate_choose_event(const struct query *query, uint32_t *event);
/* In the query's window, or in the whole profile if that has too little. Ignores its filter terms.
 */
struct time_rate time_rate_of(const struct query *query, uint32_t event);

struct cpu_split {
	uint64_t user, kernel;
};

/* The time that samples of these weights stand for. */
struct cpu_split time_rate_apply(const struct time_rate *rate, struct cpu_split weights);
/* Adds a sample's weight to the side that its mode belongs to. */
void cpu_split_add(struct cpu_split *weights, const struct sample_row *sample, uint64_t weight);
/* The weight of the samples of the query's event that its filter takes. It cannot be cancelled. */
struct cpu_split cpu_split_of_samples(const struct query *query);
