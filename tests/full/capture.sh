#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Capture in rarer settings: little locked memory, beside another profiler, in a time namespace.
# needs: util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/capture.bash
. "$ROOT/tests/capture.bash"

test_root_that_may_lock_little_memory() {
	need_root 'drop a capability'
	with_small_rings setpriv --bounding-set=-ipc_lock \
		"$SAMPLETOP" "${FAULTS[@]}" --backend perf -- "$(workload paths)"
	expect_known_paths
}

# The stack size adapts here, after a second.
test_statistical_shares_as_a_plain_user_with_little_locked_memory() {
	plain_user record -q -- "$(workload shares)" 1.3
	fold --weight samples
	expect_share "$(counts ';main;cycle;large;spin')" "$(counts .)" 60 large
	expect_share "$(counts '^[^;]*;.truncated.')" "$(counts .)" 0 'cut stacks'
}

test_a_group_beside_blocked_time_in_several_processes() {
	sampletop record -q --off-cpu -e '{page-faults,major-faults}' -c 1 --call-graph none -- \
		sh -c "$(workload paths) & $(workload paths); wait"
	fold
	expect_equal "$(counts ';leaf ')" 200
}

test_two_profilers_of_one_process_both_get_its_switches() {
	local file record=("$SAMPLETOP" record -q --backend perf -e cpu-clock -c 100000000000 --off-cpu
		--call-graph none)
	need_root 'sample switches'
	"${record[@]}" -o outer -- "${record[@]}" -o inner -- "$(workload naps)"
	for file in outer inner; do
		expect_equal "$(samples_of cpu-clock $file)" 0
		fold $file --event off-cpu --comm naps --wait sleep,other
		expect_no_match 'no stack' folded
		expect_match schedule folded
	done
}

test_in_a_time_namespace() {
	local offset began=$SECONDS
	unshare --time --fork true || skip "this user cannot make a time namespace"
	for offset in 100000 -20; do
		unshare --time --fork --monotonic=$offset --boottime=5000 \
			"$SAMPLETOP" "${FAULTS[@]}" -- sh -c "sleep 0.2; exec $(workload paths)"
		fold --time 0.2,
		expect_equal "$(counts ';leaf ')" 100
		expect_between "$(sampletop report --format json | jq .elapsed_ns)" 2e8 \
			"$((SECONDS + 1 - began))e9" elapsed
	done
}

run_tests
