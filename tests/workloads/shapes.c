// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stacks of awkward shapes, which all end in leaf().
 *
 *   shapes MILLISECONDS SHAPE...   spins there
 *   shapes fault SHAPE...          takes three page faults in sampled(), which it calls
 *   shapes stop SHAPE              stops there
 *   shapes step SHAPE...           passes through, between two SIGSTOPs
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"
#include "sampled.h"

static long duration;
static bool stops, faults;
static volatile int one = 1;

NOINLINE static void leaf(void)
{
	if (stops)
		kill(getpid(), SIGSTOP);
	if (faults)
		TAKE_SAMPLES();
	BURN(duration);
}

NOINLINE static void fill(volatile char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 1024)
		bytes[i] = 1;
}

NOINLINE static void plain(void)
{
	leaf();
}

NOINLINE static void realigned(void)
{
	_Alignas(256) char aligned[256];

	fill(aligned, sizeof(aligned));
	leaf();
}

NOINLINE static void with_alloca(void)
{
	fill(alloca(one * 3000), 3000);
	leaf();
}

/* With arguments on the stack too, gcc keeps the CFA in memory, behind an expression. */
NOINLINE static long both(long a, long b, long c, long d, long e, long f, long g, long h)
{
	_Alignas(64) char aligned[64];

	fill(aligned, sizeof(aligned));
	fill(alloca(one * 100), 100);
	leaf();
	return a + b + c + d + e + f + g + h;
}

NOINLINE static void realigned_alloca(void)
{
	both(1, 2, 3, 4, 5, 6, 7, 8);
}

NOINLINE static void large(void)
{
	char bytes[40000];

	fill(bytes, sizeof(bytes));
	leaf();
}

static bool is_present(const char *address)
{
	unsigned char state = 0;

	mincore((void *)(address - (uintptr_t)address % (uintptr_t)getpagesize()), 1, &state);
	return state & 1;
}

/* Most of its frame is never touched. One sample shows that to the profiler, which maps it. */
NOINLINE static void sparse(void)
{
	char bytes[50000];

	fill(bytes, 1);
	if (faults) {
		FAULT(1);
		for (size_t i = 0; i < sizeof(bytes); i += 1024)
			while (!is_present(bytes + i))
				usleep(10000);
	}
	leaf();
}

NOINLINE static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		leaf();
}

NOINLINE static void deep(void)
{
	descend(999);
}

__attribute__((cold)) NOINLINE static void rare(void)
{
	leaf();
}

NOINLINE static void with_cold_part(void)
{
	if (one) {
		rare();
		one = 1;
		rare();
	}
	one = 1;
}

NOINLINE static int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

NOINLINE static void through_libc(void)
{
	int pair[] = { 2, 1 };

	qsort(pair, 2, sizeof(*pair), compare);
}

/* On arm64 it makes no frame, so only the link register tells its caller. */
NOINLINE static void store(volatile char *page)
{
	*page = 1;
}

NOINLINE static void to_frameless(void)
{
	for (long left = fault_count(); left; left--)
		store(fresh_page());
}

/* The vDSO writes the time to a new page. An earlier call has mapped its own pages. */
NOINLINE static void in_vdso(void)
{
	for (int i = 0; i < 3; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)fresh_page());
}

NOINLINE static void through_vdso(void)
{
	clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){ 0 });
	touch_stack();
	in_vdso();
}

/* Code in anonymous memory that keeps a frame pointer, and calls its argument. */
NOINLINE static void generated(void)
{
#ifdef __aarch64__
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#else
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	char *memory = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	((void (*)(void (*)(void)))memory)(leaf);
}

NOINLINE static void handler(int number)
{
	(void)number;
	leaf();
}

NOINLINE static void signalled(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

NOINLINE static void on_other_stack(void)
{
	static char room[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

NOINLINE static void vforked(void)
{
	pid_t child = vfork(); /* NOLINT */

	if (!child) {
		leaf(); /* NOLINT */
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

NOINLINE static void *thread_main(void *unused)
{
	leaf();
	return unused;
}

NOINLINE static void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
}

#ifdef __GLIBC__
NOINLINE static void coroutine_main(void)
{
	leaf();
}

NOINLINE static void coroutine(void)
{
	static char room[1 << 16];
	ucontext_t back, context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = room, .ss_size = sizeof(room) };
	context.uc_link = &back;
	makecontext(&context, coroutine_main, 0);
	swapcontext(&back, &context);
}
#endif

__attribute__((noreturn)) NOINLINE static void finish(void)
{
	leaf();
	_exit(0);
}

/* Its return address is the first byte of whatever follows it. */
NOINLINE static void never_returns(void)
{
	finish();
}

#define SHAPE(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	SHAPE(plain),	      SHAPE(realigned), SHAPE(with_alloca),    SHAPE(realigned_alloca),
	SHAPE(large),	      SHAPE(deep),	SHAPE(with_cold_part), SHAPE(through_libc),
	SHAPE(signalled),     SHAPE(vforked),	SHAPE(on_other_stack), SHAPE(threaded),
	SHAPE(never_returns), SHAPE(sparse),	SHAPE(through_vdso),   SHAPE(generated),
	SHAPE(to_frameless),
#ifdef __GLIBC__
	SHAPE(coroutine),
#endif
};

NOINLINE int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	duration = strtol(argv[1], NULL, 10);
	stops = !strcmp(argv[1], "stop");
	faults = !strcmp(argv[1], "fault");
	if (!strcmp(argv[1], "step"))
		kill(getpid(), SIGSTOP);
	for (int i = 2; i < argc; i++)
		for (size_t j = 0; j < sizeof(shapes) / sizeof(*shapes); j++)
			if (!strcmp(argv[i], shapes[j].name))
				shapes[j].run();
	if (!strcmp(argv[1], "step"))
		kill(getpid(), SIGSTOP);
	return 0;
}
