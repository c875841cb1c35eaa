#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Every thread of the program at work, for a build with ThreadSanitizer: see `make check-threads`.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/bench/simulator.bash
. "$ROOT/tests/bench/simulator.bash"

# The sanitizer of gcc 12 cannot cope with the addresses that newer kernels draw.
[ -n "${ADDRESSES_FIXED:-}" ] || ADDRESSES_FIXED=1 exec setarch -R "$0"
export TSAN_OPTIONS='halt_on_error=1 exitcode=66 second_deadlock_stack=1'

suite_setup() {
	need_profiling
	grep -q __tsan_init "$SAMPLETOP" || fail "$SAMPLETOP was built without the sanitizer"
	make_demo_tape
}

# visit REGEX COMMAND...: goes through the views once the screen shows that, and quits.
visit() {
	local key command=("${@:2}")
	term_start 120 40 "${command[*]@Q} 2>err"
	term_wait "$1|exit [0-9]"
	for key in 2 3 4 5 6 7 8 1 Down Enter Escape Space '[' ']' Space a Escape; do
		term_keys "$key"
		sleep 0.3
	done
	term_keys q y
	term_wait 'exit [0-9]'
	grep -q 'exit 0' screen || fail "$(cat screen err)"
}

test_record_a_tree_of_processes() {
	expect_status 0 sampletop record --off-cpu --count page-faults -- \
		sh -c "for i in 1 2 3 4 5 6; do $(workload demo) 1 & ls -R /usr/lib >/dev/null; done; wait"
}

test_the_live_view_while_it_records() {
	visit '% .* demo' "$SAMPLETOP" -o it.data -- "$(workload demo)" 600
}

test_unwinding_on_several_threads_under_overload() {
	simulation RINGS=256 top -o it.data
	visit '% .* demo' env WORKERS=4 "${SIMULATION[@]}"
}

test_eviction_beside_naming() {
	simulation BIRTHS=100000 top -F 49 --duration 1200 --memory 32M
	expect_status 0 "${SIMULATION[@]}"
}

test_replay() {
	"$SIMULATOR" feed "$SUITE_TMP/tape" 300000 it.data
	visit '% .* demo' "$SAMPLETOP" replay it.data
	expect_status 0 sampletop report it.data
}

test_a_recording_through_a_pipe() {
	set -o pipefail
	sampletop record -o - -- "$(workload demo)" 2 | sampletop report - >out
	expect_match '% .* demo' out
}

test_perf_data() {
	need perf
	perf record -q -N --call-graph dwarf -F 999 -o perf.data -- "$(workload demo)" 1
	expect_status 0 sampletop report perf.data
	expect_match '% .* demo' out
}

run_tests
