/*
 * Takes 7 faults in main;middle;leaf, after it has moved its own code to other pages at the same
 * address, as huge-page loaders do.
 *
 *   moved anonymous|memfd [wait]
 *
 * With `wait` it prints a line, starts when the file `go` exists, creates `done`, and stays.
 */
#include <stdint.h>
#include <sys/prctl.h>

#include "faults.h"

extern char text_end[] __asm__("_etext");
extern char text_start[] __asm__("_init");

static NOINLINE void leaf(void)
{
	FAULT(7);
}

static NOINLINE void middle(void)
{
	leaf();
}

static void move_code(bool to_memfd)
{
	uintptr_t page = (uintptr_t)getpagesize();
	char *code = (char *)((uintptr_t)text_start & -page);
	size_t size = ((uintptr_t)(text_end - code) + page - 1) & -page;
	int fd = to_memfd ? memfd_create("code", 0) : -1;

	if (to_memfd && ftruncate(fd, (off_t)size))
		exit(1);

	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  to_memfd ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);

	memcpy(copy, code, size);
	if (mremap(copy, size, size, MREMAP_FIXED | MREMAP_MAYMOVE, code) != code ||
	    mprotect(code, size, PROT_READ | PROT_EXEC))
		exit(1);
}

NOINLINE int main(int argc, char **argv)
{
	move_code(argc > 1 && !strcmp(argv[1], "memfd"));
	if (argc > 2) {
		prctl(PR_SET_PTRACER,
		      PR_SET_PTRACER_ANY); /* lets the profiler read our memory under Yama */
		puts("ready");
		fflush(stdout);
		while (access("go", F_OK))
			usleep(10000);
	}
	middle();
	close(creat("done", 0600));
	return argc > 2 ? pause() : 0;
}
