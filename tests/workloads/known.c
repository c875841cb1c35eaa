// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * known MODE PERIOD_NS COUNT: work whose profile is known, for about COUNT sampling periods. It is
 * measured in work done, where it can be, so that an emulated CPU that stalls changes no share.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static

static uint64_t period, count;
static uint64_t steps; /* of burn(), in one period */

static uint64_t time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

FRAME void burn(uint64_t n)
{
	while (n--)
		__asm__ volatile("");
}

static void calibrate(void)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < 10; i++) {
		uint64_t start = time_on(CLOCK_MONOTONIC);

		burn(50000);

		uint64_t took = time_on(CLOCK_MONOTONIC) - start;

		best = took < best ? took : best;
	}
	steps = 50000 * period / best;
}

/* shares: 60, 30 and 10 per cent, and beside them some time in the kernel. */

FRAME void sixty(void)
{
	burn(steps * 6 * 7 / 10);
}

FRAME void thirty(void)
{
	burn(steps * 3 * 7 / 10);
}

FRAME void ten(void)
{
	burn(steps * 1 * 7 / 10);
}

FRAME void read_zeros(int fd)
{
	static char zeros[64 << 10];
	uint64_t end = time_on(CLOCK_MONOTONIC) + period / 2;

	while (read(fd, zeros, sizeof(zeros)) > 0 && time_on(CLOCK_MONOTONIC) < end)
		;
}

FRAME void run_shares(void)
{
	int fd = open("/dev/zero", O_RDONLY);

	for (uint64_t i = 0; i < count / 7; i++) {
		sixty();
		thirty();
		ten();
		read_zeros(fd);
	}
}

/* stacks: COUNT periods on each kind of stack. */

FRAME void deep_leaf(void)
{
	burn(steps * count);
}

/* 100 levels take 200 KiB. */
FRAME void descend(int levels) /* NOLINT(misc-no-recursion) */
{
	char frame[2048];

	memset(frame, 1, sizeof(frame));
	__asm__ volatile("" : : "r"(frame) : "memory");
	if (levels > 1)
		descend(levels - 1);
	else
		deep_leaf();
}

FRAME void sparse_leaf(void)
{
	burn(steps * count);
}

FRAME void sparse_frame(void)
{
	char frame[1 << 20];

	__asm__ volatile("" : : "r"(frame) : "memory");
	sparse_leaf();
}

FRAME void *on_thread(void *unused)
{
	sparse_frame();
	descend(100);
	return unused;
}

FRAME void coroutine_leaf(void)
{
	burn(steps * count);
}

FRAME void coroutine(void)
{
	coroutine_leaf();
}

FRAME void handler_leaf(void)
{
	burn(steps * count);
}

FRAME void handler(int number)
{
	(void)number;
	handler_leaf();
}

FRAME void run_stacks(void)
{
	stack_t other = { .ss_sp = malloc(64 << 10), .ss_size = 64 << 10 };
	ucontext_t here, there;
	pthread_t thread;

	sparse_frame();
	descend(100);
	pthread_create(&thread, NULL, on_thread, NULL);
	pthread_join(thread, NULL);

	getcontext(&there);
	there.uc_stack = other;
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);

	sigaltstack(&other, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	free(other.ss_sp);
}

/* locked: the first 30% of each period on the clock is early's, and the rest is late's. */

static int is_early(void)
{
	return time_on(CLOCK_MONOTONIC) % period < period * 3 / 10;
}

FRAME void early(void)
{
	while (is_early())
		;
}

FRAME void late(void)
{
	while (!is_early())
		;
}

FRAME void run_locked(void)
{
	for (uint64_t i = 0; i < count; i++) {
		early();
		late();
	}
}

/* bursts: a thread takes the CPU from a steady one for part of each period. Prints its share of the
 * work. */

static volatile int bursts_ended;

FRAME void *bursty(void *unused)
{
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	for (uint64_t i = 0; i < count; i++) {
		uint64_t next = (time_on(CLOCK_MONOTONIC) / period + 1) * period;
		struct timespec until = { next / 1000000000, next % 1000000000 };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		burn(steps / 5);
	}
	bursts_ended = 1;
	return unused;
}

FRAME uint64_t steady(void)
{
	uint64_t done = 0;

	for (; !bursts_ended; done += 1000)
		burn(1000);
	return done;
}

FRAME void run_bursts(void)
{
	uint64_t in_bursts = count * (steps / 5), in_steady;
	pthread_t thread;

	pthread_create(&thread, NULL, bursty, NULL);
	in_steady = steady();
	pthread_join(thread, NULL);
	printf("%.1f\n", 100.0 * in_bursts / (in_bursts + in_steady));
}

/* faults: stops itself, makes exactly COUNT page faults, and stops again. */

FRAME void run_faults(void)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, count * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, count * page, MADV_NOHUGEPAGE);
	raise(SIGSTOP);
	for (uint64_t i = 0; i < count; i++) {
		((volatile char *)pages)[i * page] = 1;
		burn(steps);
	}
	raise(SIGSTOP);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "shares", run_shares }, { "stacks", run_stacks }, { "locked", run_locked },
		{ "bursts", run_bursts }, { "faults", run_faults },
	};

	for (size_t i = 0; argc == 4 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		period = strtoull(argv[2], NULL, 10);
		count = strtoull(argv[3], NULL, 10);
		calibrate();
		modes[i].run();
		return 0;
	}
	fputs("usage: known shares|stacks|locked|bursts|faults PERIOD_NS COUNT\n", stderr);
	return 2;
}
