// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's commands, states, mappings and limits. */
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "device.h"

#define RING (64 * KIB)
#define RESIZED(code, size) _IOC(_IOC_DIR(code), _IOC_TYPE(code), _IOC_NR(code), size)

static const struct sampletop_config plain = { .rate = RATE };
static const struct sampletop_config with_stacks = { .user_stack = SAMPLETOP_STACK_BYTES };

/* Programs built against version 1 rely on these numbers for good. */
static void version_1_keeps_its_numbers(void)
{
	static const unsigned long codes[][2] = {
		{ SAMPLETOP_IOC_INFO, 0x8020b900 },
		{ SAMPLETOP_IOC_CONFIGURE, 0x4168b901 },
		{ SAMPLETOP_IOC_ADD_RING, 0x4010b902 },
		{ SAMPLETOP_IOC_ADD_TASK, 0x4008b903 },
		{ SAMPLETOP_IOC_START, 0xb904 },
		{ SAMPLETOP_IOC_PAUSE, 0xb905 },
		{ SAMPLETOP_IOC_RESUME, 0xb906 },
		{ SAMPLETOP_IOC_STOP, 0xb907 },
		{ SAMPLETOP_IOC_STATUS, 0x8020b908 },
		{ RESIZED(SAMPLETOP_IOC_CPU_STATS, FIRST_STATS_BYTES), 0xc110b909 },
		{ SAMPLETOP_IOC_SET_LISTS, 0x4068b90a },
		{ SAMPLETOP_IOC_SET_GUEST, 0x4028b90b },
	};
	struct sampletop_info info;

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		CHECK(codes[i][0] == codes[i][1]);
	CHECK(sizeof(struct sampletop_sample) == 64 && sizeof(struct sampletop_lost) == 144);
	CHECK(offsetof(struct sampletop_sample, nr_kernel) == 56);
	CHECK(sizeof(struct sampletop_guest) == 176);
	CHECK(offsetof(struct sampletop_config, event) == 56);
	CHECK(!COMMAND(device_open(), INFO, &info));
	CHECK(info.abi_version == 1 && info.min_rate == 1 && info.max_rate >= 10000);
	CHECK(info.max_stack_bytes >= 256 * KIB && info.features & SAMPLETOP_HAS_SWITCHES);
}

static int open_in_state(enum sampletop_state state)
{
	struct sampletop_config config = { .rate = RATE, .target = SAMPLETOP_TARGET_TASKS };
	int fd = device_open();

	CHECK(state < SAMPLETOP_CONFIGURED || !COMMAND(fd, CONFIGURE, &config));
	CHECK(state < SAMPLETOP_RUNNING || !COMMAND(fd, START, 0));
	CHECK(state < SAMPLETOP_PAUSED || !COMMAND(fd, PAUSE, 0));
	CHECK(state < SAMPLETOP_STOPPED || !COMMAND(fd, STOP, 0));
	return fd;
}

static void each_command_in_each_state(void)
{
	static const char states[] = "ncrps";
	const struct {
		unsigned long code;
		const void *argument;
		const char *after; /* for each state, the next one, or - if refused */
	} table[] = {
		{ SAMPLETOP_IOC_INFO, &(struct sampletop_info){ 0 }, "ncrps" },
		{ SAMPLETOP_IOC_CONFIGURE, &plain, "c----" },
		{ SAMPLETOP_IOC_ADD_RING, &(struct sampletop_ring){ .bytes = RING }, "-crp-" },
		{ SAMPLETOP_IOC_ADD_TASK, &(struct sampletop_task){ .pid = getpid() }, "-crp-" },
		{ SAMPLETOP_IOC_START, NULL, "-r---" },
		{ SAMPLETOP_IOC_PAUSE, NULL, "--p--" },
		{ SAMPLETOP_IOC_RESUME, NULL, "---r-" },
		{ SAMPLETOP_IOC_STOP, NULL, "-sss-" },
		{ SAMPLETOP_IOC_STATUS, &(struct sampletop_status){ 0 }, "ncrps" },
		{ SAMPLETOP_IOC_CPU_STATS, &(struct sampletop_cpu_stats){ 0 }, "-crps" },
		{ RESIZED(SAMPLETOP_IOC_CPU_STATS, FIRST_STATS_BYTES),
		  &(char[FIRST_STATS_BYTES]){ 0 }, "-crps" },
	};

	for (unsigned state = SAMPLETOP_NEW; state <= SAMPLETOP_STOPPED; state++) {
		int fd = open_in_state(state);

		for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
			char after = table[i].after[state];
			int result = ioctl(fd, table[i].code, table[i].argument);

			CHECK(after == '-' ? result == -1 && errno == EBADFD : result >= 0);
			CHECK(states[context_status(fd).state] ==
			      (after == '-' ? states[state] : after));
			if (context_status(fd).state != state) {
				close(fd);
				fd = open_in_state(state);
			}
		}
		close(fd);
	}
}

