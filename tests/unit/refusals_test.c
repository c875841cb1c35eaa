// SPDX-License-Identifier: GPL-2.0-or-later
/* What we make of perf_event_open's refusals, on a made-up kernel that follows Linux's rules. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/counters/per_process.h"
#include "capture/perf/plan.h"
#include "sysfs.h"
#include "unit.h"

static struct {
	int (*refuse)(const struct perf_event_attr *attr, int group); /* 0 or errno */
	unsigned refusals;	    /* left, for a rule that counts them */
	unsigned group_sizes[1024]; /* by descriptor; 0 for one that is no event */
	bool is_evicted;	    /* a pinned group did not fit, so reads give nothing */
	unsigned spoiled_reads;	    /* so many give ECHILD */
} kernel;

long syscall(long number, ...)
{
	va_list args;

	ck_assert_int_eq(number, SYS_perf_event_open);
	va_start(args, number);

	const struct perf_event_attr *attr = va_arg(args, const struct perf_event_attr *);

	(void)va_arg(args, int); /* the thread */
	(void)va_arg(args, int); /* the CPU */

	int group = va_arg(args, int), refusal = kernel.refuse ? kernel.refuse(attr, group) : 0;

	va_end(args);
	if (refusal) {
		errno = refusal;
		return -1;
	}

	int fd = open("/dev/null", O_RDONLY);

	ck_assert_int_lt(fd, ARRAY_SIZE(kernel.group_sizes));
	kernel.group_sizes[fd] = 1;
	if (group >= 0)
		kernel.group_sizes[group]++;
	return fd;
}

/* Every count and time is 7. */
ssize_t read(int fd, void *into, size_t size)
{
	uint64_t *words = into;

	/* Unlike the events' /dev/null, a file that took over a descriptor has something to read.
	 */
	ssize_t got = readv(fd, &(struct iovec){ into, size }, 1);

	if (got || kernel.is_evicted || !kernel.group_sizes[fd] || lseek(fd, 0, SEEK_CUR))
		return got;
	if (kernel.spoiled_reads) {
		kernel.spoiled_reads--;
		errno = ECHILD;
		return -1;
	}
	for (size_t i = 0; i < size / 8; i++)
		words[i] = i ? 7 : kernel.group_sizes[fd];
	return (ssize_t)size;
}

struct run {
	struct capture_options options;
	struct target target;
	struct source_setup setup;
	struct error err;
};

static struct run *run_create(const char *counted)
{
	struct run *run = mem_new(struct run);

	run->options = (struct capture_options){ .counted = counted, .no_sampling = true };
	run->target = (struct target){ .kind = TARGET_PROCESSES, .name = mem_strdup("it") };
	ck_assert(cpuset_read(&run->target.cpus, CPUSET_ONLINE, &run->err));
	vec_push(&run->target.places, (struct target_place){ getpid(), getpid() });
	run->setup =
		(struct source_setup){ &run->options, &run->target, .batch = raw_batch_create() };
	return run;
}

static void run_destroy(struct run **run)
{
	raw_batch_destroy((*run)->setup.batch);
	target_deinit(&(*run)->target);
	free(*run);
}

#define AUTO_RUN CLEANUP(run_destroy) struct run

/* Opens the counters, and takes their last reading. */
static bool run_count(struct run *run, unsigned spoiled_reads)
{
	struct source *source = counter_source_open(&run->setup, &run->err);

	if (!source)
		return false;
	kernel.spoiled_reads = spoiled_reads;
	source->ops->stop(source);
	source->ops->read(source, run->setup.batch, SEC);
	source->ops->destroy(source);
	return true;
}

/* The name (0) or the problem (1) in a counter's last description. */
static const char *run_counter_text(const struct run *run, uint32_t id, size_t text)
{
	const char *found = NULL;

	vec_for_each(event, &run->setup.batch->events)
		if ((*event)->row.table == TABLE_COUNTER &&
		    ((const struct counter_row *)(*event)->row.row)->id == id)
			found = (*event)->row.texts[text];
	return found ? found : "";
}

static uint64_t run_total(const struct run *run, uint32_t id)
{
	uint64_t total = 0;

	vec_for_each(event, &run->setup.batch->events) {
		const struct count_row *row = (*event)->row.row;

		if ((*event)->row.table == TABLE_COUNT && row->counter == id)
			total += row->raw;
	}
	return total;
}

/* One CPU, so that the thread has one instance. */
static struct run *run_create_on_one_cpu(const char *counted)
{
	struct run *run = run_create(counted);
	unsigned cpu = cpuset_next(&run->target.cpus, 0);

	run->target.cpus = (struct cpuset){ 0 };
	cpuset_add(&run->target.cpus, cpu);
	return run;
}

/* Only an instance's events ask for their times, which tells them from a plan's probes. */
static bool is_open_member(const struct perf_event_attr *attr, int group)
{
	return group >= 0 && attr->read_format;
}

