// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * leaks [DIVISOR]: leaks 200 MiB in one function, holds 100 MiB for a while in another, and churns
 * 4 GiB of 64-byte blocks in a third; each divided by DIVISOR. It writes to none of them.
 */
#include <stdlib.h>

#include "faults.h"

#define MIB ((size_t)1 << 20)

static void *volatile sink;

static NOINLINE void leak(size_t bytes)
{
	for (size_t i = 0; i < bytes / 4096; i++)
		sink = malloc(4096);
}

static NOINLINE void hold(void **blocks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		blocks[i] = malloc(8192);
}

static NOINLINE void churn(size_t bytes)
{
	for (size_t i = 0; i < bytes / 64; i++) {
		void *block = malloc(64);

		sink = block;
		free(block);
	}
}

int main(int argc, char **argv)
{
	static void *held[100 * MIB / 8192];
	size_t divisor = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	size_t count = sizeof(held) / sizeof(*held) / divisor;

	leak(200 * MIB / divisor);
	hold(held, count);
	churn(4096 * MIB / divisor);
	for (size_t i = 0; i < count; i++)
		free(held[i]);
	return 0;
}