static void arguments_are_versioned_by_size(void)
{
	struct {
		struct sampletop_config config;
		uint64_t future;
	} longer = { plain, 1 };
	unsigned char info[sizeof(struct sampletop_info) + 9];
	int fd = device_open();

	REFUSED(ioctl(fd, RESIZED(SAMPLETOP_IOC_CONFIGURE, sizeof(plain) - 8), &plain), EINVAL);
	REFUSED(ioctl(fd, RESIZED(SAMPLETOP_IOC_CONFIGURE, sizeof(longer)), &longer), E2BIG);
	REFUSED(COMMAND(fd, CONFIGURE, NULL), EFAULT);
	REFUSED(COMMAND(fd, INFO, (void *)-4096), EFAULT);
	REFUSED(ioctl(fd, _IO(SAMPLETOP_IOC_TYPE, 200), 0), ENOTTY);
	REFUSED(ioctl(fd, _IOW(SAMPLETOP_IOC_TYPE, 0, struct sampletop_info), info), ENOTTY);
	longer.future = 0;
	CHECK(!ioctl(fd, RESIZED(SAMPLETOP_IOC_CONFIGURE, sizeof(longer)), &longer));
	REFUSED(ioctl(fd, RESIZED(SAMPLETOP_IOC_START, 8), info), EINVAL);
	CHECK(!COMMAND(fd, START, 1)); /* ioctl(fd, code) passes whatever is in the register */

	memset(info, 0xff, sizeof(info));
	CHECK(!ioctl(fd, RESIZED(SAMPLETOP_IOC_INFO, sizeof(info) - 1), info));
	CHECK(info[0] == 1 && !info[sizeof(info) - 2] && info[sizeof(info) - 1] == 0xff);
}

static void bad_configurations_leave_it_new(void)
{
	static const uint64_t far_cpu[2] = { 0, 1ULL << 63 };
	const struct {
		int number;
		struct sampletop_config config;
	} table[] = {
		{ EINVAL, { .rate = 0 } },
		{ EINVAL, { .rate = 1, .period = SEC } },
		{ EINVAL, { .rate = 1, .flags = 1U << 31 } },
		{ EINVAL, { .rate = 1, .reserved[1] = 1 } },
		{ EINVAL, { .rate = 1, .target = 3 } },
		{ EINVAL, { .rate = 1, .user_stack = 3 } },
		{ EINVAL, { .rate = 1, .stack_bytes = 12 } },
		{ EINVAL, { .rate = 1, .max_tasks = 1 } },
		{ EINVAL, { .rate = 1, .cgroup_fd = 1 } },
		{ EINVAL, { .rate = 1, .cpus_bytes = 8 } },
		{ EINVAL, { .rate = 1, .event.config = 1 } },
		{ EINVAL, { .rate = 1, .counters[7].type = 1 } },
		{ EINVAL, { .rate = 1, .nr_counters = 1, .counters[0].flags = 1U << 31 } },
		{ ERANGE, { .rate = 50001 } },
		{ ERANGE, { .period = 19999 } },
		{ ERANGE, { .period = SEC + 1 } },
		{ ERANGE, { .rate = 1, .stack_bytes = MIB + 8 } },
		{ ERANGE, { .rate = 1, .budget_permille = 501 } },
		{ ERANGE, { .rate = 1, .nr_counters = SAMPLETOP_MAX_COUNTERS + 1 } },
		{ EFAULT, { .rate = 1, .cpus = 8, .cpus_bytes = 8 } },
		{ ENODEV, { .rate = 1, .cpus = (uintptr_t)far_cpu, .cpus_bytes = 16 } },
		{ EBADF, { .rate = 1, .target = SAMPLETOP_TARGET_CGROUP, .cgroup_fd = 1 } },
		{ ENOENT, { .rate = 1, .nr_counters = 1, .counters[0].type = 9999 } },
		{ EOPNOTSUPP,
		  { .rate = 1,
		    .flags = SAMPLETOP_ON_OVERFLOW,
		    .event.type = PERF_TYPE_TRACEPOINT } },
	};
	int fd = device_open();

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		fprintf(stderr, "row %zu\n", i);
		REFUSED(COMMAND(fd, CONFIGURE, &table[i].config), table[i].number);
		CHECK(context_status(fd).state == SAMPLETOP_NEW);
	}
	CHECK(!COMMAND(fd, CONFIGURE, &plain));
}

