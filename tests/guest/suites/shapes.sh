#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder on arm64.
# guests: arm64
# programs: workloads/shapes workloads/clocks symbols/inspect symbols/shapes-framed
# shellcheck source=tests/symbols/shapes.bash
. "$(dirname "$0")/../../symbols/shapes.bash"

# glibc's rule for the first instruction of lazy binding is wrong, so only the second test binds so.
test_every_instruction() {
	LD_BIND_NOW=1 step "$BUILD/workloads/shapes" realigned_alloca through_libc
}

test_every_instruction_by_frame_pointers() {
	step "$BUILD/symbols/shapes-framed" realigned_alloca through_libc
}

test_sampled_shapes() { check_shapes "$BUILD/workloads/shapes"; }

test_the_module_copies_both_stacks_of_a_handler() { check_alternate_stack_with_the_module; }

test_frame_pointer_chains_use_the_link_register() {
	local record
	for record in fault_stacks module_stacks; do
		$record --call-graph fp -- "$BUILD/symbols/shapes-framed" fault plain to_frameless
		expect_always ';store ' '.*;main;to_frameless;store'
		expect_always ';sampled ' '.*;main;plain;leaf;sampled'
	done
}

# This guest's clock counts instructions, so the timer lands in the stub as often as it runs.
test_stubs() {
	profile -e cpu-clock -F 9973 -- "$BUILD/workloads/clocks" 20
	expect_always 'clock_gettime@plt ' "$MAIN;clock_gettime@plt"
}

run_tests
