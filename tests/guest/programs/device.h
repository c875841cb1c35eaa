// SPDX-License-Identifier: GPL-2.0-or-later
/* A reader of /dev/sampletop that shares only abi.h with the product, and a runner of cases. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "kmod/abi.h"

/* The arm64 guest's clock counts instructions, so a second there is long and a tick is cheap. */
#ifdef __aarch64__
#define PERIOD (100 * USEC)
#else
#define PERIOD MSEC
#endif
#define RATE (SEC / PERIOD)
#define MOST_CPUS 8
/* The size of struct sampletop_cpu_stats in the first release. */
#define FIRST_STATS_BYTES offsetof(struct sampletop_cpu_stats, wakeups)

#define CHECK(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))
#define REFUSED(call, number) CHECK((call) == -1 && errno == (number))
#define WITHIN(value, low, high) \
	check_within(__LINE__, #value, (double)(value), (double)(low), (double)(high))
#define COMMAND(fd, name, argument) ioctl(fd, SAMPLETOP_IOC_##name, argument)

__attribute__((noreturn)) static inline void give_up(int line, const char *what)
{
	fprintf(stderr, "line %d: %s (errno: %s)\n", line, what, strerror(errno));
	_exit(1);
}

static inline void check_within(int line, const char *what, double value, double low, double high)
{
	if (value >= low && value <= high)
		return;
	fprintf(stderr, "line %d: %s is %g, not %g to %g\n", line, what, value, low, high);
	_exit(1);
}

struct ring {
	int fd;
	size_t size;
	struct sampletop_ring_reader *reader;
	struct sampletop_ring_writer *writer;
};

struct context {
	int fd;
	unsigned cpus;
	struct ring rings[MOST_CPUS];
};

static inline unsigned cpu_count(void)
{
	return MIN(sysconf(_SC_NPROCESSORS_CONF), MOST_CPUS);
}

static inline int device_open(void)
{
	int fd = open(SAMPLETOP_DEVICE, O_RDONLY | O_CLOEXEC);

	CHECK(fd >= 0);
	return fd;
}

static inline struct ring ring_add(int device, unsigned cpu, size_t size)
{
	struct sampletop_ring request = { .cpu = cpu, .bytes = size };
	struct ring ring = { .fd = COMMAND(device, ADD_RING, &request), .size = size };
	size_t page = getpagesize();

	CHECK(ring.fd >= 0);
	ring.reader = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
	ring.writer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, ring.fd, page);
	CHECK(ring.reader != MAP_FAILED && ring.writer != MAP_FAILED);
	return ring;
}

/* Configured, at RATE unless it says otherwise, with a ring of `size` bytes on each CPU. */
static inline struct context context_open(struct sampletop_config config, size_t size)
{
	struct context context = { .fd = device_open(), .cpus = cpu_count() };

	if (!config.rate && !config.period)
		config.rate = RATE;
	CHECK(!COMMAND(context.fd, CONFIGURE, &config));
	for (unsigned cpu = 0; cpu < context.cpus; cpu++)
		context.rings[cpu] = ring_add(context.fd, cpu, size);
	return context;
}

static inline void context_close(struct context *context)
{
	for (struct ring *ring = context->rings; ring < context->rings + context->cpus; ring++) {
		munmap(ring->reader, getpagesize());
		munmap(ring->writer, getpagesize() + 2 * ring->size);
		close(ring->fd);
	}
	close(context->fd);
}

static inline void context_follow(const struct context *context, pid_t pid, unsigned flags)
{
	struct sampletop_task task = { .pid = pid, .flags = flags };

	CHECK(!COMMAND(context->fd, ADD_TASK, &task));
}

static inline struct sampletop_status context_status(int fd)
{
	struct sampletop_status status;

	CHECK(!COMMAND(fd, STATUS, &status));
	return status;
}

static inline uint64_t account_lost(const struct sampletop_account *account)
{
	uint64_t lost = 0;

	for (unsigned cause = 0; cause < SAMPLETOP_LOSS_CAUSES; cause++)
		lost += account->lost[cause];
	return lost;
}

