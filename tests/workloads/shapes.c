// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stacks of awkward shapes, which all end in leaf().
 *
 *   shapes MILLISECONDS SHAPE...   spins there
 *   shapes stop SHAPE              stops there
 *   shapes step SHAPE...           passes through, between two SIGSTOPs
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

static long duration;
static int stops;
static volatile int one = 1;

APART static void leaf(void)
{
	if (stops)
		kill(getpid(), SIGSTOP);
	BURN(duration);
}

APART static void fill(volatile char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 1024)
		bytes[i] = 1;
}

APART static void plain(void)
{
	leaf();
}

APART static void realigned(void)
{
	_Alignas(256) char aligned[256];

	fill(aligned, sizeof(aligned));
	leaf();
}

APART static void with_alloca(void)
{
	fill(alloca(one * 3000), 3000);
	leaf();
}

/* With arguments on the stack too, gcc keeps the CFA in memory, behind an expression. */
APART static long both(long a, long b, long c, long d, long e, long f, long g, long h)
{
	_Alignas(64) char aligned[64];

	fill(aligned, sizeof(aligned));
	fill(alloca(one * 100), 100);
	leaf();
	return a + b + c + d + e + f + g + h;
}

APART static void realigned_alloca(void)
{
	both(1, 2, 3, 4, 5, 6, 7, 8);
}

APART static void large(void)
{
	char bytes[40000];

	fill(bytes, sizeof(bytes));
	leaf();
}

/* Most of its frame is never touched. */
APART static void sparse(void)
{
	char bytes[50000];

	fill(bytes, 1);
	leaf();
}

APART static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		leaf();
}

APART static void deep(void)
{
	descend(999);
}

__attribute__((cold)) APART static void rare(void)
{
	leaf();
}

APART static void with_cold_part(void)
{
	if (one) {
		rare();
		one = 1;
		rare();
	}
	one = 1;
}

APART static int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

APART static void through_libc(void)
{
	int pair[] = { 2, 1 };

	qsort(pair, 2, sizeof(*pair), compare);
}

APART static void handler(int number)
{
	(void)number;
	leaf();
}

APART static void signalled(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
}

APART static void on_other_stack(void)
{
	static char room[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

APART static void vforked(void)
{
	pid_t child = vfork(); /* NOLINT */

	if (!child) {
		leaf(); /* NOLINT */
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

APART static void *thread_main(void *unused)
{
	leaf();
	return unused;
}

APART static void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
}

#ifdef __GLIBC__
APART static void coroutine_main(void)
{
	leaf();
}

APART static void coroutine(void)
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

__attribute__((noreturn)) APART static void finish(void)
{
	leaf();
	_exit(0);
}

/* Its return address is the first byte of whatever follows it. */
APART static void never_returns(void)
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
	SHAPE(never_returns), SHAPE(sparse),
#ifdef __GLIBC__
	SHAPE(coroutine),
#endif
};

APART int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	duration = strtol(argv[1], NULL, 10);
	stops = !strcmp(argv[1], "stop");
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
