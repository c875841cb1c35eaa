// SPDX-License-Identifier: GPL-2.0-or-later
/* Whom the module samples, what its records hold, and its accounts. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/stat.h>

#include "device.h"

#define TASKS .target = SAMPLETOP_TARGET_TASKS
#define FAULTS                                                                  \
	{                                                                       \
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS \
	}
#define CONFIG(...) ((struct sampletop_config){ __VA_ARGS__ })
#define BRIEFLY (40 * PERIOD)

static struct context start_on_self(struct sampletop_config config, size_t ring)
{
	config.target = SAMPLETOP_TARGET_TASKS;

	struct context context = context_open(config, ring);

	context_follow(&context, getpid(), 0);
	CHECK(!COMMAND(context.fd, START, 0));
	return context;
}

static void stop(const struct context *context)
{
	CHECK(!COMMAND(context->fd, STOP, 0));
}

/* Counts a thread's samples, and leaves them in the rings. */
static unsigned samples_of(struct context *context, pid_t tid)
{
	unsigned count = 0;

	for_each_sample(sample, context) count += sample->tid == (uint32_t)tid;
	for (unsigned cpu = 0; cpu < context->cpus; cpu++)
		context->rings[cpu].reader->tail = 0;
	return count;
}

static pid_t run_child(uint64_t nanoseconds)
{
	pid_t pid = child_start();

	if (!pid) {
		spin(nanoseconds);
		_exit(0);
	}
	child_join(pid);
	return pid;
}

static void *spin_thread(void *tid)
{
	*(pid_t *)tid = gettid();
	spin(BRIEFLY);
	return NULL;
}

static void touch_pages(size_t count)
{
	size_t size = count * getpagesize();
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += getpagesize())
		((volatile char *)pages)[at] = 1;
	munmap(pages, size);
}

static void a_stalled_reader_balances_exactly(void)
{
	struct context context =
		start_on_self(CONFIG(.user_stack = SAMPLETOP_STACK_BYTES), 64 * KIB);
	uint64_t samples = 0, cut = 0, told = 0, bytes = 0;
	const struct sampletop_record *record;

	for (int round = 0; round < 3; round++) {
		spin_ticks(context.fd, 0, 200);
		CHECK(!(round < 2 ? COMMAND(context.fd, PAUSE, 0) : COMMAND(context.fd, STOP, 0)));
		while ((record = context_next(&context))) {
			const struct sampletop_sample *sample = (const void *)record;
			const struct sampletop_lost *lost = (const void *)record;

			bytes += record->size;
			if (record->type == SAMPLETOP_RECORD_LOST)
				told = lost->ticks[SAMPLETOP_LOST_RING_FULL];
			if (record->type == SAMPLETOP_RECORD_SAMPLE) {
				samples++;
				cut += sample->stack_end == SAMPLETOP_END_RING_FULL;
			}
		}

		struct sampletop_cpu_stats stats = context_stats(context.fd, 0);

		CHECK(told && cut && samples + told == stats.ticks.taken);
		CHECK(samples == stats.ticks.delivered && cut == stats.stacks_cut);
		CHECK(bytes == stats.bytes);
		WITHIN(1.0 * stats.ticks.total_ns / stats.ticks.calls, MAX(stats.ticks.min_ns, 1),
		       stats.ticks.max_ns);
		CHECK(round == 2 || !COMMAND(context.fd, RESUME, 0));
	}
}

static void descendants_are_followed_and_others_not(void)
{
	pid_t stranger = child_start(), child, thread_id;
	pthread_t thread;

	if (!stranger)
		spin(1000 * SEC);

	struct context context = start_on_self(CONFIG(0), MIB);

	CHECK(!pthread_create(&thread, NULL, spin_thread, &thread_id));
	pthread_join(thread, NULL);
	child = child_start();
	if (!child)
		execl("/proc/self/exe", "records", "spin_briefly", NULL);
	child_join(child);
	stop(&context);
	CHECK(samples_of(&context, thread_id) && samples_of(&context, child));
	CHECK(!samples_of(&context, stranger));

	/* The timer stood still while the stranger had the CPU. */
	struct sampletop_account ticks = context_stats(context.fd, 0).ticks;

	CHECK(ticks.calls == ticks.taken);
}

