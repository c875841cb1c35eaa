#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the module copies and perf_event_open cannot, and chains that the kernel cuts.
# guests: x86-64
# programs: workloads/shapes symbols/assembly
# shellcheck source=tests/symbols/shapes.bash
. "$(dirname "$0")/../../symbols/shapes.bash"

test_the_module_copies_both_stacks_of_a_handler() { check_alternate_stack_with_the_module; }

test_the_module_copies_the_red_zone() {
	module_stacks -- "$BUILD/symbols/assembly" "$MODULE_FAULTS"
	expect_always ';red_zone ' "$MAIN;points_at_red_zone;red_zone"
}

# The faults of exec are several calls deep in the kernel.
test_a_kernel_chain_at_the_limit_is_cut() {
	local limit=/proc/sys/kernel/perf_event_max_stack before
	before=$(<"$limit")
	wait_for sysctl -qw kernel.perf_event_max_stack=3
	fault_stacks --backend perf -- "$BUILD/workloads/shapes" fault plain
	wait_for sysctl -qw kernel.perf_event_max_stack="$before"
	expect_match '^[^;]+;\[truncated\](;[^;]+_\[k\]){3} ' stacks
	expect_equal "$(grep -F '_[k]' stacks | grep -cvF '[truncated]')" 0
	sampletop report faults.rec --view health >checks
	expect_match 'kernel stack cut' checks
}

run_tests
