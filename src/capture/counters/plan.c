// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/plan.h"

#include <errno.h>

#include "base/file.h"
#include "capture/doctor/diagnosis.h"

#define SOFTWARE_DEFAULTS ",page-faults,context-switches,cpu-migrations}"
#define HARDWARE_DEFAULTS \
	",{cycles,instructions},{branches,branch-misses},{cache-references,cache-misses}"

/* Where a group is tried: on this thread, or on a whole CPU. */
struct probe {
	struct target target;
	struct target_place place;
	int cpu;
	VEC(int) fds;
};

static int probe_open(const struct probe *probe, const struct perf_event_attr *attr, bool alone)
{
	return target_open_event(&probe->target, &probe->place, attr, probe->cpu,
				 alone || !probe->fds.count ? -1 : probe->fds.at[0]);
}

static bool probe_opens_alone(const struct probe *probe, const struct perf_event_attr *attr)
{
	AUTO_CLOSE int fd = probe_open(probe, attr, true);

	return fd >= 0;
}

/* With the kernel left out, such an event would open and count nothing. */
static bool counter_needs_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT ||
	       (attr->type == PERF_TYPE_SOFTWARE &&
		(attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		 attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

/* Returns 0 or errno. Leaves out of `attr` what is refused, unless that was asked for. */
static int probe_add(struct probe *probe, struct counter_description *counter,
		     struct perf_event_attr *attr)
{
	int fd = probe_open(probe, attr, false);

	if (fd < 0 && errno == EACCES && !counter->event->chose_modes &&
	    !counter_needs_kernel(attr)) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		fd = probe_open(probe, attr, false);
		if (fd < 0 && errno == EINVAL && !probe_opens_alone(probe, attr))
			errno = EACCES; /* its PMU cannot tell the modes apart */
	}
	if (fd < 0 && event_refuses_guests(attr, errno)) {
		attr->exclude_guest = 1;
		fd = probe_open(probe, attr, false);
		counter->host_only = fd >= 0;
	}
	if (fd < 0)
		return errno;
	counter->user_only = attr->exclude_kernel && !counter->event->chose_modes &&
			     !event_is_time(counter->event);
	vec_push(&probe->fds, fd);
	return 0;
}

/* Whether the last group with rows has the same events, on another core type. */
static bool plan_repeats_last(const struct counter_plan *plan, const struct event_group *events)
{
	const struct event_group *original = events;

	while (original->is_copy)
		original--;
	return plan->described && plan->described >= original && !events->uncore &&
	       !events->metrics.count;
}

static void plan_describe_group(struct counter_plan *plan, const struct event_group *events,
				bool of_cpus)
{
	uint32_t leader = (uint32_t)plan->counters.count;
	uint32_t flags = (of_cpus ? COUNTER_CPU_TIMES : 0) |
			 (plan_repeats_last(plan, events) ? COUNTER_COPY : 0);

	vec_for_each(event, &events->members) {
		struct counter_row row = { .id = (uint32_t)plan->counters.count,
					   .leader = leader,
					   .flags = flags |
						    (event_is_time(event) ? COUNTER_TIME : 0) };

		vec_push(&plan->counters,
			 (struct counter_description){ .row = row, .event = event });
	}
	vec_for_each(metric, &events->metrics) {
		struct counter_row row = { .id = (uint32_t)plan->counters.count,
					   .leader = leader,
					   .flags = flags | COUNTER_METRIC };

		vec_push(&plan->counters, (struct counter_description){ .row = row,
									.event = events->members.at,
									.metric = metric });
	}
}

/* Leaves out the members that cannot be counted; all of them, if they do not fit together. */
static void plan_probe_group(struct probe *probe, struct planned_group *group,
			     struct counter_description *counters)
{
	size_t count = group->events->members.count;

	for (size_t i = 0; i < count; i++) {
		const struct event_spec *event = counters[i].event;
		struct planned_counter member = { counters[i].row.id, event->attr };

		member.attr.sample_period = member.attr.freq = member.attr.precise_ip = 0;

		int number = probe_add(probe, &counters[i], &member.attr);

		if (!number) {
			vec_push(&group->members, member);
			group->is_hardware |= event_is_hardware(event);
		} else if ((number == EINVAL || number == ENOSPC) && probe->fds.count &&
			   probe_opens_alone(probe, &member.attr)) {
			for (size_t j = 0; j < count; j++)
				counters[j].problem =
					"its group needs more counters than the PMU has; split the group";
			group->members.count = 0;
			return;
		} else {
			counters[i].problem = event_refusal(event, number);
		}
	}
}

static void plan_add_group(struct counter_plan *plan, const struct target *target,
			   const struct event_group *events, struct cpuset cpus, bool whole_or_none)
{
	bool of_cpus = target_is_cpus(target) || events->uncore;
	struct probe probe = { .target.kind = of_cpus ? TARGET_CPUS : TARGET_THREADS,
			       .place.tid = of_cpus ? -1 : gettid() };
	struct planned_group group = { .events = events };
	size_t first = plan->counters.count;

	cpuset_intersect(&cpus, &events->cpus);
	if (!events->uncore)
		cpuset_intersect(&cpus, &target->cpus);
	if (!cpuset_count(&cpus))
		return;
	probe.cpu = (int)cpuset_next(&cpus, 0);
	plan_describe_group(plan, events, of_cpus);
	plan_probe_group(&probe, &group, &plan->counters.at[first]);
	vec_for_each(fd, &probe.fds)
		close(*fd);
	vec_free(&probe.fds);
	if (whole_or_none && group.members.count < events->members.count) {
		plan->counters.count = first;
		group.members.count = 0;
	} else {
		plan->described = events;
	}
	plan->event_count += group.members.count;
	if (group.members.count)
		vec_push(&plan->groups, group);
	else
		vec_free(&group.members);
}

static bool plan_check_size(const struct event_list *events, struct error *err)
{
	size_t count = 0;

	vec_for_each(group, &events->groups) {
		count += group->members.count;
		if (group->members.count > COUNTER_GROUP_MAX)
			return error_usage(
				err, "the group led by '%s' has %zu events; the limit is %d",
				group->members.at[0].name, group->members.count, COUNTER_GROUP_MAX);
	}
	return count <= COUNTERS_MAX ||
	       error_usage(err, "cannot count %zu events; the limit is %d", count, COUNTERS_MAX);
}

size_t counter_plan_copies_end(const struct counter_plan *plan, size_t first)
{
	const struct planned_group *groups = plan->groups.at;
	size_t end = first + 1;

	while (end < plan->groups.count && groups[end].events->is_copy &&
	       groups[end].events == groups[end - 1].events + 1)
		end++;
	return end;
}

/* Whether each group, with its copies, counts on all these CPUs. */
static bool plan_covers(const struct counter_plan *plan, const struct cpuset *cpus)
{
	for (size_t first = 0, end; first < plan->groups.count; first = end) {
		unsigned covered = 0;

		end = counter_plan_copies_end(plan, first);
		for (size_t i = first; i < end; i++) {
			struct cpuset own = *cpus;

			cpuset_intersect(&own, &plan->groups.at[i].events->cpus);
			covered += cpuset_count(&own);
		}
		if (!plan->groups.at[first].events->uncore && covered < cpuset_count(cpus))
			return false;
	}
	return true;
}

bool counter_plan_make(struct counter_plan *plan, const struct source_setup *setup,
		       struct error *err)
{
	const char *text = setup->options->counted;
	struct cpuset online;
	int refusal = diagnosis_try_event(
		(struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					  .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_DUMMY,
					  .exclude_kernel = 1 });

	plan->is_optional = !text && !setup->options->no_sampling;
	if (!text)
		text = target_is_cpus(setup->target)
			       ? "{cpu-clock" SOFTWARE_DEFAULTS HARDWARE_DEFAULTS
			       : "{task-clock" SOFTWARE_DEFAULTS HARDWARE_DEFAULTS;
	if (!event_list_parse(&plan->events, text, SYSFS_ROOT, err) ||
	    !plan_check_size(&plan->events, err) || !cpuset_read(&online, CPUSET_ONLINE, err))
		return false;
	if (refusal && !plan->is_optional)
		return diagnosis_perf_refused(refusal, err);
	vec_for_each(events, &plan->events.groups)
		plan_add_group(plan, setup->target, events, online,
			       !setup->options->counted && plan->counters.count);
	plan->needs_cpus = !plan_covers(plan, &online);
	return plan->counters.count ||
	       error_set(err, "none of the chosen CPUs that are online can count '%s'", text);
}

bool counter_plan_set_problem(struct counter_plan *plan, const struct planned_group *group,
			      const char *problem)
{
	bool is_new = !plan->counters.at[group->members.at[0].id].problem;

	vec_for_each(member, &group->members)
		plan->counters.at[member->id].problem = problem;
	return is_new;
}

void counter_plan_abandon(struct counter_plan *plan, const char *problem)
{
	vec_for_each(group, &plan->groups) {
		counter_plan_set_problem(plan, group, problem);
		vec_free(&group->members);
	}
	vec_free(&plan->groups);
	plan->event_count = 0;
}

void counter_plan_deinit(struct counter_plan *plan)
{
	counter_plan_abandon(plan, NULL);
	vec_free(&plan->counters);
	event_list_deinit(&plan->events);
}

/* Its name, with a modifier for each part that was left out. */
static char *counter_name(const struct counter_description *counter)
{
	const char *name = counter->event->name;
	bool adds = counter->user_only || counter->host_only;

	if (counter->metric && strchr(name, '/'))
		return mem_printf("%.*s/%s/", (int)strcspn(name, "/"), name, counter->metric->name);
	if (counter->metric)
		return mem_strdup(counter->metric->name);
	return mem_printf("%s%s%s%s", name, adds && !counter->event->takes_letters ? ":" : "",
			  counter->user_only ? "u" : "", counter->host_only ? "H" : "");
}

void counter_plan_describe(const struct counter_plan *plan, struct raw_batch *batch, uint64_t time)
{
	vec_for_each(counter, &plan->counters) {
		const struct event_spec *event = counter->event;
		AUTO_FREE char *name = counter_name(counter);

		raw_batch_add_row(batch, time, TABLE_COUNTER, &counter->row,
				  (const char *[]){ name, counter->problem,
						    counter->metric ? NULL : event->unit,
						    counter->metric ? counter->metric->formula
								    : event->scale });
	}
}
