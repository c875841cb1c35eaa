// SPDX-License-Identifier: GPL-2.0-or-later
/* Filters on what a system-wide profile holds, and queries of a profile that forgets its start. */
#include "base/clock.h"
#include "query/scan/cache.h"
#include "query/views/summary.h"
#include "sketch.h"
#include "unit.h"

/* Process 10 is a VM in a cgroup, and thread 3 runs its second vCPU. */
static const struct profile *sketch_machine(struct sketch *sketch)
{
	struct builder *builder = &sketch->builder;

	sketch_flush(sketch);
	builder_add(builder, TABLE_PROCESS,
		    &(struct process_row){ .id = 1,
					   .pid = 10,
					   .serial = 1,
					   .vm = builder_text(builder, "web"),
					   .cgroup = builder_text(builder, "/machine/web") });
	builder_add(
		builder, TABLE_THREAD,
		&(struct thread_row){ .id = 3, .process = 1, .tid = 103, .serial = 13, .vcpu = 2 });
	for (uint32_t cpu = 0; cpu < 2; cpu++)
		builder_add(builder, TABLE_CPU_TIME,
			    &(struct cpu_time_row){ .time = 10 * MSEC,
						    .span = 10 * MSEC,
						    .user = 1000 << cpu,
						    .guest = 100 << cpu,
						    .kernel = 10 << cpu,
						    .interrupt = 1 << cpu,
						    .cpu = cpu });
	for (uint32_t thread = 1; thread <= 3; thread++)
		sketch_add(sketch, "main",
			   (struct sample_row){
				   .time = MSEC, .weight = 1 << thread, .thread = thread });
	for (enum wait_kind wait = WAIT_LOCK; wait <= WAIT_IO; wait++)
		sketch_add(sketch, "main",
			   (struct sample_row){ .time = MSEC,
						.weight = 1 << wait,
						.thread = 1,
						.event = SKETCH_OFF_CPU,
						.wait = wait });
	sketch->time = 10 * MSEC;
	return sketch_flush(sketch);
}

static struct summary summary_with(enum filter_kind kind, const char *text)
{
	SKETCH(sketch, .run_flags = RUN_SYSTEM_WIDE);
	AUTO_FILTER filter = { .event = 1 + (kind == FILTER_WAIT ? SKETCH_OFF_CPU : SKETCH_CLOCK) };
	struct query query = { .profile = sketch_machine(&sketch), .filter = &filter };
	struct summary summary;

	ck_assert(filter_add(&filter, kind, text, &(struct error){ 0 }));
	ck_assert(summary_build(&summary, &query));
	return summary;
}

TEST(a_cgroup_takes_those_below_it_by_whole_names)
{
	ck_assert_uint_eq(summary_with(FILTER_CGROUP, "machine").weight, 2 + 8);
	ck_assert_uint_eq(summary_with(FILTER_CGROUP, "/sys/fs/cgroup/machine/web/").weight, 2 + 8);
	ck_assert_uint_eq(summary_with(FILTER_CGROUP, "machine/we").weight, 0);
	ck_assert_uint_eq(summary_with(FILTER_CGROUP, "/").weight, 2 + 4 + 8);
}

TEST(vms_go_by_name_or_pid_and_vcpus_by_number)
{
	ck_assert_uint_eq(summary_with(FILTER_VM, "Web").weight, 2 + 8);
	ck_assert_uint_eq(summary_with(FILTER_VM, "10").weight, 2 + 8);
	ck_assert_uint_eq(summary_with(FILTER_VM, "20").weight, 0);
	ck_assert_uint_eq(summary_with(FILTER_VCPU, "1").weight, 8);
	ck_assert_uint_eq(summary_with(FILTER_VCPU, "0").weight, 0);
}

TEST(waits_go_by_kind)
{
	ck_assert_uint_eq(summary_with(FILTER_WAIT, "Lock, io").weight,
			  (1 << WAIT_LOCK) + (1 << WAIT_IO));
}

TEST(the_times_of_a_cpu_come_from_its_readings)
{
	struct summary summary = summary_with(FILTER_CPU, "1");

	ck_assert_uint_eq(summary.user, 2200);
	ck_assert_uint_eq(summary.kernel, 22);
}

static void assert_refused(enum filter_kind kind, const char *text, const char *cause)
{
	AUTO_FILTER filter = { 0 };
	struct error err = { 0 };

	ck_assert(!filter_add(&filter, kind, text, &err));
	ASSERT_HOLDS(err.message, cause);
}

TEST(bad_filters_name_the_flag_and_the_cause)
{
	assert_refused(FILTER_PID, "10,ten", "--pid");
	assert_refused(FILTER_CPU, "3-x", "--cpu: ");
	assert_refused(FILTER_CPU, "3-x", "3-x");
	assert_refused(FILTER_CPU, " ", "such as 0-3");
	assert_refused(FILTER_WAIT, "disk", "not 'disk'");
}

TEST(what_was_evicted_leaves_the_paths_and_is_told)
{
	SKETCH(sketch, .profile.memory_budget = 256 * KIB);
	struct query query = { .profile = &sketch.profile, .filter = &(struct filter){ 0 } };
	size_t most = 0;

	for (unsigned round = 0; round < 200; round++) {
		for (unsigned i = 0; i < 10; i++) {
			AUTO_FREE char *stack = mem_printf("main;f%u", round * 10 + i);

			sketch_run(&sketch, stack, 1);
		}
		sketch_flush(&sketch);

		AUTO_TREE tree = tree_build(&query, TREE_RANKING);

		ck_assert_uint_eq(tree->nodes.count, 2 + 10 * sketch.profile.segments.count);
		most = MAX(most, cache_paths(&sketch.profile, false)->sites.count);
		sketch_start_segment(&sketch);
	}
	/* The views' trees have a label for each. */
	ck_assert_uint_lt(most * sizeof(struct tree_label), 256 * KIB);

	AUTO_FREE char *health = sketch_report(query, "text", "health");

	ASSERT_HOLDS(health, "History dropped");
}
