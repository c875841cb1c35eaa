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

# use_program COMMAND...: the guide's ./program runs this
use_program() {
	printf '#!/bin/sh\nexec %s\n' "$*" >chosen
	chmod +x chosen
	# shellcheck disable=SC2317 # run_guide calls it
	workload() { echo chosen; }
}

test_a_rare_slow_request() {
	need_profiling
	use_program "$(workload server)" 100 1 5000
	run_guide 'ONE REQUEST IN A HUNDRED IS SLOW'
	expect_match '^ *100 .* handle$' out
	expect_match ' wait_for_disk$|cpu' out
}

test_a_held_lock() {
	need_profiling
	run_guide 'WHO HELD THE LOCK'
	expect_match 'off-cpu' out
}

test_a_leak() {
	need_profiling
	use_program /usr/bin/python3 "$ROOT/tests/workloads/cache.py" 50000
	run_guide 'A LEAK'
	expect_match 'MiB +.*cache\.py:14$' out
}

test_a_regression() {
	need_profiling
	use_program "$(workload thirds)" 600 300 100 # the usual one varies with the load
	run_guide 'A REGRESSION'
	expect_match ' spend' out
}

test_a_remote_machine() {
	need_profiling
	run_guide 'A REMOTE MACHINE'
	expect_match '%.* spin$' out
}

run_tests
