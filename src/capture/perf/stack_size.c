// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/stack_size.h"

#include "base/clock.h"

const uint32_t stack_sizes[STACK_SIZES] = { 8 * KIB, 16 * KIB, 24 * KIB, 40 * KIB, 65528 };

void stack_size_init(struct stack_size *size, uint64_t now)
{
	*size = (struct stack_size){ .choice = STACK_SIZES - 1,
				     .stretch = SEC,
				     .stretch_ends = now + SEC };
}

static unsigned stack_size_for(size_t need)
{
	unsigned choice = 0;

	while (choice < STACK_SIZES - 1 && stack_sizes[choice] < need + need / 4)
		choice++;
	return choice;
}

bool stack_size_step(struct stack_size *size, size_t need, uint64_t now)
{
	unsigned before = size->choice;

	size->peaks[0] = MAX(size->peaks[0], need);
	if (stack_size_for(need) > size->choice) {
		bool was_cut = need > stack_sizes[size->choice];

		/* How deep a cut stack was is not known. Each cut makes the next shrinking later.
		 */
		size->choice = was_cut ? STACK_SIZES - 1 : stack_size_for(need);
		if (was_cut)
			size->stretch = MIN(4 * size->stretch, 64 * SEC);
		size->stretch_ends = now + size->stretch;
	} else if (now >= size->stretch_ends) {
		if (size->peaks[0])
			size->choice =
				MIN(before, stack_size_for(MAX(size->peaks[0], size->peaks[1])));
		size->peaks[1] = size->peaks[0];
		size->peaks[0] = 0;
		size->stretch_ends = now + size->stretch;
	}
	return size->choice != before;
}
