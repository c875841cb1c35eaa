#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Both back ends on work with a known profile. Each both_* function is a test of each.
# guests: all
# programs: guest/known
# clock: instructions
# cpus: 1
# needs: procps util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"

RING_LIMIT=/sys/module/sampletop/parameters/max_ring_mb

suite_setup() { insmod "$GUEST_MODULE"; }

# profile MODE COUNT [FLAG...]: records the work, and folds it into `stacks`. The work has the
# period $CYCLE, if that is set, and runs under the command $UNDER.
profile() {
	# shellcheck disable=SC2086 # a command and its arguments
	sampletop record --backend "$BACKEND" -c "$PERIOD" "${@:3}" -- \
		${UNDER:-} "$KNOWN" "$1" "${CYCLE:-$PERIOD}" "$2" >printed 2>summary || fail "$(<summary)"
	expect_match "Samples:.*\($BACKEND\)" summary
	sampletop report --format folded --weight samples --no-inline >stacks
}

# expect_shares PREFIX: every sample of the three functions has these callers, 60 to 30 to 10
expect_shares() {
	local all name
	all=$(folded_count ';(sixty|thirty|ten);burn [0-9]' stacks)
	expect_equal "$(folded_count "$1(sixty|thirty|ten);burn [0-9]" stacks)" "$all"
	for name in sixty:60 thirty:30 ten:10; do
		expect_timer_share "$BACKEND" "$(folded_count ";${name%:*};burn [0-9]" stacks)" "$all" \
			"${name#*:}" 4 "${name%:*}"
	done
}

both_statistical_shares_and_kernel_frames() {
	profile shares 500 --call-graph dwarf
	expect_shares '^known;_start;.*;main;run_shares;'
	grep -E 'vfs_read_\[k\];.*get_random_bytes_user' stacks >in_kernel
	expect_equal "$(folded_count '^known;_start;.*;main;run_shares;read_random;.*vfs_read' in_kernel)" \
		"$(folded_count . in_kernel)"
}

# Each leaf runs for four periods, and no interval is longer than one and a half.
both_large_and_odd_stacks() {
	PERIOD=$((PERIOD * 5)) profile stacks 4 -e cpu-clock:u
	leaf_stacks stacks >found
	expect_match 'coroutine;coroutine_leaf$' found
	expect_match 'handler;handler_leaf$' found
	if [ "$BACKEND" = kmod ]; then
		expect_whole_large_stacks stacks
	else
		expect_equal "$(sed -nE 's/;.*;(deep|sparse)_leaf$/ \1/p' found | sort -u | xargs)" \
			'[truncated] deep [truncated] sparse'
	fi
}

# The module has not seen this thread start, so it takes the thread pointer for the top of its stack.
test_large_stacks_system_wide() {
	BACKEND=kmod PERIOD=$((PERIOD * 5)) profile stacks 4 -e cpu-clock:u -a
	expect_whole_large_stacks stacks
}

# System-wide, because each switch would shift the phase of a timer that follows the task.
profile_locked_work() { UNDER='chrt -f 1' profile locked "$@" -a --call-graph none; }

test_statistical_work_locked_to_the_period_by_kmod() {
	BACKEND=kmod profile_locked_work 3000 -e cpu-clock:u
	cat stacks
	expect_share "$(folded_count ';early [0-9]' stacks)" \
		"$(folded_count ';(early|middle|late) [0-9]' stacks)" 30 early
}

# The reason for the module's jitter. A fixed timer stays at one phase, which is in one function or
# on the border of two.
test_work_locked_to_the_period_is_missed_by_perf() {
	local name missed=0
	BACKEND=perf profile_locked_work 200
	(($(folded_count '^known;' stacks) >= 199)) || fail "199 whole periods gave fewer samples: $(<stacks)"
	for name in early middle late; do
		grep -q ";$name [0-9]" stacks || missed=$((missed + 1))
	done
	((missed > 0)) || fail "each function was sampled"
}

