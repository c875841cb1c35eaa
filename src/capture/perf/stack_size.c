// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/stack_size.h"

#include "base/clock.h"

const struct stack_policy stack_policy_tight = {
	.count = 5,
	.sizes = { STACK_SIZE_LEAST, 16 * KIB, 24 * KIB, 40 * KIB, STACK_SIZE_MOST },
	.margin_percent = 25,
	.first_stretch = SEC,
};

const struct stack_policy stack_policy_cautious = {
	.count = 2,
	.sizes = { 24 * KIB, STACK_SIZE_MOST },
	.margin_percent = 100,
	.first_stretch = 2 * SEC,
	.gives_up = true,
};

void stack_size_init(struct stack_size *size, const struct stack_policy *policy, uint64_t now)
{
	*size = (struct stack_size){ .policy = policy, .stretch = policy->first_stretch };
	stack_size_restart(size, now);
}

void stack_size_restart(struct stack_size *size, uint64_t now)
{
	size->choice = size->policy->count - 1;
	size->stretch_ends = now + size->stretch;
}

static unsigned stack_size_for(const struct stack_policy *policy, size_t need)
{
	unsigned choice = 0;

	while (choice < policy->count - 1 &&
	       policy->sizes[choice] < need + need * policy->margin_percent / 100)
		choice++;
	return choice;
}

bool stack_size_step(struct stack_size *size, size_t need, uint64_t now)
{
	const struct stack_policy *policy = size->policy;
	unsigned before = size->choice;

	size->peaks[0] = MAX(size->peaks[0], need);
	if (need > policy->sizes[before] && before < policy->count - 1) {
		/* How deep a cut stack was is not known. Each cut makes the next shrinking later.
		 */
		size->stretch = MIN(4 * size->stretch, 64 * SEC);
		size->has_given_up = policy->gives_up;
		stack_size_restart(size, now);
	} else if (stack_size_for(policy, need) > before) {
		size->choice = stack_size_for(policy, need);
		size->stretch_ends = now + size->stretch;
	} else if (now >= size->stretch_ends && !size->has_given_up) {
		size_t peak = MAX(size->peaks[0], size->peaks[1]);

		if (size->peaks[0])
			size->choice = MIN(before, stack_size_for(policy, peak));
		size->peaks[1] = size->peaks[0];
		size->peaks[0] = 0;
		size->stretch_ends = now + size->stretch;
	}
	return size->choice != before;
}
