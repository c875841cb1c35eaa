// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * allocator pairs|mixed MILLIONS: does nothing but allocate and free.
 *
 * `pairs` frees each 64-byte block at once, which is glibc's fastest path. `mixed` keeps 4,096
 * blocks of 16 to 256 bytes, replaces them at random, and writes one byte to each.
 *
 * It alternates between malloc() and __libc_malloc(), which no preloaded library replaces, so that
 * both meet the same noise. It prints the CPU nanoseconds that a block took in each.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	SLICE = 50000
};

void *__libc_malloc(size_t size);
void __libc_free(void *block);

#define DEFINE(name, allocate, release)                                              \
	static __attribute__((noinline, aligned(64))) void name##_pairs(void)        \
	{                                                                            \
		for (int i = 0; i < SLICE; i++) {                                    \
			void *volatile block = allocate(64);                         \
                                                                                     \
			release(block);                                              \
		}                                                                    \
	}                                                                            \
	static __attribute__((noinline, aligned(64))) void name##_mixed(void)        \
	{                                                                            \
		static char *volatile blocks[1 << 12];                               \
		static uint64_t random;                                              \
                                                                                     \
		for (int i = 0; i < SLICE; i++) {                                    \
			random = random * 6364136223846793005 + 1442695040888963407; \
                                                                                     \
			char *block = allocate(16 + (random >> 32 & 0xffff) % 241);  \
                                                                                     \
			if (block)                                                   \
				*block = 1;                                          \
			release(blocks[random >> 52]);                               \
			blocks[random >> 52] = block;                                \
		}                                                                    \
	}

DEFINE(seen, malloc, free)
DEFINE(unseen, __libc_malloc, __libc_free)

static double time_of(void (*slice)(void))
{
	struct timespec start, end;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	slice();
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

int main(int argc, char **argv)
{
	long slices = argc == 3 ? (long)(strtod(argv[2], NULL) * 1e6 / SLICE) : 0;
	double seen = 0, unseen = 0;

	if (slices <= 0)
		return 2;
	for (long i = 0; i < slices; i++) {
		seen += time_of(strcmp(argv[1], "pairs") ? seen_mixed : seen_pairs);
		unseen += time_of(strcmp(argv[1], "pairs") ? unseen_mixed : unseen_pairs);
	}
	printf("took %.3f %.3f\n", seen / SLICE / (double)slices, unseen / SLICE / (double)slices);
	return 0;
}