#define ADD_RING(fd, ...) COMMAND(fd, ADD_RING, (&(struct sampletop_ring){ __VA_ARGS__ }))
#define ADD_TASK(fd, ...) COMMAND(fd, ADD_TASK, (&(struct sampletop_task){ __VA_ARGS__ }))

static void bad_rings_and_tasks_are_refused(void)
{
	int fd = open_in_state(SAMPLETOP_CONFIGURED);

	REFUSED(ADD_RING(fd, .bytes = RING + 4096), EINVAL);
	REFUSED(ADD_RING(fd, .bytes = RING / 2), EINVAL);
	REFUSED(ADD_RING(fd, .bytes = 128 * MIB), EINVAL);
	REFUSED(ADD_RING(fd, .bytes = RING, .watermark = RING), EINVAL);
	REFUSED(ADD_RING(fd, .bytes = RING, .reserved = 1), EINVAL);
	REFUSED(ADD_RING(fd, .bytes = RING, .cpu = -1), ENODEV);
	CHECK(ADD_RING(fd, .bytes = RING) >= 0);
	REFUSED(ADD_RING(fd, .bytes = RING), EEXIST);
	REFUSED(ADD_TASK(fd, .pid = 0), ESRCH);
	REFUSED(ADD_TASK(fd, .pid = -1), ESRCH);
	REFUSED(ADD_TASK(fd, .pid = 1, .flags = 4), EINVAL);
	REFUSED(ADD_TASK(context_open(plain, RING).fd, .pid = 1), EINVAL);
}

static void only_the_readers_page_is_writable(void)
{
	struct ring ring = context_open(plain, RING).rings[0];
	size_t page = getpagesize();
	int both = PROT_READ | PROT_WRITE, memory = open("/proc/self/mem", O_RDWR);

	REFUSED((long)mmap(NULL, page, both, MAP_SHARED, ring.fd, page), EPERM);
	REFUSED((long)mmap(NULL, 2 * page, both, MAP_SHARED, ring.fd, 0), EPERM);
	REFUSED((long)mmap(NULL, page, both, MAP_PRIVATE, ring.fd, 0), EINVAL);
	REFUSED((long)mmap(NULL, 2 * RING + 2 * page, PROT_READ, MAP_SHARED, ring.fd, page), ENXIO);
	REFUSED(mprotect(ring.writer, page, both), EACCES);
	CHECK(mremap(ring.reader, page, 2 * page, MREMAP_MAYMOVE) == MAP_FAILED);
	REFUSED(pwrite(memory, "x", 1, (uintptr_t)ring.writer), EIO);
}