static inline bool stats_balance(const struct sampletop_cpu_stats *stats)
{
	return stats->ticks.taken == stats->ticks.delivered + account_lost(&stats->ticks) &&
	       stats->switches.taken ==
		       stats->switches.delivered + account_lost(&stats->switches) &&
	       stats->wakeups.taken == stats->wakeups.delivered + account_lost(&stats->wakeups);
}

static inline struct sampletop_cpu_stats context_stats(int fd, unsigned cpu)
{
	struct sampletop_cpu_stats stats = { .cpu = cpu };

	CHECK(!COMMAND(fd, CPU_STATS, &stats));
	CHECK(stats_balance(&stats));
	return stats;
}

/* Consumes the next record of any ring. It is intact until the context runs again. */
static inline const struct sampletop_record *context_next(struct context *context)
{
	for (unsigned cpu = 0; cpu < context->cpus; cpu++) {
		struct ring *ring = &context->rings[cpu];
		uint64_t tail = ring->reader->tail;
		uint64_t unread = __atomic_load_n(&ring->writer->head, __ATOMIC_ACQUIRE) - tail;
		const struct sampletop_record *record =
			(void *)((char *)ring->writer + getpagesize() + tail % ring->size);

		if (!unread)
			continue;
		CHECK(record->size >= sizeof(*record) && record->size <= unread);
		CHECK(record->size % 8 == 0 && record->cpu == cpu);
		__atomic_store_n(&ring->reader->tail, tail + record->size, __ATOMIC_RELEASE);
		return record;
	}
	return NULL;
}

static inline const struct sampletop_sample *context_next_of(struct context *context, unsigned type)
{
	const struct sampletop_record *record;

	while ((record = context_next(context)) && record->type != type)
		;
	return (const void *)record;
}

#define for_each_sample(sample, context)              \
	for (const struct sampletop_sample *(sample); \
	     ((sample) = context_next_of(context, SAMPLETOP_RECORD_SAMPLE));)

static inline const __u64 *sample_counters(const struct sampletop_sample *sample)
{
	return (const __u64 *)(sample + 1);
}

static inline const __u64 *sample_regs(const struct sampletop_sample *sample)
{
	return sample_counters(sample) + sample->nr_counters + sample->nr_kernel;
}

/* Takes that much CPU time, nearly all of it in user mode. */
static inline void spin(uint64_t nanoseconds)
{
	uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;

	while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end) {
		for (volatile int i = 0; i < 5000; i++)
			;
	}
}

/* Spins until the CPU has taken `count` more ticks. */
static inline void spin_ticks(int fd, unsigned cpu, uint64_t count)
{
	uint64_t end = context_stats(fd, cpu).ticks.taken + count;
	uint64_t deadline = clock_now() + 120 * SEC;

	while (context_stats(fd, cpu).ticks.taken < end) {
		CHECK(clock_now() < deadline);
		spin(2 * PERIOD);
	}
}

static inline void pin(unsigned cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
}

/* A fork whose child dies with its parent. */
static inline pid_t child_start(void)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

static inline void child_join(pid_t pid)
{
	int status;

	CHECK(waitpid(pid, &status, 0) == pid && !status);
}

static inline void child_kill(pid_t pid)
{
	CHECK(!kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid);
}

static inline bool try_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool done = write(fd, text, strlen(text)) == (ssize_t)strlen(text);

	close(fd);
	return done;
}

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

struct test_case {
	const char *name;
	void (*run)(void);
};

#define CASE(function)              \
	{                           \
#function, function \
	}

/* Exit status 77 means that the case cannot run here. */
static inline void skip_unless(bool possible, const char *reason)
{
	if (possible)
		return;
	puts(reason);
	exit(77);
}

/* Runs the named case on CPU 0, or lists them all. */
static inline int cases_main(const char *name, const struct test_case *cases, size_t count)
{
	pin(0);
	for (size_t i = 0; i < count; i++) {
		if (!name) {
			puts(cases[i].name);
		} else if (!strcmp(name, cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return name ? 2 : 0;
}
