// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens the counter groups on the target, and reads them. */
#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "capture/counters/exits.h"
#include "capture/counters/switches.h"
#include "capture/doctor/diagnosis.h"
#include "capture/readings/pace.h"

/* The resolver knows a process for a few seconds after its end. */
#define PARTS_INTERVAL (500 * MSEC)

enum {
	/* Up to these limits each thread is counted on each CPU, even if nobody asked for that. */
	INSTANCES_BY_CPU_MAX = 128,
	FORK_CPUS_MAX = 4, /* a fork copies the events of every CPU */
	EXIT_RINGS_MAX = 128,
	SPARE_DESCRIPTORS = 1024
};

enum member {
	MEMBER_TARGET = 1,
	MEMBER_DESCENDANT,
	MEMBER_ENDED
};

/* An instance, with whatever splits its counts by process. */
struct counter_reader {
	struct counter_instance instance;
	struct counter_exits *exits;
	struct counter_switches *switches;
};

struct counter_source {
	struct source source;
	struct source_setup setup;
	struct counter_plan plan;
	VEC(struct counter_reader) readers; /* those of one process and CPU are adjacent */
	struct counter_delta *deltas;
	struct pace pace;
	uint64_t started;
	bool stopped;

	/* For --by process. */
	enum instance_kind kind;
	struct counter_parts parts;
	struct map processes; /* by pid: enum member */
	VEC(struct ended_process {
		uint32_t pid;
		uint64_t time;
	}) ended;	    /* their last counts may still be in a ring */
	size_t descendants; /* that live */
	uint64_t lost;
};

#define COUNTERS(base) CONTAINER_OF(base, struct counter_source, source)

static const struct target whole_cpus = { .kind = TARGET_CPUS };
static const struct target_place any_task = { .tid = -1 };

static enum instance_kind counter_choose_kind(const struct counter_source *self)
{
	const struct target *target = self->setup.target;

	if (!self->setup.options->count_by_process || target_is_threads(target))
		return INSTANCE_PLAIN;
	if (!target_is_tasks(target))
		return INSTANCE_SWITCHES;
	if (!target->chosen_cpus && !self->plan.needs_cpus &&
	    target->places.count * self->plan.event_count <= EXIT_RINGS_MAX && counter_exits_work())
		return INSTANCE_EXITS;
	return diagnosis_may_watch_cpus() ? INSTANCE_SWITCHES : INSTANCE_PLAIN;
}

static void counter_add_reader(struct counter_source *self, const struct target *target,
			       struct target_place place, int cpu, enum instance_kind kind)
{
	vec_push(&self->readers,
		 (struct counter_reader){ .instance = { target, place, cpu, kind, .clock = -1 } });
}

static void counter_add_readers(struct counter_source *self, int cpu)
{
	const struct target *target = self->setup.target;

	if (self->kind == INSTANCE_SWITCHES && target_is_tasks(target))
		counter_add_reader(self, &whole_cpus, any_task, cpu, self->kind);
	else
		vec_for_each(place, &target->places)
			counter_add_reader(self, target, *place, cpu, self->kind);
}

static bool counter_needs_cpus(const struct counter_source *self)
{
	const struct capture_options *options = self->setup.options;
	size_t cpus = cpuset_count(&self->setup.target->cpus);
	const struct target *target = self->setup.target;

	if (self->kind != INSTANCE_PLAIN)
		return self->kind == INSTANCE_SWITCHES;
	return !target_is_tasks(target) || target->chosen_cpus || self->plan.needs_cpus ||
	       options->count_by_cpu ||
	       (target->places.count * cpus <= INSTANCES_BY_CPU_MAX &&
		(cpus <= FORK_CPUS_MAX || (options->counted && !options->no_sampling)));
}

static void counter_plan_readers(struct counter_source *self)
{
	struct cpuset uncore = { 0 };

	self->kind = counter_choose_kind(self);
	if (counter_needs_cpus(self))
		cpuset_for_each(cpu, &self->setup.target->cpus)
			counter_add_readers(self, (int)cpu);
	else
		counter_add_readers(self, -1);
	vec_for_each(group, &self->plan.groups)
		if (group->events->uncore)
			cpuset_for_each(cpu, &group->events->cpus)
				cpuset_add(&uncore, cpu);
	cpuset_for_each(cpu, &uncore)
		counter_add_reader(self, &whole_cpus, any_task, (int)cpu, INSTANCE_UNCORE);
	vec_for_each(place, &self->setup.target->places)
		map_put(&self->processes, (uint64_t)place->pid, MEMBER_TARGET);
}

static void counter_close_reader(struct counter_reader *reader)
{
	int number = errno;

	if (reader->exits)
		counter_exits_destroy(reader->exits);
	if (reader->switches)
		counter_switches_destroy(reader->switches);
	reader->exits = NULL;
	reader->switches = NULL;
	counter_instance_close(&reader->instance);
	errno = number;
}

