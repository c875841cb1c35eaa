// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/events/probe.h"
#include "capture/perf/stack_size.h"
#include "symbols/symbols.h"

struct planner {
	struct perf_plan *plan;
	const struct capture_options *options;
	struct raw_batch *batch;
	bool kernel;	      /* this user may sample it */
	bool reads_groups;    /* a leader's samples can carry its members' counts */
	bool precise_default; /* not beside a VM: precise events take no samples in guests */
	uint64_t most_rate;
	uint16_t most_frames; /* in a call chain */
};

static bool event_counts_here(struct perf_event_attr attr)
{
	uint64_t count = 0;

	attr.size = sizeof(attr);
	attr.exclude_kernel = attr.exclude_hv = 1;
	attr.sample_period = INT32_MAX;

	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	for (uint64_t until = clock_now() + 100 * USEC; fd >= 0 && clock_now() < until;)
		continue;
	return read(fd, &count, sizeof(count)) > 0 && count;
}

const char *perf_plan_default_event(void)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	struct error ignored;

	if (event_list_parse(&list, "cycles", SYSFS_ROOT, &ignored))
		vec_for_each(group, &list.groups)
			if (event_counts_here(group->members.at[0].attr))
				return "cycles";
	return "cpu-clock";
}

static void planner_ask_stacks(const struct planner *planner, struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_IP;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (planner->options->call_graph == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = planner->most_frames;
	if (planner->options->call_graph == CALL_GRAPH_FP) {
		/* A leaf function keeps its return address in the link register. */
		if (ARCH_HOST == ARCH_ARM64) {
			attr->sample_type |= PERF_SAMPLE_REGS_USER;
			attr->sample_regs_user = 1ULL << 30;
		}
		return;
	}
	/* Only frame pointers lead from Go's system stack to the goroutine that it works for. */
	attr->exclude_callchain_user = planner->options->no_runtimes;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = regs_perf_mask(ARCH_HOST);
	attr->sample_stack_user = STACK_SIZE_MOST;
}

static bool planner_set_rate(const struct planner *planner, const struct event_spec *spec,
			     struct perf_event_attr *attr, struct error *err)
{
	const struct capture_options *options = planner->options;
	/* The kernel's clock events tick no faster than this, whatever they are asked for. */
	uint64_t most = event_is_time(spec) ? MIN(planner->most_rate, 100000) : planner->most_rate;

	if (!attr->sample_period && !options->chose_rate && attr->type == PERF_TYPE_TRACEPOINT) {
		attr->sample_period = 1;
	} else if (!attr->sample_period) {
		attr->freq = !options->period;
		attr->sample_period = attr->freq ? options->frequency : options->period;
		if (!options->chose_rate || options->frequency == FREQUENCY_MAX)
			attr->sample_freq = MIN(attr->sample_freq, most);
	}
	/* With this and a fixed period, a software event would be sampled every time. */
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;

	uint64_t rate = attr->freq	      ? attr->sample_freq
			: event_is_time(spec) ? mul_div(SEC, 1, attr->sample_period)
					      : 0;

	return rate <= most ||
	       error_set(err,
			 "cannot sample %s at %" PRIu64 " Hz: the kernel's limit is %" PRIu64
			 " Hz; use a lower rate with -F, or raise the sysctl "
			 "kernel.perf_event_max_sample_rate",
			 spec->typed, rate, most);
}

static bool planner_add(struct planner *planner, const struct event_group *group, size_t index,
			unsigned first_id, struct error *err)
{
	const struct event_spec *spec = &group->members.at[index];
	bool grouped = group->members.count > 1 && planner->reads_groups;
	struct perf_kind kind = { .attr = spec->attr,
				  .cpus = &group->cpus,
				  .is_member = grouped && index,
				  .tag = first_id + (unsigned)index };
	struct perf_event_attr *attr = &kind.attr;

	if (!planner->kernel && !spec->chose_modes)
		attr->exclude_kernel = attr->exclude_hv = 1;
	/* x86 refuses precision to an event that has no period. */
	if (kind.is_member) {
		attr->sample_period = attr->freq = attr->precise_ip = 0;
	} else {
		if (!planner_set_rate(planner, spec, attr, err))
			return false;
		planner_ask_stacks(planner, attr);
		/* Counters must not push it off the PMU. More than one pinned might not fit. */
		attr->pinned |= !kind.tag && event_is_hardware(spec);
	}
	if (event_is_hardware(spec) &&
	    event_probe_adjust(attr,
			       !kind.is_member && (spec->most_precise || planner->precise_default),
			       &group->cpus) &&
	    !group->is_copy)
		raw_batch_add_notice(
			planner->batch, 0,
			"%s is not sampled inside guests: the PMU refuses that, as it does while a VM has been given it.",
			spec->typed);
	if (grouped && !index) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	}
	vec_push(&planner->plan->kinds, kind);
	vec_push(&planner->plan->specs, spec);

	struct event_row row = {
		.id = kind.tag,
		.flags = (event_is_time(spec) ? EVENT_TIME : 0) |
			 (kind.is_member ? EVENT_MEMBER : 0),
		.leader = grouped ? first_id : kind.tag,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
	};

	if (!group->is_copy)
		raw_batch_add_row(planner->batch, 0, TABLE_EVENT, &row,
				  (const char *[]){ spec->typed });
	return true;
}

