#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --alloc on arm64, where the library saves other registers and makes its system calls otherwise.
# guests: arm64
# programs: workloads/allocs
# shellcheck source=tests/alloc.bash
. "$(dirname "$0")/../../alloc.bash"

test_exact_bytes_and_whole_stacks() {
	record_bytes all --alloc=1 -e cpu-clock -- "$(workload allocs)" family mappings stacks processes
	expect_bytes all "${FAMILY[@]}" "${MAPPINGS[@]}" "${PROCESSES[@]}" alternate_stack_1p_1p
	expect_match '^allocs;_start;.*(;descend){201};deep_33_33 33$' all.alloc
}

run_tests
