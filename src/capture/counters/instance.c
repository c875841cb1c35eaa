// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/instance.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"

#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define READ_GROUP (PERF_FORMAT_GROUP | PERF_FORMAT_ID)

enum {
	OPEN_ATTEMPTS = 100,
	READ_ATTEMPTS = 12 /* with pauses that double: 0.1 s in all */
};

static struct perf_event_attr instance_software_event(uint64_t config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = config,
					 .read_format = READ_TIMES };
}

static int instance_open_event(const struct counter_instance *instance,
			       const struct perf_event_attr *attr, int leader)
{
	return target_open_event(instance->target, &instance->place, attr, instance->cpu, leader);
}

static void group_close(struct open_group *group)
{
	int number = errno;

	if (group->leader >= 0 &&
	    (!group->members.count || group->leader != group->members.at[0].fd))
		close(group->leader);
	file_close_at(&group->timer);
	vec_for_each(member, &group->members)
		close(member->fd);
	vec_free(&group->members);
	errno = number;
}

/* An event whose every sample holds a snapshot of its group. */
static struct perf_event_attr instance_sampling_event(uint64_t config, uint64_t period)
{
	struct perf_event_attr attr = instance_software_event(config);

	attr.read_format |= READ_GROUP;
	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_READ;
	return attr;
}

static bool group_open_members(const struct counter_instance *instance, struct open_group *group)
{
	vec_for_each(member, &group->plan->members) {
		struct perf_event_attr attr = member->attr;
		bool leads = group->leader < 0;

		attr.read_format = READ_TIMES | (leads ? READ_GROUP : 0);
		attr.pinned &= leads;
		attr.exclusive &= leads;
		attr.inherit_stat = instance->kind == INSTANCE_EXITS;

		int fd = instance_open_event(instance, &attr, group->leader);

		if (fd < 0)
			return false;
		if (leads)
			group->leader = fd;
		vec_push(&group->members, (struct open_counter){ .fd = fd });
	}
	return true;
}

static bool group_open_events(const struct counter_instance *instance, struct open_group *group)
{
	struct perf_event_attr leader = instance_sampling_event(PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	struct perf_event_attr timer = instance_sampling_event(PERF_COUNT_SW_CPU_CLOCK, 2 * MSEC);

	group->leader = group->timer = -1;
	if (instance->kind != INSTANCE_SWITCHES)
		return group_open_members(instance, group);
	leader.pinned = group->plan->members.at[0].attr.pinned;
	group->leader = instance_open_event(instance, &leader, -1);
	if (group->leader < 0 || !group_open_members(instance, group))
		return false;
	if (!group->plan->is_hardware || leader.pinned)
		return true;
	group->timer = instance_open_event(instance, &timer, group->leader);
	return group->timer >= 0;
}

/* ECHILD: a descendant has only a part of the group, as it does while it exits. */
static bool group_read_once(const struct open_group *group, struct group_values *values)
{
	uint64_t words[3 + 2 * (COUNTER_GROUP_MAX + 2)]; /* a count, the times, values with ids */
	size_t skipped = group->leader != group->members.at[0].fd;
	ssize_t size = read(group->leader, words, sizeof(words));

	if (size <= 0) {
		errno = size ? errno : 0;
		return false;
	}
	values->enabled = words[1];
	values->running = words[2];
	for (size_t i = 0; i < group->members.count; i++) {
		uint64_t alone[3] = { group->members.at[i].value };

		/* A group falls apart when its CPU goes offline. */
		if (i + skipped >= words[0] &&
		    read(group->members.at[i].fd, alone, sizeof(alone)) < 0)
			return false;
		values->values[i] =
			i + skipped < words[0] ? words[3 + 2 * (i + skipped)] : alone[0];
	}
	return true;
}

bool counter_group_read(const struct open_group *group, struct group_values *values)
{
	for (unsigned attempt = 1; !group_read_once(group, values); attempt++) {
		if (errno != ECHILD || attempt == READ_ATTEMPTS)
			return false;
		usleep(25U << attempt);
	}
	return true;
}

/*
 * A thread that forks while its group is half made has a child that spoils every reading (ECHILD).
 * The two may also trade their events at a switch, and then no member can join (EINVAL).
 */
static bool group_open(const struct counter_instance *instance, struct open_group *group)
{
	struct group_values ignored;

	for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
		bool opened = group_open_events(instance, group);

		if (opened && (group_read_once(group, &ignored) || errno != ECHILD))
			return true;

		bool raced = opened || (errno == EINVAL && group->leader >= 0);

		group_close(group);
		if (!raced)
			break;
	}
	return false;
}

static bool instance_is_of_task(const struct counter_instance *instance)
{
	return target_is_tasks(instance->target);
}

static bool instance_open_clock(struct counter_instance *instance)
{
	static const struct target whole_cpu = { .kind = TARGET_CPUS };
	struct perf_event_attr attr = instance_software_event(PERF_COUNT_SW_DUMMY);
	bool has_hardware = false;

	vec_for_each(group, &instance->groups)
		has_hardware |= group->plan->is_hardware;
	attr.exclude_kernel = 1;
	if (instance->kind != INSTANCE_UNCORE && !instance_is_of_task(instance))
		instance->clock = target_open_event(&whole_cpu, &(struct target_place){ .tid = -1 },
						    &attr, instance->cpu, -1);
	else if (instance_is_of_task(instance) && instance->cpu >= 0 && has_hardware)
		instance->clock = instance_open_event(instance, &attr, -1);
	else
		return true;
	return instance->clock >= 0;
}

