// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes a known number of calls of awkward shapes: calls STEP...
 *
 * A step that has a shape's name calls it. `wait` prints "waiting" and reads a line. `load=FILE`
 * loads this file built as a library with -DPLUGIN, and `plugin` calls that. `fork` does the
 * remaining steps in a child and then in the parent, `child` only in a child, and `threads` in 4
 * threads. `exec` starts the program again with them, and `exec=FILE` starts that one. `untraced`
 * fails under ptrace, and `often` and `hot` make many calls. `paging` and `slowly` never end.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

static volatile int sink;

#ifdef PLUGIN
KEEP void in_plugin(void)
{
	sink++;
}
#else
static const struct timespec millisecond = { 0, 1000000 };
static void (*plugin)(void);
static jmp_buf escape;
static ucontext_t contexts[3];

static KEEP void plain(void)
{
	sink++;
}

static KEEP void empty(void)
{
	__asm__ volatile("");
}

static KEEP void recursive(int depth)
{
	if (depth > 1)
		recursive(depth - 1);
	sink++;
}

/* These three last at least a millisecond, which they spend after a jump. */
static KEEP void tail_callee(void)
{
	nanosleep(&millisecond, NULL);
	sink++;
}

static KEEP void tail_caller(void)
{
	sink++;
	tail_callee();
}

static KEEP void tail_to_library(void)
{
	nanosleep(&millisecond, NULL);
}

static KEEP void by_pointer(void)
{
	nanosleep(&millisecond, NULL);
}

static KEEP void tail_by_pointer(void)
{
	tail_callee();
}

static KEEP void jumper(int jumps)
{
	if (jumps)
		longjmp(escape, 1);
	sink++;
}

static __attribute__((cold, noinline)) void rare(void)
{
	sink--;
}

static KEEP int with_cold_part(int number)
{
	if (number % 2) {
		rare();
		rare();
		return sink;
	}
	return 2 * number;
}

/* gcc replaces it with cloned.constprop.0. */
static __attribute__((noinline)) void cloned(int unused, int step)
{
	sink += step * unused;
}

static inline __attribute__((always_inline)) void only_inlined(void)
{
	sink += 3;
}

static KEEP void in_coroutine(int self)
{
	swapcontext(&contexts[self], &contexts[3 - self]);
	sink++;
}

static void coroutine(int self)
{
	for (int i = 0; i < 5; i++)
		in_coroutine(self);
	if (self == 1)
		setcontext(&contexts[2]);
}

static void run_coroutines(void)
{
	static char stacks[2][1 << 16];

	for (int i = 1; i <= 2; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i - 1], .ss_size = 1 << 16 };
		contexts[i].uc_link = &contexts[0];
		makecontext(&contexts[i], (void (*)(void))coroutine, 1, i);
	}
	swapcontext(&contexts[0], &contexts[1]);
}

static KEEP void stuck(void)
{
	if (!usleep(600000))
		_exit(0);
}

static KEEP void touch_page(volatile char *page)
{
	*page = 1;
}

static void fault_for_ever(void)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (; !madvise(page, 1, MADV_DONTNEED); usleep(20000))
		touch_page(page);
}

/* One loops back to its first instruction, and the other has five returns. */
void looping(long times);
void many_returns(long which);

#define FUNCTION(name, code)                                                      \
	".pushsection .text\n.balign 16\n.type " name ", %function\n" name        \
	":\n.cfi_startproc\n" code "ret\n.cfi_endproc\n.size " name ", . - " name \
	"\n.popsection\n"
#ifdef __aarch64__
__asm__(FUNCTION("looping", "subs x0, x0, 1\nb.ne looping\n"));
__asm__(FUNCTION("many_returns", ".rept 4\nsubs x0, x0, 1\nb.pl 1f\nret\n1:\n.endr\n"));
#else
__asm__(FUNCTION("looping", "dec %rdi\njnz looping\n"));
__asm__(FUNCTION("many_returns", ".rept 4\ndec %rdi\njns 1f\nret\n1:\n.endr\n"));
#endif

static KEEP void make_call(const char *shape, int number)
{
	void (*volatile pointer)(void) = strcmp(shape, "by_pointer") ? tail_by_pointer : by_pointer;

	if (!strcmp(shape, "plain"))
		plain();
	else if (!strcmp(shape, "empty"))
		empty();
	else if (!strcmp(shape, "recursive"))
		recursive(4);
	else if (!strcmp(shape, "tail_caller"))
		tail_caller();
	else if (!strcmp(shape, "tail_to_library"))
		tail_to_library();
	else if (strstr(shape, "by_pointer"))
		pointer();
	else if (!strcmp(shape, "jumper") && !setjmp(escape))
		jumper(number % 2);
	else if (!strcmp(shape, "with_cold_part"))
		sink = with_cold_part(number);
	else if (!strcmp(shape, "cloned"))
		cloned(7, number);
	else if (!strcmp(shape, "looping"))
		looping(3);
	else if (!strcmp(shape, "many_returns"))
		many_returns(number % 5);
	else if (!strcmp(shape, "plugin"))
		plugin();
	only_inlined();
}

static void *run(void *steps);

static void run_in_threads(char **steps)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		if (pthread_create(&threads[i], NULL, run, steps))
			exit(1);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void run_in_child(char **steps)
{
	int status = 1;
	pid_t child = fork();

	if (!child) {
		run(steps);
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		exit(1);
}

static int is_traced(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	int tracer = 0;

	while (fgets(line, sizeof(line), status))
		sscanf(line, "TracerPid: %d", &tracer);
	fclose(status);
	return tracer;
}

static void *run(void *steps)
{
	for (char **step = steps; *step; step++) {
		if (!strcmp(*step, "wait")) {
			char byte = 0;

			dprintf(STDOUT_FILENO, "waiting\n");
			while (byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1)
				continue;
		} else if (!strncmp(*step, "load=", 5)) {
			plugin = (void (*)(void))dlsym(dlopen(*step + 5, RTLD_NOW), "in_plugin");
		} else if (!strcmp(*step, "fork")) {
			run_in_child(step + 1);
		} else if (!strcmp(*step, "child")) {
			run_in_child(step + 1);
			break;
		} else if (!strcmp(*step, "threads")) {
			run_in_threads(step + 1);
			break;
		} else if (!strcmp(*step, "exec")) {
			execv("/proc/self/exe", step);
		} else if (!strncmp(*step, "exec=", 5)) {
			execv(*step + 5, step);
		} else if (!strcmp(*step, "coroutines")) {
			run_coroutines();
		} else if (!strcmp(*step, "untraced")) {
			if (is_traced())
				exit(1);
		} else if (!strcmp(*step, "paging")) {
			fault_for_ever();
		} else if (!strcmp(*step, "slowly")) {
			while (!usleep(50000))
				make_call("by_pointer", 0);
		} else if (!strcmp(*step, "stuck")) {
			stuck();
		} else if (!strcmp(*step, "often")) {
			for (int i = 0; i < 2000; i++)
				plain();
		} else if (!strcmp(*step, "hot")) {
			/* Until its input ends. */
			fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
			for (char byte; read(STDIN_FILENO, &byte, 1);)
				for (int i = 0; i < 10000; i++)
					empty();
		} else {
			for (int i = 0; i < 10; i++)
				make_call(*step, i);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	run(argv + !!argc);
	return 0;
}
#endif