static void a_bad_tail_costs_only_samples(void)
{
	struct context context = context_open(plain, RING);
	struct ring *ring = &context.rings[0];
	const int64_t tails[] = { 8, -(int64_t)RING - 8, INT64_MIN };

	for (size_t i = 0; i < ARRAY_SIZE(tails); i++) {
		ring->reader->tail = tails[i];
		CHECK(i || !COMMAND(context.fd, START, 0));
		spin_ticks(context.fd, 0, 5);
	}
	CHECK(!COMMAND(context.fd, PAUSE, 0));

	struct sampletop_account ticks = context_stats(context.fd, 0).ticks;

	CHECK(!ring->writer->head && ticks.lost[SAMPLETOP_LOST_BAD_TAIL] == ticks.taken);
	ring->reader->tail = 0;
	CHECK(!COMMAND(context.fd, RESUME, 0));
	spin_ticks(context.fd, 0, 5);

	const struct sampletop_lost *lost = (const void *)context_next(&context);

	CHECK(lost->header.type == SAMPLETOP_RECORD_LOST);
	CHECK(lost->ticks[SAMPLETOP_LOST_BAD_TAIL] == ticks.taken);
	CHECK(context_next(&context)->type == SAMPLETOP_RECORD_SAMPLE);
}

static int poll_events(int fd, int milliseconds)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN | POLLPRI };

	CHECK(poll(&wanted, 1, milliseconds) >= 0);
	return wanted.revents;
}

static void poll_follows_the_watermark_and_the_state(void)
{
	struct context context = context_open((struct sampletop_config){ 0 }, MIB);
	struct context small = context_open(with_stacks, RING);
	pid_t spinner = child_start();

	if (!spinner)
		spin(1000 * SEC);
	CHECK(!COMMAND(small.fd, START, 0) && poll_events(small.fd, 60000) == POLLIN);
	child_kill(spinner);

	CHECK(!COMMAND(context.fd, START, 0));
	spin_ticks(context.fd, 0, 5);
	CHECK(!poll_events(context.fd, 0));
	CHECK(!COMMAND(context.fd, PAUSE, 0) && poll_events(context.fd, 0) == POLLIN);
	while (context_next(&context))
		;
	spin(20 * PERIOD);
	CHECK(!poll_events(context.fd, 0));
	CHECK(!COMMAND(context.fd, RESUME, 0));
	spin_ticks(context.fd, 0, 1);
	CHECK(!COMMAND(context.fd, STOP, 0) && poll_events(context.fd, 0) == (POLLIN | POLLHUP));
}

static void contexts_are_independent(void)
{
	struct context fast = context_open(plain, MIB);
	struct context slow = context_open((struct sampletop_config){ .rate = RATE / 4 }, MIB);

	CHECK(!COMMAND(fast.fd, START, 0) && !COMMAND(slow.fd, START, 0));
	spin_ticks(slow.fd, 0, 20);
	close(slow.fd);

	uint64_t head = slow.rings[0].writer->head;

	spin_ticks(fast.fd, 0, 40);
	CHECK(!COMMAND(fast.fd, STOP, 0) && slow.rings[0].writer->head == head);
	for_each_sample(sample, &fast) CHECK(sample->weight % PERIOD == 0);
	for_each_sample(sample, &slow) CHECK(sample->weight % (4 * PERIOD) == 0);
}

static void become_nobody_with(uint64_t capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { capabilities, capabilities, 0 },
						  { capabilities >> 32, capabilities >> 32, 0 } };

	CHECK(!prctl(PR_SET_KEEPCAPS, 1) && !setuid(65534) && !syscall(SYS_capset, &header, sets));
}

static void opening_needs_a_capability(void)
{
	const int capabilities[] = { CAP_PERFMON, CAP_SYS_ADMIN, CAP_SYS_PTRACE };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		pid_t child = child_start();

		if (child) {
			child_join(child);
			continue;
		}
		become_nobody_with(1ULL << capabilities[i]);
		CHECK((open(SAMPLETOP_DEVICE, O_RDONLY) < 0) ==
		      (capabilities[i] == CAP_SYS_PTRACE));
		_exit(0);
	}
	CHECK(!unshare(CLONE_NEWUSER));
	REFUSED(open(SAMPLETOP_DEVICE, O_RDONLY), EPERM);
}

