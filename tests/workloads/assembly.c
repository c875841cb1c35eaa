// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes three page faults in each function of assembly.S, under a caller named for the case, and
 * in generated code that only a jitdump describes. Build it with frame pointers.
 *
 * With a number as its argument, it takes that many in red_zone() alone.
 */
#include <stdint.h>
#include <time.h>

#include "faults.h"

typedef void toucher(volatile char *page);

toucher shares_rule, hides_pushes, hides_frame, thunk, dispatch, red_zone, frameless, long_kernel;
extern toucher *unclear;
void start_coroutine(void (*function)(void), void *top);

/* With a pattern that is no address, since earlier calls leave theirs there. */
static NOINLINE void wipe_stack(void)
{
	volatile char below[32768];

	for (size_t i = 0; i < sizeof(below); i++)
		below[i] = 1;
}

#define CASE(name, call)                                    \
	static NOINLINE void name(void)                     \
	{                                                   \
		for (int i = 0; i < 3; i++) {               \
			volatile char *page = fresh_page(); \
                                                            \
			wipe_stack();                       \
			(call)(page);                       \
		}                                           \
	}
#define BY_POINTER(function) \
	(toucher *volatile)  \
	{                    \
		function     \
	}

static toucher *generated;

CASE(calls_shares_rule, shares_rule)
CASE(calls_hides_pushes, hides_pushes)
CASE(calls_hides_frame, hides_frame)
CASE(points_at_hides_frame, BY_POINTER(hides_frame))
CASE(calls_thunk, thunk)
CASE(calls_red_zone, red_zone)
CASE(calls_dispatch, dispatch)
CASE(points_at_red_zone, BY_POINTER(red_zone))
CASE(calls_frameless, frameless)
CASE(points_at_frameless, BY_POINTER(frameless))
CASE(points_at_long_kernel, BY_POINTER(long_kernel))
CASE(points_at_unclear, unclear)
CASE(points_at_generated, generated)

/* Leaves a return address of frameless() where the next call's frame will be. */
static NOINLINE void earlier_caller(void)
{
	volatile char present = 0;

	frameless(&present);
}

CASE(after_another_caller, (earlier_caller(), frameless))
/* main() calls this by a pointer, so nothing shows which of the two callers is the true one. */
CASE(among_two_callers, (earlier_caller(), frameless))

static void write_record(FILE *dump, uint32_t kind, const uint64_t *fields, size_t count,
			 const char *bytes, size_t size)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t head[] = { kind | (16 + 8 * count + size) << 32,
			    (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec) };

	fwrite(head, sizeof(head), 1, dump);
	fwrite(fields, 8, count, dump);
	fwrite(bytes, size, 1, dump);
}

/* push %rbp; push %rbx; xor %ebp,%ebp; movb $1,(%rdi); pop %rbx; pop %rbp; ret */
#define CODE "\x55\x53\x31\xed\xc6\x07\x01\x5b\x5d\xc3"
/* A CIE, and an FDE whose start is 16 bytes of code and 32 of this before its field. */
#define EH_FRAME                                                       \
	"\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0" \
	"\x18\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0a\0\0\0\0"             \
	"\x41\x0e\x10\x86\2\x41\x0e\x18\0\0\0"

static void generate(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, (uint32_t)getpid() };
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	if (!dump ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	memcpy(code, CODE, sizeof(CODE));
	fwrite(header, sizeof(header), 1, dump);
	write_record(dump, 4, (uint64_t[]){ sizeof(EH_FRAME) - 1, 0, 0 }, 3, EH_FRAME,
		     sizeof(EH_FRAME) - 1);
	write_record(dump, 0,
		     (uint64_t[]){ 0, (uintptr_t)code, (uintptr_t)code, sizeof(CODE) - 1, 0 }, 5,
		     "described\0" CODE, sizeof("described" CODE));
	fclose(dump);
	generated = (toucher *)code;
}

static NOINLINE void coroutine_main(void)
{
	calls_frameless();
	_exit(0);
}

NOINLINE int main(int argc, char **argv)
{
	static _Alignas(16) char stack[1 << 16];

	if (argc > 1) {
		for (long left = strtol(argv[1], NULL, 10) / 3; left; left--)
			points_at_red_zone();
		return 0;
	}
	generate();
	calls_shares_rule();
	calls_hides_pushes();
	calls_hides_frame();
	points_at_hides_frame();
	calls_thunk();
	calls_red_zone();
	calls_dispatch();
	points_at_red_zone();
	calls_frameless();
	points_at_frameless();
	after_another_caller();
	(void (*volatile)(void)){ among_two_callers }();
	points_at_long_kernel();
	points_at_unclear();
	points_at_generated();
	memset(stack, 1, sizeof(stack));
	start_coroutine(coroutine_main, stack + sizeof(stack));
	return 1;
}