static void a_task_can_wait_for_its_exec(void)
{
	struct context context = context_open(CONFIG(TASKS), MIB);
	uint64_t *before_exec =
		mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = child_start();

	if (!child) {
		context_follow(&context, getpid(), SAMPLETOP_TASK_ON_EXEC);
		CHECK(!COMMAND(context.fd, START, 0));
		spin(BRIEFLY);
		*before_exec = clock_now();
		execl("/proc/self/exe", "records", "spin_briefly", NULL);
	}
	child_join(child);
	stop(&context);
	CHECK(samples_of(&context, child));
	for_each_sample(sample, &context) WITHIN(sample->header.time, *before_exec, clock_now());
}

static void *spin_for_good(void *tid)
{
	__atomic_store_n((pid_t *)tid, gettid(), __ATOMIC_RELEASE);
	spin(1000 * SEC);
	return NULL;
}

static void a_thread_or_its_whole_process(void)
{
	struct context one = context_open(CONFIG(TASKS), MIB),
		       all = context_open(CONFIG(TASKS), MIB);
	pid_t tid = 0;
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, spin_for_good, &tid));
	while (!__atomic_load_n(&tid, __ATOMIC_ACQUIRE))
		sched_yield();
	CHECK(!COMMAND(one.fd, START, 0) && !COMMAND(all.fd, START, 0));
	context_follow(&one, tid, 0);
	context_follow(&all, tid, SAMPLETOP_TASK_PROCESS);
	spin_ticks(one.fd, 0, 40);
	stop(&one);
	stop(&all);
	CHECK(samples_of(&one, tid) && !samples_of(&one, getpid()));
	CHECK(samples_of(&all, tid) && samples_of(&all, getpid()));
}

static void a_reused_pid_is_not_followed(void)
{
	struct context context = context_open(CONFIG(TASKS), MIB);
	pid_t first = child_start();
	char previous[16];

	if (!first)
		pause();
	context_follow(&context, first, SAMPLETOP_TASK_PROCESS);
	child_kill(first);
	CHECK(!COMMAND(context.fd, START, 0));
	snprintf(previous, sizeof(previous), "%d", first - 1);
	skip_unless(try_write("/proc/sys/kernel/ns_last_pid", previous), "no ns_last_pid");
	CHECK(run_child(BRIEFLY) == first);
	for (int i = 0; context_status(context.fd).tasks; i++) {
		CHECK(i < 6000);
		usleep(10000);
	}
	stop(&context);
	CHECK(!context_stats(context.fd, 0).ticks.calls);
}

static void tasks_past_the_limit_are_counted(void)
{
	struct context context = start_on_self(CONFIG(.max_tasks = 1), MIB);
	pid_t child = run_child(BRIEFLY);

	REFUSED(COMMAND(context.fd, ADD_TASK, &(struct sampletop_task){ .pid = 1 }), ENOSPC);
	context_follow(&context, getpid(), SAMPLETOP_TASK_PROCESS);
	stop(&context);
	CHECK(context_status(context.fd).tasks_missed == 1 && !samples_of(&context, child));
}

static void pids_are_the_openers_and_the_innermost(void)
{
	struct context outer = start_on_self(CONFIG(0), MIB);
	pid_t child;

	skip_unless(!access("/proc/self/ns/pid", F_OK), "this kernel has no pid namespaces");
	CHECK(!unshare(CLONE_NEWPID));
	child = child_start();
	if (!child) {
		struct context inner = start_on_self(CONFIG(0), MIB);

		spin(BRIEFLY);
		stop(&inner);
		CHECK(samples_of(&inner, 1));
		_exit(0);
	}
	child_join(child);
	stop(&outer);
	CHECK(samples_of(&outer, child));
	for_each_sample(sample, &outer)
	{
		if (sample->inner_pid != SAMPLETOP_NONE)
			CHECK(sample->inner_pid ==
			      (sample->pid == (uint32_t)child ? 1 : sample->pid));
	}
}

static void a_cgroup_with_those_below_it(void)
{
	CHECK(!mkdir("/sys/fs/cgroup/a", 0755) && !mkdir("/sys/fs/cgroup/a/b", 0755));

	struct context context =
		context_open(CONFIG(.target = SAMPLETOP_TARGET_CGROUP,
				    .cgroup_fd = open("/sys/fs/cgroup/a", O_RDONLY)),
			     MIB);

	CHECK(!COMMAND(context.fd, START, 0));

	pid_t outside = run_child(BRIEFLY);

	CHECK(try_write("/sys/fs/cgroup/a/b/cgroup.procs", "0"));

	pid_t inside = run_child(BRIEFLY);

	stop(&context);
	CHECK(samples_of(&context, inside) && !samples_of(&context, outside));
}

