// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's copies of linked lists. */
#include "device.h"

struct node {
	uint64_t value;
	uintptr_t next;
	const uint64_t *side;
};

static const struct sampletop_config config = { .user_stack = SAMPLETOP_STACK_BYTES };

static struct sampletop_lists lists_from(struct node *const *head)
{
	return (struct sampletop_lists){ .tid = getpid(),
					 .lists[0] = { .address = (uintptr_t)head,
						       .nr_hops = 1,
						       .size = 8,
						       .next = offsetof(struct node, next),
						       .side = offsetof(struct node, side),
						       .side_size = 8 } };
}

/* The sum of the values that a sample of this thread ends with. */
static uint64_t sum_of_copy(struct node *head)
{
	struct context context = context_open(config, 4 * MIB);
	struct sampletop_lists lists = lists_from(&head);
	const struct sampletop_sample *sample;
	uint64_t sum = 0;

	CHECK(!COMMAND(context.fd, SET_LISTS, &lists) && !COMMAND(context.fd, START, 0));
	spin_ticks(context.fd, 0, 10);
	CHECK(!COMMAND(context.fd, STOP, 0));
	do
		sample = context_next_of(&context, SAMPLETOP_RECORD_SAMPLE);
	while (sample && (sample->tid != lists.tid || !sample->nr_regs));
	CHECK(sample);
	for (const char *at = (const void *)(sample_regs(sample) + sample->nr_regs);
	     at < (const char *)sample + sample->header.size;) {
		const struct sampletop_run *run = (const void *)at;

		if (run->offset == SAMPLETOP_RUN_NODE)
			sum += ((const uint64_t *)(run + 1))[1];
		at += sizeof(*run) + run->size;
	}
	context_close(&context);
	return sum;
}

static void a_list_ends_at_null_at_a_bad_pointer_or_at_the_limit(void)
{
	uint64_t side = 100;
	struct node last = { 1, 0, NULL }, first = { 10, (uintptr_t)&last | 1, &side };

	CHECK(sum_of_copy(&first) == 111);
	last.next = 8;
	CHECK(sum_of_copy(&first) == 111);
	last.next = UINTPTR_MAX;
	CHECK(sum_of_copy(&first) == 111);
	last.next = (uintptr_t)&last;
	CHECK(sum_of_copy(&last) == 128 * KIB / 24);
}

static void bad_lists_and_unprivileged_callers_are_refused(void)
{
	struct context context = context_open(config, MIB);
	struct sampletop_lists lists = lists_from(NULL);

	lists.lists[3].size = SAMPLETOP_MAX_NODE_BYTES + 8;
	REFUSED(COMMAND(context.fd, SET_LISTS, &lists), EINVAL);
	lists.lists[3] = (struct sampletop_list){ .nr_hops = 3 };
	REFUSED(COMMAND(context.fd, SET_LISTS, &lists), EINVAL);
	lists = lists_from(NULL);
	CHECK(!COMMAND(context.fd, SET_LISTS, &lists) && !setuid(65534));
	REFUSED(COMMAND(context.fd, SET_LISTS, &lists), EPERM);
}

int main(UNUSED int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_list_ends_at_null_at_a_bad_pointer_or_at_the_limit),
		CASE(bad_lists_and_unprivileged_callers_are_refused),
	};

	return cases_main(argv[1], cases, ARRAY_SIZE(cases));
}