bool counter_instance_open(struct counter_instance *instance, const struct counter_plan *plan)
{
	bool opened = true;

	instance->clock = -1;
	instance->clock_enabled = instance->clock_read_at = 0;
	for (size_t i = 0; opened && i < plan->groups.count; i++) {
		struct open_group group = { .plan = &plan->groups.at[i] };
		const struct event_group *events = group.plan->events;

		if (events->uncore != (instance->kind == INSTANCE_UNCORE) ||
		    (instance->cpu >= 0 && !cpuset_has(&events->cpus, (unsigned)instance->cpu)))
			continue;
		opened = group_open(instance, &group);
		if (opened)
			vec_push(&instance->groups, group);
	}
	if (opened && instance_open_clock(instance))
		return true;
	counter_instance_close(instance);
	return false;
}

void counter_instance_close(struct counter_instance *instance)
{
	vec_for_each(group, &instance->groups)
		group_close(group);
	vec_free(&instance->groups);
	file_close_at(&instance->clock);
}

void counter_instance_enable(struct counter_instance *instance)
{
	if (target_starts_at_exec(instance->target))
		return;
	if (instance->clock >= 0)
		ioctl(instance->clock, PERF_EVENT_IOC_ENABLE, 0);
	instance->clock_read_at = clock_now();
	vec_for_each(group, &instance->groups)
		ioctl(group->leader, PERF_EVENT_IOC_ENABLE, 0);
}

void counter_instance_disable(struct counter_instance *instance)
{
	instance->is_disabled = true;
	vec_for_each(group, &instance->groups)
		ioctl(group->leader, PERF_EVENT_IOC_DISABLE, 0);
	if (instance->clock >= 0 && instance_is_of_task(instance))
		ioctl(instance->clock, PERF_EVENT_IOC_DISABLE, 0);
}

/* The counts, and the time that it ran. Returns whether its times have moved at all. */
static bool group_delta(struct open_group *group, const struct group_values *now,
			struct counter_delta *deltas)
{
	uint64_t ran = sub_or_zero(now->running, group->running);
	bool moved = now->enabled != group->enabled;

	for (size_t i = 0; i < group->members.count; i++) {
		struct counter_delta *delta = &deltas[group->plan->members.at[i].id];
		uint64_t added = sub_or_zero(now->values[i], group->members.at[i].value);

		delta->raw += added;
		delta->running += ran;
		delta->enabled += ran;
		group->members.at[i].value += added;
	}
	group->running += ran;
	group->enabled = now->enabled;
	return moved;
}

/*
 * A task's group for one CPU stays enabled while the task runs on others. That is not
 * multiplexing, so the same time of the clock, `elsewhere`, is taken off. The clock starts first
 * and is read last: any skew makes the result smaller, never an exact count an estimate.
 */
static void group_delta_missed(struct open_group *group, uint64_t elsewhere,
			       struct counter_delta *deltas)
{
	uint64_t missed = sub_or_zero(group->enabled, group->running + elsewhere);
	uint64_t added = sub_or_zero(missed, group->missed);

	group->missed += added;
	vec_for_each(member, &group->plan->members)
		deltas[member->id].enabled += added;
}

/* The clock of a CPU keeps up with the wall clock until that CPU goes offline. */
static bool instance_has_stopped(struct counter_instance *instance)
{
	uint64_t passed = clock_now() - instance->clock_read_at, before = instance->clock_enabled,
		 clock[3];

	if (read(instance->clock, clock, sizeof(clock)) < 0)
		return true;
	instance->clock_enabled = clock[1];
	instance->clock_read_at = clock_now();
	return clock[1] - before + passed / 8 + MSEC < passed;
}

enum instance_state counter_instance_read(struct counter_instance *instance,
					  struct counter_plan *plan, struct counter_delta *deltas)
{
	enum instance_state state = INSTANCE_COUNTING;
	uint64_t clock[3] = { 0 }; /* a count, then the times enabled and running */
	bool moved = false;

	vec_for_each(group, &instance->groups) {
		struct group_values now;

		if (counter_group_read(group, &now)) {
			moved |= group_delta(group, &now, deltas);
		} else if (!errno) {
			if (counter_plan_set_problem(
				    plan, group->plan,
				    "it is pinned, and the PMU had no room for it"))
				state = INSTANCE_FAILED;
			ioctl(group->leader, PERF_EVENT_IOC_ENABLE, 0);
		} else if (instance->is_disabled && /* else the next reading makes up for it */
			   counter_plan_set_problem(plan, group->plan,
						    "the kernel refused its last reading")) {
			state = INSTANCE_FAILED;
		}
	}
	if (instance->clock >= 0 && !instance_is_of_task(instance) &&
	    instance_has_stopped(instance))
		state = INSTANCE_STOPPED;
	if (instance->clock >= 0 && instance_is_of_task(instance) && moved &&
	    read(instance->clock, clock, sizeof(clock)) < 0)
		return state;
	vec_for_each(group, &instance->groups)
		if (moved && group->plan->is_hardware)
			group_delta_missed(group, sub_or_zero(clock[1], clock[2]), deltas);
	return state;
}
