// SPDX-License-Identifier: GPL-2.0-or-later
/* What a sample confirms and repairs of Python frames that were read late. */
#include "base/clock.h"
#include "symbols/runtime/python/history.h"
#include "unit.h"

#define SAMPLE_TIME SEC
#define LATE (SAMPLE_TIME + 5 * MSEC)

/* A stack is written as a letter for each function, outermost first, all run by one loop. */
static struct python_function *function_of(char letter)
{
	static uint64_t room[26][8];

	return (void *)room[letter - 'a'];
}

static uint64_t address_at(size_t depth)
{
	return 0x10000 + 0x100 * depth;
}

static uint64_t bytecode_of(char letter)
{
	return 0x100000 * (uint64_t)letter;
}

static struct python_snapshot *snapshot_of(const char *stack, uint64_t time, size_t unchanged)
{
	size_t count = strlen(stack);
	struct python_snapshot *snapshot = mem_alloc(1, python_snapshot_size(count));

	*snapshot =
		(struct python_snapshot){ .time = time, .count = count, .unchanged = unchanged };
	for (size_t depth = 0; depth < count; depth++)
		snapshot->frames[count - 1 - depth] =
			(struct python_frame){ .function = function_of(stack[depth]),
					       .address = address_at(depth),
					       .bytecode = bytecode_of(stack[depth]),
					       .size = 200,
					       .offset = 10,
					       .is_entry = !depth };
	return snapshot;
}

static void check_deinit(struct python_check *check)
{
	vec_free(&check->loops);
	vec_free(&check->words);
}

#define AUTO_CHECK CLEANUP(check_deinit) struct python_check

/* The sample was in native code, called at byte 100 of the stack's last function. */
static struct python_check sample_in(const char *stack)
{
	struct python_check check = { .time = SAMPLE_TIME, .is_whole = true };
	size_t depth = strlen(stack) - 1;

	vec_push(&check.words, address_at(depth));
	vec_push(&check.words, bytecode_of(stack[depth]) + 102);
	vec_push(&check.loops,
		 (struct python_loop){ .index = 1, .word_count = 2, .register_count = 2 });
	return check;
}

/* With "?" for frames that are missing. */
static void expect_shown(struct python_check *check, struct python_snapshot *snapshot,
			 const char *want)
{
	const struct python_loop *loop = check->loops.at;
	char text[16] = "", *to = text;

	python_check_run(check, snapshot);
	for (size_t i = loop->count; i--;)
		*to++ = (char)(snapshot->frames[loop->first + i].bytecode / bytecode_of(1));
	*to = loop->unconfirmed ? '?' : '\0';
	ck_assert_str_eq(text, want);
}

TEST(a_late_stack_that_agrees_is_kept_with_the_line_of_the_sample)
{
	AUTO_CHECK check = sample_in("abc");
	AUTO_FREE struct python_snapshot *late = snapshot_of("abc", LATE, 0);

	expect_shown(&check, late, "abc");
	ck_assert_uint_eq(late->frames[0].offset, 100);
}

TEST(calls_made_since_the_sample_are_dropped)
{
	AUTO_CHECK check = sample_in("ab");
	AUTO_FREE struct python_snapshot *late = snapshot_of("abcd", LATE, 0);

	expect_shown(&check, late, "ab");
}

TEST(another_function_in_the_same_place_leaves_what_was_there_before_and_after)
{
	AUTO_CHECK check = sample_in("abc");
	AUTO_FREE struct python_snapshot *late = snapshot_of("abd", LATE, 2);

	expect_shown(&check, late, "ab?");
	late->previous_time = SAMPLE_TIME + 1;
	expect_shown(&check, late, "?");
}

TEST(native_code_is_not_put_under_a_function_that_came_just_after)
{
	AUTO_CHECK check = sample_in("abc");
	AUTO_FREE struct python_snapshot *prompt = snapshot_of("ab", SAMPLE_TIME + USEC, 1);

	expect_shown(&check, prompt, "a?");
}

TEST(a_known_stack_repairs_a_late_one_only_if_no_other_fits)
{
	CLEANUP(python_history_deinit) struct python_history history = { 0 };
	AUTO_CHECK check = sample_in("abcd");
	AUTO_FREE struct python_snapshot *right = snapshot_of("abcd", 0, 0);
	AUTO_FREE struct python_snapshot *other = snapshot_of("axcd", 0, 0);
	AUTO_FREE struct python_snapshot *late = snapshot_of("aby", LATE, 3);

	ck_assert_ptr_null(python_history_find(&history, &check, NULL));
	python_history_add(&history, right);

	AUTO_FREE struct python_snapshot *only = python_history_find(&history, &check, NULL);

	expect_shown(&check, only, "abcd");
	python_history_add(&history, other);
	ck_assert_ptr_null(python_history_find(&history, &check, NULL));

	AUTO_FREE struct python_snapshot *chosen = python_history_find(&history, &check, late);

	expect_shown(&check, chosen, "abcd");
}

TEST(a_sample_amid_a_call_is_given_to_the_caller)
{
	CLEANUP(python_history_deinit) struct python_history history = { 0 };
	AUTO_CHECK check = sample_in("abc");
	AUTO_FREE struct python_snapshot *known = snapshot_of("abc", 0, 0);

	vec_push(&check.words, address_at(1));
	vec_push(&check.words, bytecode_of('b'));
	check.loops.at[0].word_count = check.loops.at[0].register_count = 4;
	python_history_add(&history, known);

	AUTO_FREE struct python_snapshot *found = python_history_find(&history, &check, NULL);

	expect_shown(&check, found, "ab");
}
