#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder on arm64.
# guests: arm64
# programs: workloads/shapes workloads/jit workloads/clocks symbols/inspect symbols/shapes-framed
# shellcheck source=tests/symbols/lib.bash
. "$(dirname "$0")/../../symbols/lib.bash"
# shellcheck source=tests/symbols/shapes.bash
. "$ROOT/tests/symbols/shapes.bash"

step() {
	inspect step "$1" step plain realigned with_alloca realigned_alloca with_cold_part through_libc >out ||
		fail "$(cat out)"
	expect_match ' end 1$' out
}

# glibc's rule for the first instruction of lazy binding is wrong, so only the second test binds so.
test_every_instruction() { LD_BIND_NOW=1 step "$BUILD/workloads/shapes"; }
test_every_instruction_by_frame_pointers() { step "$BUILD/symbols/shapes-framed"; }

test_sampled_shapes() { check_shapes "$BUILD/workloads/shapes" 5 -e cpu-clock -F 4999; }

test_generated_code() {
	profile -e cpu-clock -F 4999 -- "$BUILD/workloads/jit" dump 5
	expect_stacks ';under_first' '^jit;_start;.*;main;generate;first_\[j\];under_first'
}

test_stubs() {
	profile -e cpu-clock -F 9973 -- "$BUILD/workloads/clocks" 40
	expect_stacks '@plt' '^clocks;_start;.*;main;clock_gettime@plt '
	expect_stacks '__kernel_clock_gettime|vdso' '^clocks;_start;.*;main;' 99
}

run_tests
