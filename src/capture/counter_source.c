// SPDX-License-Identifier: GPL-2.0-or-later
/* Seats the counter groups on the target, and reads them. */
#include <errno.h>

#include "base/file.h"
#include "capture/counter_seat.h"
#include "capture/pace.h"

enum {
	/* Up to here each thread is counted on each CPU. Every fork copies all its parent's events.
	 */
	SEATS_BY_CPU_MAX = 128
};

struct counter_source {
	struct source source;
	const struct source_setup setup;
	struct counter_plan plan;
	VEC(struct counter_seat) seats; /* those of one process and CPU are adjacent */
	struct counter_gain *gains;
	struct pace pace;
};

static void counter_add_seats(struct counter_source *self, int cpu, enum seat_kind kind)
{
	const struct target *target = self->setup.target;

	vec_for_each(place, &target->places)
		vec_push(&self->seats,
			 (struct counter_seat){ target, *place, cpu, kind, .clock = -1 });
}

static void counter_lay_out(struct counter_source *self)
{
	static const struct target whole_cpu = { .kind = TARGET_CPUS };
	const struct target *target = self->setup.target;
	const struct capture_options *options = self->setup.options;
	struct cpuset uncore = { 0 };

	if (!target_is_tasks(target) || target->chosen_cpus || options->count_by_cpu ||
	    target->places.count * cpuset_count(&target->cpus) <= SEATS_BY_CPU_MAX) {
		cpuset_for_each(cpu, &target->cpus)
			counter_add_seats(self, (int)cpu, SEAT_PLAIN);
	} else {
		counter_add_seats(self, -1, SEAT_PLAIN);
	}
	vec_for_each(group, &self->plan.groups)
		if (group->events->uncore)
			cpuset_for_each(cpu, &group->events->cpus)
				cpuset_add(&uncore, cpu);
	cpuset_for_each(cpu, &uncore)
		vec_push(&self->seats,
			 (struct counter_seat){
				 &whole_cpu, { .tid = -1 }, (int)cpu, SEAT_UNCORE, .clock = -1 });
}

static void counter_close_seats(struct counter_source *self)
{
	vec_for_each(seat, &self->seats)
		counter_seat_close(seat);
	vec_free(&self->seats);
}

static bool counter_open_seats(struct counter_source *self, struct error *err)
{
	size_t limit = file_raise_limit(), needed = self->seats.count * self->plan.event_count;

	/* Counters that nobody asked for leave most descriptors to the sampler and the symbols. */
	errno = EMFILE;
	bool opened = !self->plan.is_default || needed <= limit / 4;

	for (size_t i = 0; opened && i < self->seats.count; i++)
		opened = counter_seat_open(&self->seats.at[i], &self->plan) || errno == ESRCH ||
			 errno == ENODEV;
	if (opened)
		return true;

	int number = errno;
	const char *problem = event_refusal(self->plan.groups.at[0].events->members.at, number);

	counter_close_seats(self);
	if (self->plan.is_default) {
		counter_plan_abandon(&self->plan, problem);
		return true;
	}
	if (number == EMFILE)
		return error_set(
			err,
			"cannot open the counters: they need %zu file descriptors, and the limit for all is %zu; raise it with 'ulimit -n', or count fewer events",
			needed, limit);
	return error_set(err, "cannot open the counters on %s: %s", self->setup.target->name,
			 problem);
}

static bool counter_start(struct source *source, struct raw_batch *batch UNUSED, uint64_t now,
			  struct error *err UNUSED)
{
	struct counter_source *self = CONTAINER_OF(source, struct counter_source, source);

	self->pace.taken = now;
	vec_for_each(seat, &self->seats)
		counter_seat_enable(seat);
	return true;
}

/* A CPU's events end when it goes offline, and none can be opened until it is back. */
static void counter_revive(struct counter_source *self, struct counter_seat *seat)
{
	counter_seat_close(seat);
	if (counter_seat_open(seat, &self->plan))
		counter_seat_enable(seat);
}

static void counter_take(struct counter_source *self, struct raw_batch *batch, uint64_t span)
{
	uint64_t now = self->pace.taken;

	vec_for_each(seat, &self->seats) {
		enum seat_state state = counter_seat_read(seat, &self->plan, self->gains);
		const struct counter_seat *next = seat + 1;

		if (state == SEAT_BLAMED)
			counter_plan_describe(&self->plan, batch, now);
		if (!target_is_tasks(seat->target) &&
		    (state == SEAT_STOPPED || !seat->groups.count))
			counter_revive(self, seat);
		if (next < self->seats.at + self->seats.count && next->cpu == seat->cpu &&
		    next->place.pid == seat->place.pid)
			continue;
		counter_gains_flush(self->gains, self->plan.counters.count, batch,
				    &(struct raw_event){ .time = now,
							 .pid = (uint32_t)seat->place.pid,
							 .tid = (uint32_t)seat->place.pid,
							 .cpu = (uint16_t)seat->cpu },
				    span);
	}
	/* An empty row marks the reading, so that time in which nothing ran counts in the rates. */
	raw_batch_add_row(batch, now, TABLE_COUNT,
			  &(struct count_row){ .span = span, .cpu = CPU_NONE }, NULL);
}

static void counter_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct counter_source *self = CONTAINER_OF(source, struct counter_source, source);
	uint64_t span = pace_begin(&self->pace, now);

	if (!span)
		return;
	counter_take(self, batch, span);
	pace_end(&self->pace);
}

static void counter_stop(struct source *source)
{
	struct counter_source *self = CONTAINER_OF(source, struct counter_source, source);

	self->pace.forced = true;
	vec_for_each(seat, &self->seats)
		counter_seat_disable(seat);
}

static void counter_destroy(struct source *source)
{
	struct counter_source *self = CONTAINER_OF(source, struct counter_source, source);

	counter_close_seats(self);
	counter_plan_deinit(&self->plan);
	free(self->gains);
	free(self);
}

struct source *counter_source_open(const struct source_setup *setup, struct error *err)
{
	static const struct source_ops ops = { .start = counter_start,
					       .read = counter_read,
					       .stop = counter_stop,
					       .destroy = counter_destroy };
	struct counter_source *self = mem_copy(
		&(struct counter_source){ .source.ops = &ops, .setup = *setup }, sizeof(*self));

	self->pace.forced = setup->options->no_sampling;
	if (counter_plan_make(&self->plan, setup, err)) {
		self->gains = mem_alloc(self->plan.counters.count, sizeof(*self->gains));
		if (self->plan.groups.count)
			counter_lay_out(self);
		if (counter_open_seats(self, err)) {
			counter_plan_describe(&self->plan, setup->batch, 0);
			return &self->source;
		}
	}
	counter_destroy(&self->source);
	return NULL;
}
