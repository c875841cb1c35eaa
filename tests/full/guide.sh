#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The guide's examples run. Those that need KVM or a PMU run in the guests.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/manual.bash
. "$ROOT/tests/manual.bash"

test_a_hot_process() {
	need_profiling
	run_guide 'A HOT PROCESS'
	expect_match '%.* spin$' out
	expect_match 'shares\.c:[0-9]+' out
	expect_match '<svg' flame.svg
}

test_a_past_spike() {
	need_profiling
	run_guide 'A PAST SPIKE'
	expect_match ' spin$' out
}

test_a_blocked_request() {
	need_profiling
	run_guide 'A SLOW REQUEST THAT IS BLOCKED'
	expect_match 'off-cpu' out
}

test_a_regression() {
	need_profiling
	printf '#!/bin/sh\nexec %s 600 300 100\n' "$(workload thirds)" >steady
	chmod +x steady
	# shellcheck disable=SC2317 # run_guide calls it; its own program varies with the load
	workload() { echo steady; }
	run_guide 'A REGRESSION'
	expect_match ' spend' out
}

test_a_remote_machine() {
	need_profiling
	run_guide 'A REMOTE MACHINE'
	expect_match '%.* spin$' out
}

run_tests