static bool is_kernel_address(uint64_t word)
{
	return word >> 48 == 0xffff && (int64_t)word < -(int64_t)MIB;
}

/* Looks at the whole ring, the scratch space past the head too. */
static bool shows_kernel_addresses(void)
{
	struct sampletop_config config = { .flags = SAMPLETOP_KERNEL_CHAIN };
	struct context context = context_open(config, MIB);
	const uint64_t *words = (void *)((char *)context.rings[0].writer + getpagesize());
	unsigned in_kernel = 0, withheld = 0, addresses = 0;
	struct sampletop_info info;

	CHECK(!COMMAND(context.fd, INFO, &info) && !COMMAND(context.fd, START, 0));
	while (context_stats(context.fd, 0).ticks.taken < 100)
		;
	CHECK(!COMMAND(context.fd, STOP, 0));
	for (size_t i = 0; i < MIB / 8; i++)
		addresses += is_kernel_address(words[i]);
	for_each_sample(sample, &context)
	{
		/* A user register may hold any negative number. */
		for (unsigned i = 0; i < sample->nr_regs; i++)
			addresses -= is_kernel_address(sample_regs(sample)[i]);
		in_kernel += sample->mode != SAMPLETOP_MODE_USER;
		withheld += sample->flags & SAMPLETOP_SAMPLE_KERNEL_WITHHELD && !sample->nr_kernel;
	}
	CHECK(in_kernel && withheld == (addresses ? 0 : in_kernel));
	CHECK(!addresses == !(info.features & SAMPLETOP_HAS_KERNEL_ADDRESSES));
	context_close(&context);
	return addresses;
}

static void kernel_addresses_are_withheld(void)
{
	CHECK(try_write("/proc/sys/kernel/kptr_restrict", "2"));

	bool shown = shows_kernel_addresses();

	CHECK(try_write("/proc/sys/kernel/kptr_restrict", "0") && !shown);
	CHECK(shows_kernel_addresses());
	become_nobody_with(1ULL << CAP_PERFMON);
	CHECK(!shows_kernel_addresses());
}

static void ring_memory_is_limited(void)
{
	static const char parameter[] = "/sys/module/sampletop/parameters/max_ring_mb";
	int fd = open_in_state(SAMPLETOP_CONFIGURED), ring;

	CHECK(try_write(parameter, "3"));
	ring = ADD_RING(fd, .bytes = 4 * MIB);
	CHECK(ring == -1 && errno == ENOSPC && try_write(parameter, "0"));

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 6 * MIB - cpu_count() * MIB, 8 * MIB }));
	become_nobody_with(1ULL << CAP_PERFMON);
	fd = open_in_state(SAMPLETOP_CONFIGURED);
	ring = ADD_RING(fd, .bytes = 4 * MIB);
	CHECK(ring >= 0 && context_status(fd).ring_bytes == 4 * MIB);
	close(fd);
	fd = open_in_state(SAMPLETOP_CONFIGURED);
	REFUSED(ADD_RING(fd, .bytes = 4 * MIB), EDQUOT);
	close(ring);
	CHECK(ADD_RING(fd, .bytes = 4 * MIB) >= 0);
}

