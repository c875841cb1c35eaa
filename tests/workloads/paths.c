// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Page faults on known paths (see faults.h):
 *
 *   60  main > large > leaf
 *   30  main > medium > folded_in (inlined) > leaf
 *   10  main > nest (200 frames, about 30 KiB) > leaf
 *    5  main > read_zeros > read, in the kernel
 */
#include "faults.h"

enum {
	NESTING = 200
};

static NOINLINE void leaf(long count)
{
	FAULT(count);
}

static inline __attribute__((always_inline)) void folded_in(void)
{
	leaf(30);
}

static NOINLINE void nest(int levels) /* NOLINT(misc-no-recursion) */
{
	volatile long room[16];

	room[levels % 16] = levels;
	if (levels > 1)
		nest(levels - 1);
	else
		leaf(10);
	room[0] = room[levels % 16];
}

static NOINLINE void large(void)
{
	leaf(60);
}

static NOINLINE void medium(void)
{
	folded_in();
}

static NOINLINE void read_zeros(int fd)
{
	for (int i = 0; i < 5; i++)
		if (read(fd, (char *)fresh_page(), 1) != 1)
			abort();
}

/* So that no other function takes a fault for the stack. */
static NOINLINE void grow_stack(void)
{
	volatile char room[64 << 10];

	for (size_t left = sizeof(room); left; left -= 1024) {
		fault_wait_for_room();
		room[left - 1] = 0;
	}
}

int main(void)
{
	grow_stack();
	large();
	medium();
	nest(NESTING);
	read_zeros(open("/dev/zero", O_RDONLY | O_CLOEXEC));
	return 0;
}
