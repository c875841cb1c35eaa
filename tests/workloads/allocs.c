// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * allocs MODE...: allocates in known ways. A function's name says what --alloc=1 must find in it:
 * NAME_ALLOCATED_LIVE, in bytes, or in pages of 64 KiB where a "p" follows.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "../../preload/abi.h"
#include "faults.h"

#define PAGES(count) ((size_t)(count) << 16)
#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

static void *volatile sink;
static volatile size_t too_much = SIZE_MAX / 2;

/* The compiler must not know where a block came from. */
static NOINLINE void *kept(void *block)
{
	return sink = block;
}

static NOINLINE void malloc_300_100(void)
{
	kept(malloc(100));
	free(kept(malloc(200)));
	free(kept(malloc(0)));
	free(kept(NULL));
}

static NOINLINE void calloc_210_210(void)
{
	kept(calloc(30, 7));
}

static NOINLINE void realloc_400350_300000(void)
{
	void *block = kept(realloc(kept(NULL), 100));

	block = kept(realloc(block, 50));
	block = kept(realloc(block, 100000));
	kept(reallocarray(block, 3, 100000));
	free(kept(realloc(kept(malloc(200)), 0)));
}

static NOINLINE void failures_70_70(void)
{
	void *block = kept(malloc(70));

	CHECK(!kept(malloc(too_much)) && errno == ENOMEM);
	CHECK(!kept(calloc(too_much, 4)));
	CHECK(!kept(realloc(block, too_much)));
	CHECK(posix_memalign(&block, 3, 100) == EINVAL);
	CHECK(mmap(NULL, too_much, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

static NOINLINE void failed_realloc_80_0(void)
{
	void *block = kept(malloc(80));

	CHECK(!kept(realloc(block, too_much)));
	free(block);
}

static NOINLINE void aligned_1984_960(void)
{
	void *block = NULL;

	CHECK(!posix_memalign(&block, 64, 64) && !((uintptr_t)kept(block) % 64));
	CHECK(!((uintptr_t)kept(aligned_alloc(128, 128)) % 128));
	CHECK(!((uintptr_t)kept(memalign(256, 256)) % 256));
	CHECK(!((uintptr_t)kept(valloc(512)) % 4096));
	free(kept(aligned_alloc(64, 1024)));
}

static NOINLINE void inside_libc_6_6(void)
{
	kept(strdup(kept("hello")));
}

static NOINLINE void huge_block_1024p_1024p(void)
{
	kept(malloc(PAGES(1024)));
}

static NOINLINE void errno_is_kept_10_0(void)
{
	volatile int *number = &errno;

	*number = EDOM;
	free(kept(malloc(10)));
	CHECK(*number == EDOM);
}

static void family(void)
{
	malloc_300_100();
	calloc_210_210();
	realloc_400350_300000();
	failures_70_70();
	failed_realloc_80_0();
	aligned_1984_960();
	inside_libc_6_6();
	huge_block_1024p_1024p();
	errno_is_kept_10_0();
	CHECK(!dlerror());
}

static inline __attribute__((always_inline)) char *map(void *at, size_t pages, int protection)
{
	return kept(mmap(at, PAGES(pages), protection,
			 MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0));
}

static NOINLINE void mmap_5p_2p(void)
{
	map(NULL, 2, PROT_WRITE);
	munmap(map(NULL, 3, PROT_WRITE), PAGES(3));
}

static NOINLINE void parts_10p_5p(void)
{
	char *start = map(NULL, 10, PROT_WRITE);

	munmap(start + PAGES(4), PAGES(1));
	munmap(start + PAGES(9), PAGES(1));
	munmap(start + PAGES(3), PAGES(3));
	munmap(start, PAGES(1));
}

static NOINLINE void reserved_6p_3p(void)
{
	char *start = map(NULL, 100, PROT_NONE);

	map(start, 4, PROT_WRITE);
	map(start + PAGES(3), 2, PROT_WRITE);
	map(start, 2, PROT_NONE);
}

static NOINLINE void mremap_52p_20p(void)
{
	char *start = kept(mremap(map(NULL, 2, PROT_WRITE), PAGES(2), PAGES(30), MREMAP_MAYMOVE));

	kept(mremap(start, PAGES(30), PAGES(20), 0));
}

static NOINLINE void file_0_0(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	void *start = kept(mmap(NULL, PAGES(1), PROT_WRITE, MAP_PRIVATE, fd, 0));

	start = kept(mremap(start, PAGES(1), PAGES(8), MREMAP_MAYMOVE));
	CHECK(kept(mremap(start, PAGES(8), PAGES(9), MREMAP_MAYMOVE)) != MAP_FAILED);
}

static void mappings(void)
{
	mmap_5p_2p();
	parts_10p_5p();
	reserved_6p_3p();
	mremap_52p_20p();
	file_0_0();
}

/* Each block is freed by whichever thread comes next, which soon gets its address again. */
static NOINLINE void *shared_192000_0(void *slot)
{
	for (int i = 0; i < 500; i++)
		free(atomic_exchange((void *_Atomic *)slot, realloc(kept(malloc(16)), 32)));
	return NULL;
}

static NOINLINE void *small_stack_77_77(void *unused)
{
	kept(malloc(77));
	return unused;
}

static void threads(void)
{
	void *_Atomic slot = NULL;
	pthread_t ids[8];
	pthread_attr_t small;

	for (int i = 0; i < 8; i++)
		CHECK(!pthread_create(&ids[i], NULL, shared_192000_0, &slot));
	for (int i = 0; i < 8; i++)
		pthread_join(ids[i], NULL);
	free(slot);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
	CHECK(!pthread_create(&ids[0], &small, small_stack_77_77, NULL));
	pthread_join(ids[0], NULL);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void descend(int depth, void (*then)(void))
{
	volatile char room[1000];

	room[0] = 0;
	if (depth)
		descend(depth - 1, then);
	else
		then();
	(void)room[0];
}

static NOINLINE void deep_33_33(void)
{
	kept(malloc(33));
}

static NOINLINE void too_deep_34_34(void)
{
	kept(malloc(34));
}

static NOINLINE void alternate_stack_1p_1p(int signal)
{
	(void)signal;
	map(NULL, 1, PROT_WRITE);
}

/* Nothing is mapped on either side of the signal stack. */
static void stacks(void)
{
	stack_t stack = { .ss_sp = map(NULL, 3, PROT_NONE) + PAGES(1), .ss_size = PAGES(1) };

	descend(200, deep_33_33);
	descend(400, too_deep_34_34);
	mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE);
	sigaltstack(&stack, NULL);
	sigaction(
		SIGUSR1,
		&(struct sigaction){ .sa_handler = alternate_stack_1p_1p, .sa_flags = SA_ONSTACK },
		NULL);
	raise(SIGUSR1);
}

static volatile sig_atomic_t interruptions;

static NOINLINE void handler_50p_0(int signal)
{
	(void)signal;
	if (interruptions < 50) {
		munmap(map(NULL, 1, PROT_WRITE), PAGES(1));
		interruptions++;
	}
}

/* Signals come while the library writes its records. */
static void signals(void)
{
	struct itimerval often = { { 0, 200 }, { 0, 200 } };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler_50p_0 }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (int i = 0; i < 2000; i++)
		free(kept(malloc(8)));
	while (interruptions < 50)
		pause();
	signal(SIGALRM, SIG_IGN);
}

static NOINLINE void *parent_500_500(void)
{
	return kept(malloc(500));
}

static NOINLINE void child_120_120(void)
{
	kept(malloc(60));
}

static NOINLINE void before_exec_900_0(void)
{
	kept(malloc(900));
}

static NOINLINE void after_exec_45_45(void)
{
	kept(malloc(45));
}

static void await_child(void)
{
	int status = -1;

	CHECK(wait(&status) > 0 && !status);
}

static void processes(void)
{
	void *inherited = parent_500_500();

	/* The second is a fork that the C library does not know of. */
	for (int i = 0; i < 2; i++) {
		if (!(i ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork())) {
			free(inherited);
			child_120_120();
			_exit(0);
		}
		await_child();
	}
	if (!fork()) {
		before_exec_900_0();
		for (int fd = 0; fd < 1024; fd++)
			close(fd);
		execl("/proc/self/exe", "allocs", "after-exec", NULL);
		_exit(1);
	}
	await_child();
}

static NOINLINE void at_exit_55_0(void)
{
	free(kept(malloc(55)));
}

static void exits(void)
{
	atexit(at_exit_55_0);
}

/* The library's name is in $PLUGIN. */
static void plugin(void)
{
	void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
	int (*run)(void) = library ? dlsym(library, "run") : NULL;

	CHECK(run && !run());
	dlclose(library);
}

static NOINLINE void touch_pages(void)
{
	FAULT(100);
}

static void nothing(void)
{
}

/* The stack is touched first, so that none of its faults falls to the function. */
static void touch(void)
{
	descend(16, nothing);
	touch_pages();
}

/* Says that it has come this far with the file `ready`, and goes on when there is a file `go`. */
static void handshake(void)
{
	close(open("ready", O_WRONLY | O_CREAT, 0644));
	while (unlink("go"))
		usleep(10000);
}

/* As a wild pointer might: publishes a record of zeros. */
static void scribble(void)
{
	const char *value = getenv(PRELOAD_VARIABLE);
	struct preload_shared *shared = shmat((int)strtol(value ? value : "-1", NULL, 10), NULL, 0);

	CHECK(shared != (void *)-1);
	shared->rings[PRELOAD_RINGS - 1].head += 8;
}

/* More than the rings have room for the frees of. */
static void *many[900000];

static NOINLINE void take(void)
{
	for (size_t i = 0; i < sizeof(many) / sizeof(*many); i++)
		many[i] = malloc(100);
}

/* Several times what the table of live blocks holds with --memory 64M. */
static NOINLINE void hoard(void)
{
	for (size_t i = 0; i < 150000; i++)
		kept(malloc(100));
}

static void give(void)
{
	for (size_t i = 0; i < sizeof(many) / sizeof(*many); i++)
		free(many[i]);
}

static NOINLINE void big_block(void)
{
	free(kept(malloc(PAGES(16))));
}

/* More than all the rings hold: 2,000 MiB in blocks of one, each with 50 KB of stack. */
static void flood(void)
{
	for (int i = 0; i < 2000; i++)
		descend(50, big_block);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "family", family },
		{ "mappings", mappings },
		{ "threads", threads },
		{ "stacks", stacks },
		{ "signals", signals },
		{ "processes", processes },
		{ "after-exec", after_exec_45_45 },
		{ "exits", exits },
		{ "plugin", plugin },
		{ "touch", touch },
		{ "handshake", handshake },
		{ "scribble", scribble },
		{ "take", take },
		{ "give", give },
		{ "hoard", hoard },
		{ "flood", flood },
	};

	for (int i = 1; i < argc; i++) {
		size_t mode = 0;

		while (strcmp(modes[mode].name, argv[i]) != 0)
			CHECK(++mode < sizeof(modes) / sizeof(*modes));
		modes[mode].run();
	}
	return 0;
}