static int refuse_as_if_the_thread_ended(const struct perf_event_attr *attr, int group)
{
	return is_open_member(attr, group) ? ENODEV : 0;
}

TEST(a_thread_may_end_while_its_group_is_opened)
{
	AUTO_RUN *run = run_create("{cs,faults}");

	kernel.refuse = refuse_as_if_the_thread_ended;
	ck_assert_msg(run_count(run, 0), "%s", run->err.message);
}

static int refuse_as_if_events_were_traded(const struct perf_event_attr *attr, int group)
{
	if (!is_open_member(attr, group) || !kernel.refusals)
		return 0;
	kernel.refusals--;
	return EINVAL;
}

TEST(a_group_is_opened_again_if_its_leader_went_to_a_child)
{
	AUTO_RUN *run = run_create_on_one_cpu("{cs,faults}");

	kernel.refuse = refuse_as_if_events_were_traded;
	kernel.refusals = 20;
	ck_assert_msg(run_count(run, 0), "%s", run->err.message);
	ck_assert_uint_eq(run_total(run, 1), 7);
	kernel.refusals = UINT32_MAX;
	ck_assert(!run_count(run, 0));
	ck_assert_str_eq(run->err.message,
			 "cannot count it: the kernel refused its terms or modifiers");
}

TEST(the_last_reading_waits_for_a_child_that_is_exiting)
{
	AUTO_RUN *run = run_create_on_one_cpu("{cs,faults}");

	ck_assert(run_count(run, 10));
	ck_assert_uint_eq(run_total(run, 1), 7);
	ck_assert_str_eq(run_counter_text(run, 1, 1), "");
}

TEST(a_last_reading_that_fails_is_reported)
{
	AUTO_RUN *run = run_create_on_one_cpu("{cs,faults}");

	ck_assert(run_count(run, UINT32_MAX));
	ck_assert_str_eq(run_counter_text(run, 1, 1), "the kernel refused its last reading");
}

static int refuse_guests_and_the_kernel(const struct perf_event_attr *attr, UNUSED int group)
{
	if (!attr->exclude_kernel)
		return EACCES;
	return attr->type != PERF_TYPE_SOFTWARE && !attr->exclude_guest ? EOPNOTSUPP : 0;
}

TEST(what_a_counter_must_leave_out_shows_in_its_name)
{
	AUTO_RUN *run = run_create("faults,faults:D,task-clock,cs,software/config=2/");
	AUTO_RUN *hardware = run_create("r11:u");
	AUTO_RUN *guests = run_create("r11:uG");

	kernel.refuse = refuse_guests_and_the_kernel;
	ck_assert_msg(run_count(run, 0), "%s", run->err.message);
	ck_assert_str_eq(run_counter_text(run, 0, 0), "faults:u");
	ck_assert_str_eq(run_counter_text(run, 1, 0), "faults:Du");
	ck_assert_str_eq(run_counter_text(run, 2, 0), "task-clock");
	ck_assert(strstr(run_counter_text(run, 3, 1), "permission denied"));
	ck_assert_str_eq(run_counter_text(run, 4, 0), "software/config=2/u");
	ck_assert(run_count(hardware, 0) && run_count(guests, 0));
	ck_assert(text_ends_with(run_counter_text(hardware, 0, 0), "uH"));
	ck_assert_str_eq(run_counter_text(hardware, 0, 1), "");
	ck_assert(strstr(run_counter_text(guests, 0, 1), "leave out guests with :H"));
}

static int refuse_a_third_member(UNUSED const struct perf_event_attr *attr, int group)
{
	return group >= 0 && kernel.group_sizes[group] == 2 ? EINVAL : 0;
}

TEST(a_group_that_is_too_large_is_left_out_whole)
{
	AUTO_RUN *run = run_create_on_one_cpu("{cs,faults,migrations},{cs,faults}");

	kernel.refuse = refuse_a_third_member;
	ck_assert(run_count(run, 0));
	ck_assert(strstr(run_counter_text(run, 0, 1), "split the group"));
	ck_assert_uint_eq(run_total(run, 0), 0);
	ck_assert_uint_eq(run_total(run, 4), 7);
}

TEST(a_pinned_group_with_no_room_is_reported)
{
	AUTO_RUN *run = run_create_on_one_cpu("faults:D");

	kernel.is_evicted = true;
	ck_assert(run_count(run, 0));
	ck_assert(strstr(run_counter_text(run, 0, 1), "the PMU had no room"));
}

static int refuse_instances(const struct perf_event_attr *attr, UNUSED int group)
{
	return attr->read_format ? EBUSY : 0;
}

TEST(counters_that_nobody_asked_for_end_no_run)
{
	AUTO_RUN *run = run_create(NULL);

	kernel.refuse = refuse_instances;
	ck_assert(!run_count(run, 0));
	ck_assert(strstr(run->err.message, "sole use of its PMU"));
	run->options.no_sampling = false;
	ck_assert(run_count(run, 0));
	ck_assert(strstr(run_counter_text(run, 0, 1), "sole use of its PMU"));
}

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

