#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Large targets, overload and long runs give right answers. `make bench` has what they cost.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/bench/simulator.bash
. "$ROOT/tests/bench/simulator.bash"

suite_setup() {
	need_profiling
	make_demo_tape
}

has_spun() { sampletop report --format folded >stacks 2>/dev/null && grep -q ';crowd_spin' stacks; }

# attach KIND NUMBER: every sample of the thread that spins must have its whole stack
attach() {
	spawn "$(workload crowd)" "$1" "$2" >ready
	wait_for test -s ready
	spawn "$SAMPLETOP" record -e cpu-clock:u -p $!
	wait_for has_spun
	kill -INT $!
	wait $!
	has_spun
	expect_equal "$(folded_count '^crowd;[^;]*clone[^;]*;start_thread;crowd_spin ' stacks)" \
		"$(folded_count '' stacks)"
}

test_2000_threads() { attach threads 2000; }
test_10000_mappings() { attach mappings 10000; }

test_overload_is_told_and_keeps_the_shares() {
	simulation RINGS=256 record -F 20000 --duration 3 --memory 32M
	expect_status 0 "${SIMULATION[@]}"
	sampletop report --view health >out
	expect_match 'Unwinding fell behind' out
	sampletop report --format folded --weight period >stacks
	expect_between "$(share_error stacks)" 0 3 "the error in points"
}

test_two_hours_of_short_processes_forget_the_oldest() {
	local made descriptors
	simulation BIRTHS=100000 top -F 49 --duration 7200 --memory 32M
	expect_status 0 "${SIMULATION[@]}"
	read -r made descriptors <simulated
	[ "$made" -ge $((100000 / 12)) ] || fail "only $made processes were simulated"
	[ "$descriptors" -le $((256 + 4 * $(nproc --all))) ] || fail "$descriptors descriptors were open"
	expect_match 'compiled_[0-9]{5}|demo' out
	expect_no_match 'compiled_[0-9]{1,3}\b' out
}

run_tests