# The module must see bursts that come once a period. perf's fixed timer cannot, so it gets others.
both_statistical_short_bursts() {
	local CYCLE=$PERIOD
	[ "$BACKEND" = kmod ] || CYCLE=$((PERIOD * 1618 / 1000))
	profile bursts $((2000 * PERIOD / CYCLE)) -e cpu-clock:u --call-graph none
	cat printed stacks
	expect_share "$(folded_count ';bursty [0-9]' stacks)" \
		"$(folded_count ';(bursty|steady) [0-9]' stacks)" "$(<printed)" bursty
}

both_losses_of_a_stalled_reader_balance() {
	local work reader samples lost
	echo 1 >$RING_LIMIT
	start_faults 1500
	work=$!
	# The command starts once sampling has, and sets the duration.
	mkfifo end
	spawn "$SAMPLETOP" record --backend "$BACKEND" -e page-faults:u -c 1 -p $work -- \
		sh -c 'touch began; cat end'
	reader=$!
	wait_for test -e began
	echo 0 >$RING_LIMIT
	kill -STOP $reader
	wait_for is_stopped $reader
	kill -CONT $work
	wait_for is_stopped $work
	kill -CONT $reader
	: >end
	wait $reader

	sampletop report --format folded --weight samples >stacks
	samples=$(folded_count . stacks)
	lost=$((1500 - samples))
	((samples > 0 && lost > 0)) || fail "$samples of 1500 faults were sampled"
	view cpus
	expect_equal "$(total cpus.csv @lost)" $lost
	sampletop report --view health | tr -d , >sheet
	expect_match "\\b$lost\\b" sheet
	term_start 140 30 "$SAMPLETOP replay"
	term_wait 'lost [0-9]'
	expect_equal "$(sed -nE '1s/.*lost ([0-9,]+).*/\1/p' screen | tr -d ,)" $lost
}

both_no_stacks_and_only_user_mode() {
	profile shares 20 --call-graph none -e cpu-clock:u
	expect_match '^known;burn [0-9]' stacks
	expect_no_match ';.*;|_\[k\]' stacks
}

both_frame_pointers() {
	profile shares 20 --call-graph fp
	expect_match ';burn [0-9]' stacks
	expect_match ';vfs_read_\[k\];' stacks
}

both_only_kernel_mode() {
	profile shares 20 -e cpu-clock:k --call-graph none
	expect_equal "$(folded_share '_\[k\] [0-9]' stacks)" 100.000
}

# The member counts the work between samples exactly, however their intervals vary.
test_statistical_a_group_through_the_module() {
	local leader=cpu-clock member=task-clock
	[ "$GUEST" != arm64 ] || leader=cycles member=instructions
	BACKEND=kmod UNDER='chrt -f 1' profile shares 500 -e "{$leader:u,$member:u}" --count task-clock
	BACKEND=kmod expect_shares ';run_shares;'
	# task-clock:u counts the kernel too, and under KASAN the exec alone takes 30 periods.
	[ "$GUEST" != debug ] || return 0
	sampletop report --event $member:u --format folded --weight period --no-inline |
		awk -v period="$PERIOD" '{ $NF = int($NF / period + 0.5); print }' >stacks
	BACKEND=perf expect_shares ';run_shares;'
}

# Timers and the accounting of losses are the same code on both architectures.
[ "$GUEST" != arm64 ] || unset -f both_statistical_short_bursts both_losses_of_a_stalled_reader_balance \
	test_statistical_work_locked_to_the_period_by_kmod test_work_locked_to_the_period_is_missed_by_perf

# KASAN is there to check the module, and is slow.
BACKENDS=(kmod perf)
[ "$GUEST" != debug ] || BACKENDS=(kmod)
for name in $(compgen -A function both_); do
	for BACKEND in "${BACKENDS[@]}"; do
		eval "test_${name#both_}_by_$BACKEND() { BACKEND=$BACKEND $name; }"
	done
done

run_tests