static void a_set_of_cpus(void)
{
	uint8_t second = 2;
	int fd = device_open();

	skip_unless(cpu_count() > 1, "this guest has one CPU");
	CHECK(!COMMAND(fd, CONFIGURE,
		       &CONFIG(.rate = RATE, .cpus = (uintptr_t)&second, .cpus_bytes = 1)));
	CHECK(!COMMAND(fd, START, 0));
	REFUSED(COMMAND(fd, CPU_STATS, &(struct sampletop_cpu_stats){ .cpu = 0 }), ENODEV);
	pin(1);
	spin_ticks(fd, 1, 10);
	CHECK(context_stats(fd, 1).ticks.lost[SAMPLETOP_LOST_NO_RING] >= 10);
}

#define FRAMED __attribute__((noinline, optimize("no-omit-frame-pointer")))

static void *volatile return_addresses[2];

FRAMED static void framed_leaf(void)
{
	return_addresses[0] = __builtin_return_address(0);
	getppid();
	for (volatile long i = 0; i < 20000; i++)
		;
}

FRAMED static void framed_caller(void)
{
	framed_leaf();
	return_addresses[1] = __builtin_return_address(0);
}

static void frame_pointer_chains(void)
{
	struct context context = start_on_self(CONFIG(.user_stack = SAMPLETOP_STACK_CHAIN), MIB);
	unsigned all = 0, right = 0;

	while (context_stats(context.fd, 0).ticks.taken < 100) {
		for (volatile int i = 0; i < 20; i++)
			framed_caller();
	}
	stop(&context);
	for_each_sample(sample, &context)
	{
		const __u64 *chain = sample_regs(sample) + sample->nr_regs;

		CHECK((const char *)(chain + sample->nr_user) ==
		      (const char *)sample + sample->header.size);
		all++;
		right += sample->nr_user >= 2 && chain[0] == (uintptr_t)return_addresses[0] &&
			 chain[1] == (uintptr_t)return_addresses[1];
	}
	WITHIN(right, all * 0.7, all);
}

static void counters_leave_out_other_tasks(void)
{
	pid_t faulter = child_start();
	uint64_t faults[2] = { 0 };

	if (!faulter) {
		for (;;)
			touch_pages(64);
	}

	struct context context =
		context_open(CONFIG(.nr_counters = 1, .counters[0] = FAULTS), 4 * MIB);

	spin(PERIOD);
	CHECK(!COMMAND(context.fd, START, 0));
	spin(200 * PERIOD);
	stop(&context);
	for_each_sample(sample, &context)
	{
		CHECK(sample->nr_counters == 1 && sample->counters_valid == 1);
		if (sample->pid == (uint32_t)faulter || sample->pid == (uint32_t)getpid())
			faults[sample->pid == (uint32_t)faulter] += sample_counters(sample)[0];
	}
	WITHIN(faults[0], 0, 5);
	WITHIN(faults[1], 500, 1e9);
}

static uint64_t total_weight(struct context *context)
{
	uint64_t weight = 0;

	for_each_sample(sample, context) weight += sample->weight;
	return weight;
}

static void overflow_of_a_software_event(void)
{
	struct context context = start_on_self(
		CONFIG(.flags = SAMPLETOP_ON_OVERFLOW, .event = FAULTS, .period = 10), MIB);

	touch_pages(5000);
	stop(&context);
	WITHIN(total_weight(&context), 4900, 5100);
}

/* The emulated CPU takes one cycle for each instruction. */
static void overflow_of_the_pmu_with_a_counter(void)
{
	skip_unless(!access("/sys/bus/event_source/devices/armv8_pmuv3", F_OK) ||
			    !access("/sys/bus/event_source/devices/armv8_pmuv3_0", F_OK),
		    "this guest has no PMU");

	struct context context = start_on_self(
		CONFIG(.flags = SAMPLETOP_ON_OVERFLOW, .period = PERIOD, .nr_counters = 1,
		       .counters[0].config = PERF_COUNT_HW_INSTRUCTIONS),
		MIB);
	uint64_t cycles = 0, instructions = 0;

	spin(300 * PERIOD);
	stop(&context);
	for_each_sample(sample, &context)
	{
		cycles += sample->weight;
		instructions += sample_counters(sample)[0];
	}
	WITHIN(cycles, 280 * PERIOD, 320 * PERIOD);
	WITHIN(instructions, cycles * 0.9, cycles * 1.1);

	struct sampletop_config too_many = { .rate = RATE, .nr_counters = SAMPLETOP_MAX_COUNTERS };

	REFUSED(COMMAND(device_open(), CONFIGURE, &too_many), EBUSY);
}

