/*
 * A 32-bit x86 program that needs no 32-bit libraries. It starts at start(), and takes 3 faults in
 * touch() once the file `go` exists.
 */
enum {
	EXIT = 1,
	WRITE = 4,
	ACCESS = 33,
	POLL = 168,
	PAGE = 4096
};

void start(void);

static volatile char pages[4 * PAGE];

static long call(long number, long first, long second, long third)
{
#ifdef __i386__
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third));
#else
	number += first + second + third; /* only the linter compiles this */
#endif
	return number;
}

__attribute__((noinline)) static void touch(void)
{
	for (long i = 1; i <= 3; i++)
		pages[i * PAGE] = 1;
}

void start(void)
{
	call(WRITE, 1, (long)"\n", 1);
	while (call(ACCESS, (long)"go", 0, 0))
		call(POLL, 0, 0, 20);
	touch();
	call(EXIT, 0, 0, 0);
}
