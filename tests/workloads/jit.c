// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A runtime in miniature. It generates first(), runs it, and then puts second() at the same
 * address. They call back into C, which takes 3 and 5 faults. Then it creates the file `done`.
 *
 *   jit MODE [stay]
 *
 *   map, dump   names the code in a perf map, or in a jitdump
 *   python      as map, with CPython's trampoline, which keeps no frame pointer on x86-64
 *   replace     as map, but the second name is in a new file at the same path
 *   unended     as map, but each line's newline, and the end of the first name, come with the next
 *   none        writes no names, and starts when the file `go` exists
 */
#include <stdint.h>
#include <sys/inotify.h>
#include <time.h>

#include "faults.h"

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

static FILE *file;

static NOINLINE void under_first(void)
{
	FAULT(3);
}

static NOINLINE void under_second(void)
{
	FAULT(5);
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

static NOINLINE void generate(const char *mode, char *memory, const char *name,
			      void (*callback)(void))
{
	int is_python = !strcmp(mode, "python");
	size_t size = (is_python ? sizeof(BARE) : sizeof(FRAMED)) - 1;

	memcpy(memory, is_python ? BARE : FRAMED, size);
	__builtin___clear_cache(memory, memory + size);
	if (!strcmp(mode, "dump"))
		write_dump(name, memory, size);
	else if (!strcmp(mode, "unended"))
		fprintf(file, callback == under_first ? "%lx %zx fir" : "st\n%lx %zx second",
			(uintptr_t)memory, size);
	else if (file)
		fprintf(file, "%lx %zx %s%s\n", (uintptr_t)memory, size, is_python ? "py::" : "",
			name);
	fflush(file);
	((void (*)(void (*)(void)))memory)(callback);
}

/* A map's lines are dated by when the profiler finds them, and by a clock that may lag 10 ms. */
static void wait_until_read(int watcher)
{
	struct inotify_event event;

	if (read(watcher, &event, sizeof(event)) < 0)
		exit(1);
	usleep(30000);
}

NOINLINE int main(int argc, char **argv)
{
	char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *mode = argc > 1 ? argv[1] : "map";
	int watcher = -1;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	printf("%d %lx\n", getpid(), (uintptr_t)memory);
	fflush(stdout);
	if (!strcmp(mode, "dump")) {
		open_dump();
	} else if (!strcmp(mode, "none")) {
		while (access("go", F_OK))
			usleep(10000);
	} else {
		file = fopen(path, "w");
		watcher = inotify_init();
		inotify_add_watch(watcher, path, IN_ACCESS);
	}
	generate(mode, memory, "first", under_first);
	if (watcher >= 0)
		wait_until_read(watcher);
	if (!strcmp(mode, "replace") && !unlink(path))
		file = fopen(path, "w");
	generate(mode, memory, "second", under_second);
	close(creat("done", 0600));
	return argc > 2 ? pause() : 0;
}