static void switches_have_states_and_stacks(void)
{
	struct context context =
		context_open(CONFIG(TASKS, .flags = SAMPLETOP_SWITCHES | SAMPLETOP_KERNEL_CHAIN,
				    .user_stack = SAMPLETOP_STACK_BYTES),
			     4 * MIB);
	unsigned states[SAMPLETOP_TASK_DEAD + 1] = { 0 }, last = SAMPLETOP_RECORD_SWITCH_OUT;
	const struct sampletop_sample *record;
	pid_t child = child_start();

	if (!child) {
		raise(SIGSTOP);
		for (int i = 0; i < 10; i++)
			usleep(20000);
		spin(30 * MSEC);
		raise(SIGSTOP);
		_exit(0);
	}
	CHECK(waitpid(child, NULL, WUNTRACED) == child);
	context_follow(&context, child, 0);
	CHECK(!COMMAND(context.fd, START, 0) && !kill(child, SIGCONT));
	while (!waitpid(child, NULL, WUNTRACED | WNOHANG))
		spin(PERIOD);
	CHECK(!kill(child, SIGCONT));
	child_join(child);
	usleep(20000);
	stop(&context);
	while ((record = (const void *)context_next(&context))) {
		if (record->header.type != SAMPLETOP_RECORD_SWITCH_IN &&
		    record->header.type != SAMPLETOP_RECORD_SWITCH_OUT)
			continue;
		CHECK(record->tid == (uint32_t)child && record->header.type != last);
		last = record->header.type;
		if (last == SAMPLETOP_RECORD_SWITCH_IN)
			continue;
		states[record->state]++;
		if (record->state == SAMPLETOP_TASK_SLEEPING)
			CHECK(record->nr_kernel >= 3 && record->stack_end == SAMPLETOP_END_TOP);
	}
	WITHIN(states[SAMPLETOP_TASK_SLEEPING], 5, 10);
	CHECK(states[SAMPLETOP_TASK_RUNNABLE] && states[SAMPLETOP_TASK_STOPPED] == 1);
	CHECK(states[SAMPLETOP_TASK_DEAD] == 1);
}

/* Follows a child that reads `count` bytes from a pipe, sleeps once, and ends. */
static pid_t start_reader(const struct context *context, int ends[2], unsigned count)
{
	char byte;

	CHECK(!pipe(ends));

	pid_t child = child_start();

	if (!child) {
		while (count--)
			CHECK(read(ends[0], &byte, 1) == 1);
		usleep(20000);
		_exit(0);
	}
	usleep(20000);
	context_follow(context, child, 0);
	CHECK(!COMMAND(context->fd, START, 0));
	return child;
}

static void wake_reader(int fd, unsigned count)
{
	while (count--) {
		CHECK(write(fd, "x", 1) == 1);
		usleep(5000);
	}
}

static void wakers_show_their_stacks_only_in_the_target(void)
{
	struct context context =
		context_open(CONFIG(TASKS, .flags = SAMPLETOP_WAKEUPS | SAMPLETOP_KERNEL_CHAIN,
				    .user_stack = SAMPLETOP_STACK_BYTES),
			     4 * MIB);
	unsigned outside = 0, inside = 0, timers = 0;
	const struct sampletop_sample *record;
	int ends[2];
	pid_t child = start_reader(&context, ends, 5);

	wake_reader(ends[1], 2);
	context_follow(&context, getpid(), 0);
	wake_reader(ends[1], 3);
	child_join(child);
	stop(&context);
	while ((record = context_next_of(&context, SAMPLETOP_RECORD_WAKEUP))) {
		const struct sampletop_run *run = (const void *)sample_regs(record);

		if (record->woken_tid != (uint32_t)child)
			continue;
		if (record->flags & SAMPLETOP_SAMPLE_TIMER) {
			CHECK(record->mode == SAMPLETOP_MODE_INTERRUPT && record->nr_kernel);
			CHECK(!record->tid && !record->nr_regs);
			timers++;
		} else if (record->flags & SAMPLETOP_SAMPLE_OUTSIDE) {
			CHECK(record->pid == (uint32_t)getpid() && !record->nr_kernel);
			CHECK(!record->nr_regs && run->offset == SAMPLETOP_RUN_NAME);
			CHECK(record->header.size == sizeof(*record) + sizeof(*run) + run->size);
			CHECK(!strcmp((const char *)(run + 1), "records"));
			outside++;
		} else if (record->tid == (uint32_t)getpid()) {
			CHECK(record->nr_kernel >= 3 && record->stack_end == SAMPLETOP_END_TOP);
			inside++;
		}
	}
	CHECK(outside == 2 && inside == 3 && timers == 1);
}

