// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * known MODE PERIOD_NS COUNT: work whose profile is known, for about COUNT sampling periods. It is
 * for guests on the instruction clock, where an instruction takes a nanosecond.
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

/*
 * Uses up that much time, in loops of 64 instructions. An emulator counts a nop but spends no time
 * on it, so a second of this costs the host very little.
 */
#define SPIN(ns)                                             \
	for (uint64_t left_ = (ns) / 64; left_ > 0; left_--) \
	__asm__ volatile(".rept 62; nop; .endr")

static uint64_t period, count;

static uint64_t time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

FRAME void burn(uint64_t ns)
{
	SPIN(ns);
}

/* steady: one function all the time. */

FRAME void run_steady(void)
{
	burn(period * count);
}

/* shares: 60, 30 and 10 per cent, one after the other, and then 20 periods in the kernel. */

FRAME void sixty(void)
{
	burn(period * count * 6 / 10);
}

FRAME void thirty(void)
{
	burn(period * count * 3 / 10);
}

FRAME void ten(void)
{
	burn(period * count / 10);
}

FRAME void read_random(void)
{
	static char bytes[64 << 10];
	uint64_t end = time_on(CLOCK_THREAD_CPUTIME_ID) + 20 * period;
	int fd = open("/dev/urandom", O_RDONLY);

	while (read(fd, bytes, sizeof(bytes)) > 0 && time_on(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

FRAME void run_shares(void)
{
	sixty();
	thirty();
	ten();
	read_random();
}

/* stacks: COUNT periods on each kind of stack. */

FRAME void deep_leaf(void)
{
	burn(period * count);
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
	burn(period * count);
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
	burn(period * count);
}

FRAME void coroutine(void)
{
	coroutine_leaf();
}

FRAME void handler_leaf(void)
{
	burn(period * count);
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

/* locked: each period on the clock is 30% early's, 30% middle's and 40% late's. */

static uint64_t phase(void)
{
	return time_on(CLOCK_MONOTONIC) % period * 10 / period;
}

FRAME void early(void)
{
	while (phase() < 3)
		SPIN(period / 200);
}

FRAME void middle(void)
{
	while (phase() / 3 == 1)
		SPIN(period / 200);
}

FRAME void late(void)
{
	while (phase() >= 6)
		SPIN(period / 200);
}

FRAME void run_locked(void)
{
	for (uint64_t i = 0; i < count; i++) {
		early();
		middle();
		late();
	}
}

/*
 * bursts: a thread takes the CPU from a steady one for the first fifth of each period. Prints its
 * share of the work.
 */

static volatile int bursts_ended;

FRAME void *bursty(void *unused)
{
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	for (uint64_t i = 0; i < count; i++) {
		uint64_t next = (time_on(CLOCK_MONOTONIC) / period + 1) * period;
		struct timespec until = { next / 1000000000, next % 1000000000 };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		SPIN(period / 5);
	}
	bursts_ended = 1;
	return unused;
}

FRAME uint64_t steady(void)
{
	uint64_t done = 0;

	for (; !bursts_ended; done += 6400)
		SPIN(6400);
	return done;
}

FRAME void run_bursts(void)
{
	uint64_t in_bursts = count * (period / 5), in_steady;
	pthread_t thread;

	pthread_create(&thread, NULL, bursty, NULL);
	in_steady = steady();
	pthread_join(thread, NULL);
	printf("%.1f\n", 100.0 * in_bursts / (in_bursts + in_steady));
}

/*
 * faults: stops itself, makes exactly COUNT page faults in touch(), and stops again. Three quarters
 * are for often() and a quarter for seldom(). They are a period apart, or the module would
 * throttle.
 */

FRAME void touch(uint64_t faults)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, faults * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, faults * page, MADV_NOHUGEPAGE);
	for (uint64_t i = 0; i < faults; i++) {
		((volatile char *)pages)[i * page] = 1;
		burn(period);
	}
}

FRAME void often(uint64_t faults)
{
	touch(faults * 3 / 4);
}

FRAME void seldom(uint64_t faults)
{
	touch(faults / 4);
}

FRAME void run_faults(void)
{
	/* The first round takes the faults of running this code for the first time. */
	for (int round = 0; round < 2; round++) {
		often(round ? count : 4);
		seldom(round ? count : 4);
		raise(SIGSTOP);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "shares", run_shares }, { "stacks", run_stacks }, { "locked", run_locked },
		{ "bursts", run_bursts }, { "faults", run_faults }, { "steady", run_steady },

	};

	for (size_t i = 0; argc == 4 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		period = strtoull(argv[2], NULL, 10);
		count = strtoull(argv[3], NULL, 10);
		modes[i].run();
		return 0;
	}
	fputs("usage: known MODE PERIOD_NS COUNT\n", stderr);
	return 2;
}
