// SPDX-License-Identifier: GPL-2.0-or-later
/* Which copies of stacks are shortened on their way into a batch, and which samples can wait. */
#include "capture/stack_tops.h"
#include "symbols/arch/arch.h"
#include "tests/unit/unit.h"

enum {
	TID = 77,
	BOTTOM = 0x70000000,
	TOP = 3000, /* from there */
	KEPT = TOP + 256,
};

static uint8_t memory[8192];
static struct stack_tops tops;

/* With the stack pointer `from` bytes above the bottom. */
static struct raw_event sample_of(uint32_t tid, size_t from, size_t to)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);
	static uint64_t registers[2];

	registers[1] = BOTTOM + from;
	return (struct raw_event){ .tid = tid,
				   .sample = { .registers = registers,
					       .register_mask = 1 | (uint64_t)1 << arch->perf_sp,
					       .stack = memory + from,
					       .stack_size = (uint32_t)(to - from),
					       .copy_end = COPY_END_LIMIT } };
}

static void note_top(bool can_wait)
{
	uint64_t seed = 1;
	struct raw_event event = sample_of(TID, 200, sizeof(memory));

	for (size_t i = 0; i < sizeof(memory); i++)
		memory[i] = (uint8_t)unit_random(&seed);
	stack_tops_note(&tops, &event, TOP - 200, can_wait);
}

static void assert_kept(struct raw_event event, size_t size, bool can_wait)
{
	struct raw_batch *batch = raw_batch_create();

	batch->tops = &tops;
	raw_batch_add_sample(batch, &event);

	const struct raw_sample *kept = &batch->events.at[0]->sample;

	ck_assert_uint_eq(kept->stack_size, size);
	ck_assert_mem_eq(kept->stack, event.sample.stack, size);
	ck_assert(kept->copy_end ==
		  (size < event.sample.stack_size ? COPY_END_TOP : COPY_END_LIMIT));
	ck_assert_uint_eq(batch->can_wait, can_wait);
	raw_batch_destroy(batch);
}

TEST(a_stack_of_any_depth_ends_just_above_the_noted_top)
{
	note_top(true);
	assert_kept(sample_of(TID, 0, 8192), KEPT, true);
	assert_kept(sample_of(TID, 2000, 8192), KEPT - 2000, true);
	assert_kept(sample_of(TID, 0, TOP + 8), TOP + 8, true);
}

TEST(a_stack_that_is_much_deeper_than_the_last_cannot_wait)
{
	struct raw_event shallow = sample_of(TID, 2000, sizeof(memory));

	tops = (struct stack_tops){ 0 };
	stack_tops_note(&tops, &shallow, TOP - 2000, true);
	assert_kept(sample_of(TID, 1900, 8192), KEPT - 1900, true);
	assert_kept(sample_of(TID, 1800, 8192), KEPT - 1800, false);
}

TEST(a_copy_that_lacks_the_top_is_kept_and_cannot_wait)
{
	note_top(true);
	assert_kept(sample_of(TID, 0, TOP - 8), TOP - 8, false);
	assert_kept(sample_of(TID, TOP - 8, 8192), 8192 - TOP + 8, false);
	assert_kept(sample_of(TID, TOP + 8, 8192), 8192 - TOP - 8, false);
}

/* As after an exec without ASLR, or on a new stack in the same place. */
TEST(other_bytes_or_another_thread_do_not_match)
{
	note_top(true);
	assert_kept(sample_of(TID + ARRAY_SIZE(tops.by_thread), 0, 8192), 8192, false);
	memory[TOP - 8]++;
	assert_kept(sample_of(TID, 0, 8192), 8192, false);
}

TEST(samples_of_a_runtime_are_shortened_but_cannot_wait)
{
	note_top(true);
	note_top(false);
	assert_kept(sample_of(TID, 0, 8192), KEPT, false);
}