static bool counter_open_reader(struct counter_source *self, struct counter_reader *reader)
{
	struct counter_instance *instance = &reader->instance;

	if (!counter_instance_open(instance, &self->plan))
		return false;
	if (instance->kind == INSTANCE_EXITS)
		reader->exits = counter_exits_open(instance, &self->plan);
	else if (instance->kind == INSTANCE_SWITCHES)
		reader->switches = counter_switches_open(instance, &self->plan, self->setup.epoll);
	else
		return true;
	if (reader->exits || reader->switches)
		return true;
	counter_close_reader(reader);
	return false;
}

static void counter_enable_reader(struct counter_reader *reader)
{
	if (reader->switches)
		counter_switches_start(reader->switches);
	counter_instance_enable(&reader->instance);
}

static void counter_close_readers(struct counter_source *self)
{
	vec_for_each(reader, &self->readers)
		counter_close_reader(reader);
	vec_free(&self->readers);
}

/* Counters that nobody asked for must leave descriptors for the other sources and for symbols. */
static bool counter_can_spare(size_t needed, size_t limit)
{
	AUTO_CLOSE int lowest_free = open("/", O_PATH | O_CLOEXEC);

	return lowest_free >= 0 &&
	       (size_t)lowest_free + needed + MIN(limit / 2, SPARE_DESCRIPTORS) <= limit;
}

static bool counter_open_readers(struct counter_source *self, struct error *err)
{
	size_t limit = file_raise_limit(), needed = self->readers.count * self->plan.event_count;
	bool opened = !self->plan.is_optional || counter_can_spare(needed, limit);

	errno = EMFILE;
	for (size_t i = 0; opened && i < self->readers.count; i++)
		opened = counter_open_reader(self, &self->readers.at[i]) ||
			 target_place_is_gone(self->readers.at[i].instance.target, errno);
	if (opened)
		return true;

	int number = errno;
	const char *problem = event_refusal(self->plan.groups.at[0].events->members.at, number);

	counter_close_readers(self);
	if (self->plan.is_optional) {
		counter_plan_abandon(&self->plan, problem);
		return true;
	}
	if (number == EMFILE)
		return error_set(
			err,
			"too few file descriptors: the counters alone need %zu, and the limit is %zu; count fewer events, or %s",
			needed, limit, diagnosis_of_perf(EMFILE).remedy);
	return error_set(err, "cannot count %s: %s", self->setup.target->name, problem);
}

static bool counter_start(struct source *source, struct raw_batch *batch UNUSED, uint64_t now,
			  struct error *err UNUSED)
{
	struct counter_source *self = COUNTERS(source);

	self->started = self->pace.taken = self->parts.flushed = now;
	vec_for_each(reader, &self->readers)
		counter_enable_reader(reader);
	return true;
}

static void counter_flush_parts(struct counter_source *self, struct raw_batch *batch, uint64_t now)
{
	bool picks = self->kind == INSTANCE_SWITCHES && target_is_tasks(self->setup.target);
	size_t gone = 0;

	counter_parts_flush(&self->parts, &self->plan, picks ? &self->processes : NULL, batch, now);
	for (; gone < self->ended.count && self->ended.at[gone].time + PARTS_INTERVAL < now; gone++)
		if (map_get(&self->processes, self->ended.at[gone].pid) == MEMBER_ENDED)
			map_remove(&self->processes, self->ended.at[gone].pid);
	vec_remove(&self->ended, 0, gone);
}

static void counter_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct counter_source *self = COUNTERS(source);

	if (self->kind == INSTANCE_PLAIN)
		return;
	/* These were gathered in earlier rounds, whose forks are known by now. */
	if (now - self->parts.flushed >= PARTS_INTERVAL)
		counter_flush_parts(self, batch, now);
	vec_for_each(reader, &self->readers) {
		if (reader->exits)
			self->lost += counter_exits_drain(reader->exits, &self->parts);
		if (reader->switches)
			self->lost += counter_switches_drain(reader->switches, &self->parts);
	}
}

static void counter_task_changed(struct source *source, struct raw_batch *batch UNUSED,
				 const struct raw_event *event)
{
	struct counter_source *self = COUNTERS(source);

	if (!self->setup.options->count_by_process || !target_is_tasks(self->setup.target) ||
	    event->pid != event->tid)
		return;
	if (event->kind == RAW_FORK) {
		map_put(&self->processes, event->pid, MEMBER_DESCENDANT);
		self->descendants++;
	} else if (event->kind == RAW_EXIT &&
		   map_get(&self->processes, event->pid) == MEMBER_DESCENDANT) {
		self->descendants -= self->kind != INSTANCE_PLAIN;
		map_put(&self->processes, event->pid, MEMBER_ENDED);
		vec_push(&self->ended, (struct ended_process){ event->pid, event->time });
	}
}