static bool planner_add_group(struct planner *planner, const struct event_group *group,
			      struct error *err)
{
	unsigned *count = &planner->plan->facts.event_count;
	const char *leader = group->members.at[0].typed;

	if (group->uncore)
		return error_usage(err,
				   "cannot sample %s: it counts for a whole socket or device; "
				   "count it with --count",
				   leader);
	if (group->metrics.count)
		return error_usage(err, "cannot sample topdown; count it with --count topdown");
	if (!group->is_copy)
		*count += (unsigned)group->members.count;
	if (*count >= EVENTS_MAX)
		return error_usage(err, "cannot sample more than %d events at once",
				   EVENTS_MAX - 1);
	if (group->members.count > 1 && !planner->reads_groups && !group->is_copy)
		raw_batch_add_notice(planner->batch, 0,
				     "This kernel cannot read a group at each sample of a process "
				     "(Linux 6.12 can), so the events beside %s are sampled "
				     "separately.",
				     leader);
	for (size_t i = 0; i < group->members.count; i++)
		if (!planner_add(planner, group, i, *count - (unsigned)group->members.count, err))
			return false;
	return true;
}

static void planner_add_switches(struct planner *planner)
{
	struct perf_kind kind = { .attr = { .type = PERF_TYPE_SOFTWARE, .context_switch = 1 },
				  .tag = planner->plan->facts.event_count };

	if (planner->kernel) {
		kind.attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
		kind.attr.sample_period = 1;
		planner_ask_stacks(planner, &kind.attr);
	} else {
		struct diagnosis why = diagnosis_of_kernel_samples();

		kind.attr.config = PERF_COUNT_SW_DUMMY;
		kind.attr.exclude_kernel = kind.attr.exclude_hv = 1;
		planner->plan->facts.no_switch_stacks = true;
		raw_batch_add_notice(
			planner->batch, 0,
			"The stacks of blocked threads are read from /proc. Waits under 10 ms often have none, nor do processes that you may not trace. The kernel could give them all, but %s; %s.",
			why.cause, why.remedy);
	}
	vec_push(&planner->plan->kinds, kind);
	vec_push(&planner->plan->specs, NULL);
}

bool perf_plan_init(struct perf_plan *plan, const struct source_setup *setup,
		    const struct event_list *events, struct error *err)
{
	struct perf_event_attr inherited_read = { .type = PERF_TYPE_SOFTWARE,
						  .exclude_kernel = 1,
						  .inherit = 1,
						  .sample_type =
							  PERF_SAMPLE_READ | PERF_SAMPLE_TID };
	struct planner planner = {
		.plan = plan,
		.options = setup->options,
		.batch = setup->batch,
		.kernel = !diagnosis_try_event(
			(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE }),
		.reads_groups =
			!target_is_tasks(setup->target) || !diagnosis_try_event(inherited_read),
		.precise_default =
			!setup->options->events && !event_probe_has_guests(setup->target),
		.most_rate = (uint64_t)file_read_number(
			100000, "/proc/sys/kernel/perf_event_max_sample_rate"),
		.most_frames = (uint16_t)MIN(
			file_read_number(127, "/proc/sys/kernel/perf_event_max_stack"), UINT16_MAX),
	};

	*plan = (struct perf_plan){ .most_rate = planner.most_rate };
	vec_for_each(group, &events->groups)
		if (!planner_add_group(&planner, group, err))
			return false;
	if (!event_probe_schedule(events, planner.reads_groups, &setup->target->cpus, err))
		return false;
	plan->facts.no_kernel = plan->kinds.at[0].attr.exclude_kernel;
	if (setup->options->off_cpu)
		planner_add_switches(&planner);
	if (setup->options->guest_stacks && !access("/dev/kvm", F_OK))
		raw_batch_add_notice(
			setup->batch, 0,
			"Samples in KVM guests have no callers or process: "
			"perf_event_open gives only a guest's address; sample with the "
			"module, as sampletop(4) describes.");
	return true;
}

void perf_plan_deinit(struct perf_plan *plan)
{
	vec_free(&plan->kinds);
	vec_free(&plan->specs);
}
