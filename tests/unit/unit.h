/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unit tests on Check. `TEST(name) { ... }` defines a test and adds it to its program. */
#pragma once

#include <check.h>
#include <stdint.h>

void unit_add(const TTest *test);

#define TEST(name)                                                                   \
	static void test_##name(void);                                               \
	static void run_##name(int round __attribute__((unused)))                    \
	{                                                                            \
		test_##name();                                                       \
	}                                                                            \
	__attribute__((constructor)) static void add_##name(void)                    \
	{                                                                            \
		static const TTest test = { #name, run_##name, __FILE__, __LINE__ }; \
		unit_add(&test);                                                     \
	}                                                                            \
	static void test_##name(void)

/* The next number of a seeded sequence. */
uint64_t unit_random(uint64_t *seed);
