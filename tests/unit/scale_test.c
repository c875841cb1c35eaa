// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/scale.h"

#include "query/views/ratio.h"
#include "unit.h"

TEST(a_counter_that_always_ran_is_exact)
{
	struct scale scale = { 0 };

	ck_assert_uint_eq(scale_add(&scale, UINT64_MAX - 1, 1000, 1000), UINT64_MAX - 1);
	ck_assert(!scale.is_estimate);
}

TEST(running_above_enabled_never_shrinks_a_count)
{
	struct scale scale = { 0 };

	ck_assert_uint_eq(scale_add(&scale, 700, 1000, 1003), 700);
	ck_assert_uint_eq(scale.enabled, scale.running);
	ck_assert(!scale.is_estimate);
}

TEST(time_without_a_count_is_carried_to_the_next_reading)
{
	struct scale scale = { 0 };

	ck_assert_uint_eq(scale_add(&scale, 0, 1000, 0), 0);
	ck_assert_uint_eq(scale_add(&scale, 0, 1000, 0), 0);
	ck_assert_uint_eq(scale_add(&scale, 50, 1000, 500), 300);
	ck_assert_uint_eq(scale_add(&scale, 50, 1000, 1000), 50);
	ck_assert(scale.is_estimate);
}

TEST(time_left_at_the_end_counts_at_the_mean_rate)
{
	struct scale scale = { 0 };

	scale_add(&scale, 100, 1000, 1000);
	scale_add(&scale, 0, 500, 0);
	scale_settle(&scale);
	ck_assert_uint_eq(scale.scaled, 150);
	ck_assert(scale.is_estimate);
}

TEST(a_counter_that_never_ran_has_nothing_to_scale)
{
	struct scale scale = { 0 };

	scale_add(&scale, 0, 1000, 0);
	scale_settle(&scale);
	ck_assert_uint_eq(scale.running, 0);
	ck_assert_uint_eq(scale.carried, 1000);
}

TEST(counts_near_the_top_neither_wrap_nor_lose_digits)
{
	struct scale scale = { 0 }, sum = { 0 };

	ck_assert_uint_eq(scale_add(&scale, UINT64_MAX / 2, UINT64_MAX - 1, UINT64_MAX / 2),
			  UINT64_MAX - 1);
	ck_assert_uint_eq(scale_add(&scale, UINT64_MAX, 2, 1), UINT64_MAX);
	ck_assert_uint_eq(scale.scaled, UINT64_MAX);
	ck_assert_uint_eq(scale.raw, UINT64_MAX);
	scale_merge(&sum, &scale);
	scale_merge(&sum, &scale);
	ck_assert_uint_eq(sum.scaled, UINT64_MAX);
}

TEST(steady_work_scales_exactly_however_it_was_multiplexed)
{
	const uint64_t rate = 3;

	for (uint64_t round = 1; round <= 200; round++) {
		struct scale sum = { 0 };
		uint64_t seed = round, time = 0;

		for (int cpu = 0; cpu < 4; cpu++) {
			struct scale scale = { 0 };

			for (int reading = 0; reading < 5; reading++) {
				uint64_t enabled = unit_random(&seed) % 1000000000 + 1;
				uint64_t running =
					unit_random(&seed) % 3 ? 0 : unit_random(&seed) % enabled;

				scale_add(&scale, running * rate, enabled, running);
				time += enabled;
			}
			scale_settle(&scale);
			scale_merge(&sum, &scale);
		}
		scale_settle(&sum);
		ck_assert_uint_eq(sum.scaled, sum.running ? time * rate : 0);
	}
}

TEST(ratios_know_spellings_and_need_the_same_modes)
{
	ck_assert_str_eq(ratio_find("instructions", "CPU-cycles").name, "instructions a cycle");
	ck_assert(ratio_find("cpu_atom/instructions/u", "cpu_atom/cycles/u").name);
	ck_assert(ratio_find("instructions:u", "cycles:uD").name);
	ck_assert(ratio_find("LLC-load-misses", "LLC-loads").is_percent);
	ck_assert(ratio_find("LLC-load-misses", "LLC-loads").name);
	ck_assert(!ratio_find("LLC-load-misses", "dTLB-loads").name);
	ck_assert(!ratio_find("instructions:u", "cycles").name);
	ck_assert(!ratio_find("instructions", "ref-cycles").name);
	ck_assert(!ratio_find("cycles", "instructions").name);
}