static void rings_are_charged_to_the_openers_cgroup(void)
{
	CHECK(try_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	CHECK(!mkdir("/sys/fs/cgroup/payer", 0755));
	CHECK(try_write("/sys/fs/cgroup/payer/memory.max", "12M"));
	CHECK(try_write("/sys/fs/cgroup/payer/cgroup.procs", "0"));

	int fd = open_in_state(SAMPLETOP_CONFIGURED);

	CHECK(try_write("/sys/fs/cgroup/cgroup.procs", "0"));
	REFUSED(ADD_RING(fd, .bytes = 16 * MIB), ENOMEM);
	CHECK(ADD_RING(fd, .bytes = 8 * MIB) >= 0);
}

static void running_out_of_memory_pauses_it(void)
{
	struct context context = context_open((struct sampletop_config){ .rate = 100 }, 4 * MIB);
	pid_t hog;
	int status;

	CHECK(!COMMAND(context.fd, START, 0));
	hog = child_start();
	if (!hog) {
		CHECK(try_write("/proc/self/oom_score_adj", "1000"));
		for (;;)
			(void)!mmap(NULL, 16 * MIB, PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	}
	CHECK(waitpid(hog, &status, 0) == hog && WTERMSIG(status) == SIGKILL);
	CHECK(poll_events(context.fd, 60000) & POLLPRI);
	CHECK(context_status(context.fd).state == SAMPLETOP_PAUSED);
	CHECK(context_status(context.fd).notices == SAMPLETOP_OUT_OF_MEMORY);

	uint64_t delivered = context_stats(context.fd, 0).ticks.delivered;

	CHECK(!COMMAND(context.fd, RESUME, 0) && !context_status(context.fd).notices);
	spin_ticks(context.fd, 0, 2);
	CHECK(context_stats(context.fd, 0).ticks.delivered >= delivered + 2);
}

/* The kernel fails the Nth allocation of this thread. Returns whether it came to that. */
static bool set_up_with_failure(int control, unsigned n)
{
	struct sampletop_config config = {
		.rate = RATE,
		.target = SAMPLETOP_TARGET_TASKS,
		.nr_counters = 1,
		.counters[0] = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS },
	};
	char left[16] = "";
	int fd, ring = -1;

	CHECK(pwrite(control, left, snprintf(left, sizeof(left), "%u", n), 0) > 0);
	fd = open(SAMPLETOP_DEVICE, O_RDONLY);
	if (fd >= 0 && !COMMAND(fd, CONFIGURE, &config))
		ring = ADD_RING(fd, .bytes = RING);
	CHECK(ring >= 0 || errno == ENOMEM);
	CHECK(pread(control, left, sizeof(left), 0) > 0 && pwrite(control, "0", 1, 0) == 1);
	if (fd >= 0 && ring < 0) {
		CHECK(context_status(fd).state != SAMPLETOP_NEW ||
		      !COMMAND(fd, CONFIGURE, &config));
		ring = ADD_RING(fd, .bytes = RING);
		CHECK(ring >= 0 && !COMMAND(fd, START, 0));
	}
	close(ring);
	close(fd);
	return left[0] == '0';
}

/* Unloading shows that no ring was left. */
static void any_allocation_may_fail(void)
{
	int control = open("/proc/thread-self/fail-nth", O_RDWR);
	unsigned n = 1;

	skip_unless(control >= 0, "this kernel has no fault injection");
	CHECK(try_write("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"));
	CHECK(try_write("/sys/kernel/debug/failslab/verbose", "0"));
	CHECK(try_write("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N"));
	CHECK(try_write("/sys/kernel/debug/fail_page_alloc/min-order", "0"));
	CHECK(try_write("/sys/kernel/debug/fail_page_alloc/verbose", "0"));
	while (set_up_with_failure(control, n))
		n += n < 60 ? 1 : 23; /* the task pool alone has hundreds of pages */
	CHECK(n > 20);
}

int main(UNUSED int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(version_1_keeps_its_numbers),
		CASE(each_command_in_each_state),
		CASE(arguments_are_versioned_by_size),
		CASE(bad_configurations_leave_it_new),
		CASE(bad_rings_and_tasks_are_refused),
		CASE(only_the_readers_page_is_writable),
		CASE(a_bad_tail_costs_only_samples),
		CASE(poll_follows_the_watermark_and_the_state),
		CASE(contexts_are_independent),
		CASE(opening_needs_a_capability),
		CASE(kernel_addresses_are_withheld),
		CASE(ring_memory_is_limited),
		CASE(rings_are_charged_to_the_openers_cgroup),
		CASE(running_out_of_memory_pauses_it),
		CASE(any_allocation_may_fail),
	};

	return cases_main(argv[1], cases, ARRAY_SIZE(cases));
}
