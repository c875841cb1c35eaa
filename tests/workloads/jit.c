// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A runtime in miniature. It generates first(), runs it, and then puts second() at the same
 * address. Both call back into C.
 *
 *   jit map|dump|python|none [MILLISECONDS]
 *
 * With `python` the code is CPython's trampoline, which keeps no frame pointer on x86-64.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#ifdef __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
#define FRAMED "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
#define BARE FRAMED
#else
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
#define FRAMED "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"
/* sub $8,%rsp; call *%rdi; add $8,%rsp; ret */
#define BARE "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3"
#endif

static long duration = 150;
static FILE *file;

APART static void under_first(void)
{
	BURN(duration);
}

APART static void under_second(void)
{
	BURN(duration);
}

static void open_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, (uint32_t)getpid() };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	file = fopen(path, "w+");
	if (!file ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
		exit(1);
	fwrite(header, sizeof(header), 1, file);
}

static void write_dump(const char *name, const void *code, size_t size)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t record[7] = { 0,
			       (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec),
			       0,
			       (uintptr_t)code,
			       (uintptr_t)code,
			       size };

	record[0] = (sizeof(record) + strlen(name) + 1 + size) << 32;
	fwrite(record, sizeof(record), 1, file);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(code, size, 1, file);
}

APART static void generate(const char *mode, char *memory, const char *name, void (*callback)(void))
{
	int is_python = !strcmp(mode, "python");
	size_t size = (is_python ? sizeof(BARE) : sizeof(FRAMED)) - 1;

	memcpy(memory, is_python ? BARE : FRAMED, size);
	__builtin___clear_cache(memory, memory + size);
	if (!strcmp(mode, "dump"))
		write_dump(name, memory, size);
	else if (file)
		fprintf(file, "%lx %zx %s%s\n", (uintptr_t)memory, size, is_python ? "py::" : "",
			name);
	fflush(file);
	((void (*)(void (*)(void)))memory)(callback);
}

APART int main(int argc, char **argv)
{
	char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	if (argc < 2)
		return 2;
	if (argc > 2)
		duration = strtol(argv[2], NULL, 10);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	printf("%d %lx\n", getpid(), (uintptr_t)memory);
	fflush(stdout);
	if (!strcmp(argv[1], "dump"))
		open_dump();
	else if (strcmp(argv[1], "none") != 0)
		file = fopen(path, "w");
	generate(argv[1], memory, "first", under_first);
	generate(argv[1], memory, "second", under_second);
	return 0;
}