static int refuse_the_second_instance(const struct perf_event_attr *attr, UNUSED int group)
{
	return attr->read_format && kernel.refusals++ ? EMFILE : 0;
}

TEST(a_process_is_counted_separately_with_all_its_threads_or_not_at_all)
{
	AUTO_RUN *run = run_create("faults");
	struct per_process separate = { 0 };
	pthread_t thread;

	ck_assert(!pthread_create(&thread, NULL, wait_for_ever, NULL));
	kernel.refuse = refuse_the_second_instance;
	per_process_add(&separate, &run->setup, getpid(), 0);
	ck_assert_uint_eq(separate.instances.count, 0);
	kernel.refuse = NULL;
	per_process_add(&separate, &run->setup, getpid(), 0);
	ck_assert_uint_eq(separate.instances.count, 2);
	per_process_remove(&separate, getpid(), run->setup.batch, SEC);
	ck_assert_uint_eq(run_total(run, 0), 14);
	ck_assert_uint_eq(separate.instances.count, 0);
	per_process_deinit(&separate);
}

/* As x86_pmu_hw_config() does where PEBS goes up to 2. */
static int refuse_as_x86(const struct perf_event_attr *attr, UNUSED int group)
{
	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	return attr->precise_ip && !attr->sample_period ? EINVAL : 0;
}

TEST(the_highest_precision_goes_to_the_sampled_event_alone)
{
	AUTO_RUN *run = run_create(NULL);
	CLEANUP(event_list_deinit) struct event_list events = { 0 };
	CLEANUP(perf_plan_deinit) struct perf_plan plan = { 0 };

	kernel.refuse = refuse_as_x86;
	run->options.frequency = 999;
	ck_assert(event_list_parse(&events, "{cycles:P,instructions:pp}", "/none", &run->err));
	ck_assert(perf_plan_init(&plan, &run->setup, &events, &run->err));
	ck_assert_uint_eq(plan.kinds.at[0].attr.precise_ip, 2);
	ck_assert_int_eq(refuse_as_x86(&plan.kinds.at[1].attr, 0), 0);
}

static bool run_plan(struct run *run, const char *text, struct perf_event_attr *leader)
{
	CLEANUP(event_list_deinit) struct event_list events = { 0 };
	CLEANUP(perf_plan_deinit) struct perf_plan plan = { 0 };

	run->options.frequency = 999;
	run->options.events = text;
	ck_assert(event_list_parse(&events, text ?: "cycles", "/none", &run->err));
	if (!perf_plan_init(&plan, &run->setup, &events, &run->err))
		return false;
	*leader = plan.kinds.at[0].attr;
	return true;
}

TEST(only_the_default_event_is_precise_unasked)
{
	AUTO_RUN *run = run_create(NULL);
	struct perf_event_attr attr;

	kernel.refuse = refuse_as_x86;
	ck_assert(run_plan(run, NULL, &attr) && attr.precise_ip == 2);
	ck_assert(run_plan(run, "cycles", &attr) && attr.precise_ip == 0);
}

static int refuse_as_if_a_vm_had_the_pmu(const struct perf_event_attr *attr, UNUSED int group)
{
	return attr->type == PERF_TYPE_HARDWARE && !attr->exclude_guest ? EBUSY : 0;
}

TEST(guests_are_left_out_while_a_vm_has_the_pmu)
{
	AUTO_RUN *run = run_create("cycles");
	struct perf_event_attr attr;

	kernel.refuse = refuse_as_if_a_vm_had_the_pmu;
	ck_assert(run_count(run, 0));
	ck_assert(text_ends_with(run_counter_text(run, 0, 0), "H"));
	ck_assert(run_plan(run, "cycles", &attr) && attr.exclude_guest);
}

TEST(a_sampled_group_that_can_never_run_is_refused)
{
	AUTO_RUN *run = run_create(NULL);
	struct perf_event_attr attr;

	kernel.is_evicted = true;
	ck_assert(run_plan(run, "faults", &attr));
	ck_assert(!run_plan(run, "{cycles,instructions}", &attr));
	ck_assert(strstr(run->err.message, "cycles and its group: the PMU has too few free"));
}

TEST(an_uncore_event_is_not_sampled)
{
	AUTO_RUN *run = run_create(NULL);
	CLEANUP(sysfs_remove) char *root = sysfs_create_server();
	CLEANUP(event_list_deinit) struct event_list events = { 0 };
	CLEANUP(perf_plan_deinit) struct perf_plan plan = { 0 };

	ck_assert(event_list_parse(&events, "imc/cas_count_read/", root, &run->err));
	ck_assert(!perf_plan_init(&plan, &run->setup, &events, &run->err));
	ck_assert(strstr(run->err.message, "count it with --count"));
}
