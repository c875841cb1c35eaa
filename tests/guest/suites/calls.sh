#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --calls on each kernel and architecture, beside the module, and on the whole system.
# guests: 6.12 arm64 6.1 6.12-rt sid
# programs: workloads/calls
# clock: instructions
# cpus: 1
# shellcheck source=tests/calls.bash
. "$(dirname "$0")/../../calls.bash"

sysctl -q kernel.perf_event_paranoid=2

test_awkward_shapes_with_uprobes_beside_the_module() {
	insmod "$GUEST_MODULE"
	check_shapes_with_uprobes --backend kmod
	rmmod sampletop
}

test_awkward_shapes_with_breakpoints() { check_shapes_with_breakpoints; }

test_the_whole_system_and_the_c_library() {
	time_calls libc:nanosleep -a -- "$(workload calls)" tail_to_library
	expect_equal "$(call_counts --comm calls)" nanosleep=10/0
}

add_tests_of_both_kinds
run_tests | sed -u 's/^ok .*# SKIP/not &/'
