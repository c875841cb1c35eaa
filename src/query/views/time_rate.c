// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/time_rate.h"

#include "base/clock.h"
#include "query/scan/scan.h"
#include "query/views/times.h"

/* A reading that a window cuts is shared out evenly, which is too rough for less time than this. */
#define LEAST_WINDOW (2 * SEC)

static bool event_follows_time(const struct profile *profile, uint32_t event)
{
	const struct event_type *type = event_type_of(query_event_row(profile, event).flags);

	return type->on_cpu && (type->unit == UNIT_NANOSECONDS ||
				event_name_counts_time(query_event_name(profile, event)));
}

uint64_t time_rate_events(const struct profile *profile)
{
	uint64_t events = 0;

	for (uint32_t event = 0; event < EVENTS_MAX; event++)
		if (event_follows_time(profile, event))
			events |= (uint64_t)1 << event;
	return events;
}

bool time_rate_choose_event(const struct query *query, uint32_t *event)
{
	uint64_t sampled = query_sampled_events(query->profile);

	*event = query_event(query);
	for (uint32_t next = 0;
	     !(sampled >> *event & 1 && event_follows_time(query->profile, *event));
	     *event = next++)
		if (next == EVENTS_MAX)
			return false;
	return true;
}

void cpu_split_add(struct cpu_split *weights, const struct sample_row *sample, uint64_t weight)
{
	if (sample->mode == MODE_KERNEL || sample->mode == MODE_INTERRUPT)
		weights->kernel += weight;
	else
		weights->user += weight;
}

struct cpu_split cpu_split_of_samples(const struct query *query)
{
	struct query quiet = { .profile = query->profile, .filter = query->filter };
	struct cpu_split weights = { 0 };
	struct scan scan;

	scan_init(&scan, &quiet, SCAN_PROCESSES);
	while (scan_next_segment(&scan))
		for (const struct sample_row *sample; (sample = scan_next(&scan));)
			cpu_split_add(&weights, sample, scan.weight);
	scan_finish(&scan);
	return weights;
}

static struct time_rate time_rate_in(const struct profile *profile, uint32_t event,
				     struct window window)
{
	struct filter filter = { .from = window.from, .to = window.to, .event = event + 1 };
	struct query query = { .profile = profile, .filter = &filter };
	struct times clock = times_read(&query);
	bool is_clock = query_event_type(&query)->unit == UNIT_NANOSECONDS;
	struct time_rate rate = { .known = is_clock, .event = event, .sampled = 1 };
	unsigned modes = event_name_modes(query_event_name(profile, event));
	double user = (double)clock.user, kernel = (double)clock.kernel;

	if (query_run(profile).flags & RUN_NO_KERNEL)
		modes &= ~EVENT_MODE_KERNEL;
	if (!clock.user && !clock.kernel)
		return rate;
	rate.kernel_share = kernel / (user + kernel);

	/* Samples that are newer than the last reading have no time to be set against. */
	filter.to = clock.covered.to;

	struct cpu_split weights = cpu_split_of_samples(&query);
	double weight = (double)(weights.user + weights.kernel);
	double unsampled_user = modes & EVENT_MODE_USER ? 0 : user;
	double unsampled_kernel = modes & EVENT_MODE_KERNEL ? 0 : kernel;
	double sampled = user + kernel - unsampled_user - unsampled_kernel;

	if (weight <= 0 || sampled <= 0)
		return rate;
	rate.known = true;
	rate.sampled = is_clock ? 1 : sampled / weight;
	rate.unsampled_user = unsampled_user / weight;
	rate.unsampled_kernel = unsampled_kernel / weight;
	return rate;
}

struct time_rate time_rate_of(const struct query *query, uint32_t event)
{
	const struct profile *profile = query->profile;
	struct window window = query_window(query);
	struct time_rate rate = { 0 };

	if (window.to - window.from >= LEAST_WINDOW)
		rate = time_rate_in(profile, event, window);
	return rate.known ? rate
			  : time_rate_in(profile, event,
					 (struct window){ profile->start, profile->end });
}

static uint64_t nearest_time(double nanoseconds)
{
	return (uint64_t)MIN(nanoseconds + 0.5, 1e19);
}

struct cpu_split time_rate_apply(const struct time_rate *rate, struct cpu_split weights)
{
	double user = (double)weights.user, kernel = (double)weights.kernel;

	if (!rate->known)
		return (struct cpu_split){ 0 };
	return (struct cpu_split){
		nearest_time(user * rate->sampled + (user + kernel) * rate->unsampled_user),
		nearest_time(kernel * rate->sampled + (user + kernel) * rate->unsampled_kernel),
	};
}
