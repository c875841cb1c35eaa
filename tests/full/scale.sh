#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Large targets, overload and long runs give right answers. `make bench` has what they cost.
# needs: python3 zstd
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
		"$(folded_count 'crowd_spin' stacks)"
	expect_no_match truncated stacks
}

test_2000_threads() { attach threads 2000; }
test_10000_mappings() { attach mappings 10000; }

# expect_weighted_share THREAD PERCENT FILE: as expect_share, for lines of a thread and a weight
expect_weighted_share() {
	awk -v name="$1" -v p="$2" '{ all += $2; squares += $2 * $2; if ($2 > most) most = $2 }
		$1 == name { hit += $2 }
		END {
			l = log(2 / 1e-6)
			bound = 100 * (l * most / 3 + sqrt((l * most / 3) ^ 2 + 2 * l * squares * p * (100 - p) / 1e4)) / all
			printf "%s: %.2f%%, against %.2f%% within %.2f points, in %d samples\n", name, 100 * hit / all, p, bound, NR
			exit (100 * hit / all - p) ^ 2 > bound ^ 2 || bound > 15
		}' "$3"
}

test_statistical_overload_is_reported_and_keeps_the_shares() {
	simulation RINGS=250 record -F 20000 --duration 2 --memory 32M
	expect_status 0 env WORKERS=3 "${SIMULATION[@]}"
	sampletop report --view health >out
	expect_match 'Unwinding fell behind' out
	python3 "$ROOT/tests/cli/read_recording.py" --weights sampletop.data >weights
	expect_weighted_share sixty 60 weights
	expect_weighted_share thirty 30 weights
	expect_weighted_share ten 10 weights
}

test_two_hours_of_short_processes_forget_the_oldest() {
	local made descriptors
	simulation BIRTHS=100000 top -F 49 --duration 7200 --memory 32M
	expect_status 0 "${SIMULATION[@]}"
	read -r made descriptors <simulated
	# Time is simulated, but for the start, which the limit on a test's time bounds.
	[ "$made" -ge $(((7200 - 600) * 100000 / 86400)) ] || fail "only $made processes were simulated"
	[ "$descriptors" -le $((256 + 4 * $(nproc --all))) ] || fail "$descriptors descriptors were open"
	expect_match 'compiled_[0-9]{5}|demo' out
	expect_no_match 'compiled_[0-9]{1,3}\b' out
}

run_tests