static void counter_read_reader(struct counter_source *self, struct counter_reader *reader,
				struct raw_batch *batch)
{
	struct counter_instance *instance = &reader->instance;
	/* A task's own counts are known only while no descendant's are mixed into them. */
	bool settle = self->stopped || !self->descendants;
	AUTO_FREE struct counter_delta *own =
		reader->exits ? mem_alloc(self->plan.counters.count, sizeof(*own)) : NULL;
	enum instance_state state =
		counter_instance_read(instance, &self->plan, own ? own : self->deltas);

	if (reader->exits) {
		self->lost += counter_exits_drain(reader->exits, &self->parts);
		counter_exits_hold(reader->exits, own, settle, self->deltas);
	}
	if (reader->switches)
		self->lost += counter_switches_read(reader->switches, &self->parts);
	/* The whole CPU's counts are not those of the target's tasks. */
	if (reader->switches && target_is_tasks(self->setup.target))
		memset(self->deltas, 0, self->plan.counters.count * sizeof(*self->deltas));
	if (state == INSTANCE_FAILED)
		counter_plan_describe(&self->plan, batch, self->pace.taken);
	if (state == INSTANCE_STOPPED)
		raw_batch_add_notice(
			batch, self->pace.taken,
			"CPU %d went offline; its counters start again at the first reading after its return",
			instance->cpu);
	/* A CPU's events end when it goes offline, and none can be opened until it is back. */
	if (!target_is_tasks(instance->target) &&
	    (state == INSTANCE_STOPPED || !instance->groups.count)) {
		counter_close_reader(reader);
		if (counter_open_reader(self, reader))
			counter_enable_reader(reader);
	}
}

static void counter_warn(const struct counter_source *self, struct raw_batch *batch, uint64_t now)
{
	if (self->lost)
		raw_batch_add_notice(
			batch, now,
			"records came too fast to be read, so the split by process is inexact");
	if (self->descendants && self->kind == INSTANCE_EXITS)
		raw_batch_add_notice(
			batch, now,
			"descendants that are still running (%zu) are counted with their ancestor",
			self->descendants);
	if (self->descendants && self->kind == INSTANCE_PLAIN)
		raw_batch_add_notice(
			batch, now,
			"descendants (%zu) are counted with their ancestor; to count them separately, run with sudo",
			self->descendants);
}

static void counter_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct counter_source *self = COUNTERS(source);

	/* So that a day's totals take little memory. */
	if (self->setup.options->totals_only && !self->stopped &&
	    now - self->pace.taken < (now - self->started) / 32)
		return;

	uint64_t span = pace_begin(&self->pace, now);

	if (!span)
		return;
	vec_for_each(reader, &self->readers) {
		const struct counter_instance *instance = &reader->instance;

		counter_read_reader(self, reader, batch);
		if (reader + 1 == self->readers.at + self->readers.count ||
		    reader[1].instance.cpu != instance->cpu ||
		    reader[1].instance.place.pid != instance->place.pid)
			counter_deltas_flush(self->deltas, &self->plan, batch,
					     (struct delta_label){ now, span, instance->place.pid,
								   instance->cpu });
	}
	counter_flush_parts(self, batch, now);
	/* An empty row ends the reading, so that time in which nothing ran counts in the rates. */
	raw_batch_add_row(batch, now, TABLE_COUNT,
			  &(struct count_row){ .span = span, .cpu = CPU_NONE }, NULL);
	if (self->stopped)
		counter_warn(self, batch, now);
	pace_end(&self->pace);
}

static void counter_stop(struct source *source)
{
	struct counter_source *self = COUNTERS(source);

	self->stopped = self->pace.forced = true;
	vec_for_each(reader, &self->readers)
		if (!reader->switches) /* the slice that is running is read last */
			counter_instance_disable(&reader->instance);
}

static void counter_destroy(struct source *source)
{
	struct counter_source *self = COUNTERS(source);

	counter_close_readers(self);
	counter_plan_deinit(&self->plan);
	counter_parts_deinit(&self->parts);
	map_deinit(&self->processes);
	vec_free(&self->ended);
	free(self->deltas);
	free(self);
}

struct source *counter_source_open(const struct source_setup *setup, struct error *err)
{
	static const struct source_ops ops = { .start = counter_start,
					       .drain = counter_drain,
					       .task_changed = counter_task_changed,
					       .read = counter_read,
					       .stop = counter_stop,
					       .destroy = counter_destroy };
	struct counter_source *self = mem_new(struct counter_source);

	self->source.ops = &ops;
	self->setup = *setup;
	self->pace.forced = setup->options->no_sampling;
	if (counter_plan_make(&self->plan, setup, err)) {
		self->deltas = mem_alloc(self->plan.counters.count, sizeof(*self->deltas));
		if (self->plan.groups.count)
			counter_plan_readers(self);
		if (counter_open_readers(self, err)) {
			counter_plan_describe(&self->plan, setup->batch, 0);
			return &self->source;
		}
	}
	counter_destroy(&self->source);
	return NULL;
}
