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

test_sampled_shapes_through_the_module() {
	[ -e /dev/sampletop ] || insmod "$GUEST_MODULE"
	check_shapes "$BUILD/workloads/shapes" --backend kmod
}

test_frame_pointer_chains_use_the_link_register() {
	local backend
	[ -e /dev/sampletop ] || insmod "$GUEST_MODULE"
	for backend in perf kmod; do
		fault_stacks --backend $backend --call-graph fp -- "$BUILD/symbols/shapes-framed" fault plain to_frameless
		expect_samples 3 '.*;main;to_frameless;store'
		expect_samples 3 '.*;main;plain;leaf;sampled'
	done
}

# This guest's clock counts instructions, so the timer lands in the stub as often as it runs.
test_stubs() {
	local samples
	profile -e cpu-clock -F 9973 -- "$BUILD/workloads/clocks" 20
	samples=$(folded_count 'clock_gettime@plt ' stacks)
	[ "$samples" -gt 0 ] || fail "no samples in: $(cat stacks)"
	expect_samples "$samples" "$MAIN;clock_gettime@plt"
}

run_tests
