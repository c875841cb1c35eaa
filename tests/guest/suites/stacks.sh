#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the module copies and perf_event_open cannot, and chains that the kernel cuts.
# guests: x86-64
# programs: workloads/shapes symbols/assembly
# shellcheck source=tests/symbols/shapes.bash
. "$(dirname "$0")/../../symbols/shapes.bash"

suite_setup() { insmod "$GUEST_MODULE"; }

test_shapes_with_an_alternate_signal_stack() { check_shapes "$BUILD/workloads/shapes" --backend kmod; }

test_assembly_with_its_red_zone() {
	fault_stacks --backend kmod -- "$BUILD/symbols/assembly"
	check_assembly
	expect_samples 3 "$MAIN;points_at_red_zone;red_zone"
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
	sampletop report faults.rec --view health >health
	expect_match 'kernel stack cut' health
}

run_tests