static void lost_wakeups_are_counted(void)
{
	struct context context = context_open(CONFIG(TASKS, .flags = SAMPLETOP_WAKEUPS), MIB);
	int ends[2];
	pid_t child = start_reader(&context, ends, 5);

	wake_reader(ends[1], 1);
	context.rings[0].reader->tail = UINT32_MAX;
	wake_reader(ends[1], 3);

	struct sampletop_account account = context_stats(context.fd, 0).wakeups;

	CHECK(account.delivered == 1 && account.lost[SAMPLETOP_LOST_BAD_TAIL] == 3);
	child_kill(child);
}

static void a_lowered_rate_keeps_the_weights(void)
{
	struct context context =
		context_open(CONFIG(TASKS, .rate = 20000, .budget_permille = 1), MIB);
	const struct sampletop_record *record;
	uint64_t weight = 0, slowdown = 1, took;

	context_follow(&context, getpid(), 0);
	CHECK(!COMMAND(context.fd, START, 0));
	took = clock_read(CLOCK_THREAD_CPUTIME_ID);
	spin_ticks(context.fd, 0, 80);
	took = clock_read(CLOCK_THREAD_CPUTIME_ID) - took;
	stop(&context);
	while ((record = context_next(&context))) {
		if (record->type == SAMPLETOP_RECORD_THROTTLE)
			slowdown = ((const struct sampletop_throttle *)record)->slowdown;
		else
			weight += ((const struct sampletop_sample *)record)->weight;
	}

	struct sampletop_cpu_stats stats = context_stats(context.fd, 0);

	CHECK(stats.throttles && slowdown > 1 && slowdown == stats.slowdown);
	WITHIN(weight + stats.overrun_ns, took * 0.8, took * 1.25);
}

static void cpus_go_and_come_back(void)
{
	skip_unless(cpu_count() > 1, "this guest has one CPU");
	CHECK(try_write(CPU1_ONLINE, "0"));

	struct context timer = start_on_self(CONFIG(0), MIB);
	struct context overflow = start_on_self(
		CONFIG(.flags = SAMPLETOP_ON_OVERFLOW, .event = FAULTS, .period = 10), MIB);

	for (int round = 0; round < 2; round++) {
		uint64_t before = context_stats(overflow.fd, 1).ticks.taken;

		CHECK(try_write(CPU1_ONLINE, "0") && try_write(CPU1_ONLINE, "1"));
		pin(1);
		spin_ticks(timer.fd, 1, 10);
		for (int i = 0; context_stats(overflow.fd, 1).ticks.taken < before + 10; i++) {
			CHECK(i < 10000);
			touch_pages(100);
		}
		pin(0);
	}
}

int main(UNUSED int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_stalled_reader_balances_exactly),
		CASE(descendants_are_followed_and_others_not),
		CASE(a_task_can_wait_for_its_exec),
		CASE(a_thread_or_its_whole_process),
		CASE(a_reused_pid_is_not_followed),
		CASE(tasks_past_the_limit_are_counted),
		CASE(pids_are_the_openers_and_the_innermost),
		CASE(a_cgroup_with_those_below_it),
		CASE(a_set_of_cpus),
		CASE(frame_pointer_chains),
		CASE(counters_leave_out_other_tasks),
		CASE(overflow_of_a_software_event),
		CASE(overflow_of_the_pmu_with_a_counter),
		CASE(switches_have_states_and_stacks),
		CASE(wakers_show_their_stacks_only_in_the_target),
		CASE(lost_wakeups_are_counted),
		CASE(a_lowered_rate_keeps_the_weights),
		CASE(cpus_go_and_come_back),
	};

	if (argv[1] && !strcmp(argv[1], "spin_briefly")) {
		spin(BRIEFLY);
		return 0;
	}
	return cases_main(argv[1], cases, ARRAY_SIZE(cases));
}
