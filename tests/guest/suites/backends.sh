#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The program on work with a known profile. Each both_* function is a test of each back end.
# guests: all
# programs: workloads/known
# timeout: 900
# clock: instructions
# cpus: 1
# needs: procps util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"

# The clock counts instructions, so a second is long and a sample is cheap, but for KASAN.
PERIOD=100000
[ "$GUEST" != debug ] || PERIOD=2000000
KNOWN=$BUILD/workloads/known
RING_LIMIT=/sys/module/sampletop/parameters/max_ring_mb

suite_setup() { insmod "$GUEST_MODULE"; }

# profile MODE COUNT [FLAG...]: records the work on one CPU, and folds it into `stacks`.
profile() {
	sampletop record --backend "$BACKEND" -c "$PERIOD" "${@:3}" -- \
		taskset 1 "$KNOWN" "$1" "$PERIOD" "$2" >printed 2>summary || fail "$(<summary)"
	cat summary
	expect_match "Samples:.*\($BACKEND\)" summary
	sampletop report --format folded --weight period --no-inline >stacks
}

# share_among ALL PART: the percentage that PART has of the lines of `stacks` that match ALL.
share_among() { folded_share "$2" <(grep -E "$1" stacks); }

# near VALUE TRUTH WHAT
near() { expect_between "$1" "$(awk "BEGIN { print $2 - 5 }")" "$(awk "BEGIN { print $2 + 5 }")" "$3"; }

# Figures are shown even when the test passes.
exec 4>&1
show() { echo "# $GUEST: $BACKEND: $*" >&4; }

# expect_shares PREFIX: 60, 30 and 10 in the stacks that start so
expect_shares() {
	local all="$1(sixty|thirty|ten)[; ]"
	near "$(share_among "$all" ';sixty')" 60 sixty
	near "$(share_among "$all" ';thirty')" 30 thirty
	near "$(share_among "$all" ';ten')" 10 ten
}

both_recorded_shares_with_kernel_frames() {
	profile shares 1000
	expect_shares '^known;_start;.*;main;run_shares;'
	expect_between "$(share_among ';(sixty|thirty|ten);' ';_start;')" 99.5 100 "whole stacks"
	expect_between "$(share_among 'vfs_read_\[k\];.*(zero|clear_user)' ';main;run_shares;read_zeros;.*vfs_read')" \
		99 100 "kernel stacks with their user part"
}

# The first row is burn, and the pane below lists its callers.
both_live_shares() {
	local caller
	term_start 130 40 "$SAMPLETOP --backend $BACKEND -c $PERIOD -- $KNOWN shares $PERIOD 1200"
	term_wait ' ended [0-9]'
	term_wait 'callers of burn'
	expect_match " $BACKEND " <(head -n 1 screen)
	for caller in sixty:60 thirty:30 ten:10; do
		near "$(sed -nE "s/^ *([0-9.]+)%  ${caller%:*} .*/\1/p" screen)" "${caller#*:}" "$caller"
	done
}

# count_whole CALLERS LEAF: of the samples in LEAF, the percentage with these callers above it
count_whole() { share_among ";$2;burn" "^known;[^[].*$1;$2;burn"; }

both_large_and_odd_stacks() {
	local levels main other
	levels=$(printf ';descend%.0s' {1..100})
	PERIOD=$((PERIOD * 5)) profile stacks 12
	main=$(share_among ';deep_leaf;' ";_start;.*;run_stacks$levels;deep_leaf")
	other=$(share_among ';deep_leaf;' "^known;[^[].*;on_thread$levels;deep_leaf")
	show "whole 200 KiB stacks: $(awk "BEGIN { print $main + $other }")%;" \
		"whole with an untouched 1 MiB frame: $(count_whole ';sparse_frame' sparse_leaf)%"
	expect_equal "$(share_among ';coroutine_leaf;' ';coroutine;coroutine_leaf;')" 100.000
	expect_equal "$(share_among ';handler_leaf;' ';handler;handler_leaf;')" 100.000
	if [ "$BACKEND" = perf ]; then
		expect_equal "$(share_among ';(deep|sparse)_leaf;' '^known;\[truncated\];')" 100.000
		return
	fi
	expect_between "$main" 20 80 "the main thread's part"
	expect_between "$(awk "BEGIN { print $main + $other }")" 99.9 100.1 "whole deep stacks"
	expect_equal "$(count_whole ';sparse_frame' sparse_leaf)" 100.000
	expect_match ';_start;.*;run_stacks;sparse_frame;sparse_leaf;' stacks
	expect_match ';on_thread;sparse_frame;sparse_leaf;' stacks
}

# With no followed birth to go by, a thread's top is its thread pointer.
test_large_stacks_system_wide() {
	BACKEND=kmod PERIOD=$((PERIOD * 5)) profile stacks 6 -a
	expect_equal "$(share_among ';(deep|sparse)_leaf;' '\[truncated\]')" 0.000
	expect_match ';on_thread;descend;.*;deep_leaf;' stacks
	expect_match ';on_thread;sparse_frame;sparse_leaf;' stacks
}

# System-wide, because each switch would shift the phase of a timer that follows the task.
both_work_locked_to_the_period() {
	local share
	profile locked 1500 -a
	share=$(share_among ';(early|late)[; ]' ';early[; ]')
	show "work locked to the period gets $share%, of a true 30%"
	[ "$BACKEND" = perf ] || near "$share" 30 early
	expect_between "$share" 0 100
}

# The interrupt that wakes the thread counts for the one that it interrupts: a long period keeps
# that small.
both_short_bursts() {
	local share
	[ "$GUEST" = debug ] || PERIOD=$((PERIOD * 4))
	profile bursts 2500
	share=$(share_among ';(bursty|steady);burn ' ';bursty;')
	show "short bursts get $share%, of a true $(<printed)%"
	[ "$BACKEND" = perf ] || near "$share" "$(<printed)" bursty
	expect_between "$share" 0 100
}

is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }

both_losses_of_a_stalled_reader_balance() {
	local work reader samples lost
	echo 1 >$RING_LIMIT
	spawn taskset 1 "$KNOWN" faults $((PERIOD / 2)) 1500
	work=$!
	wait_for is_stopped $work
	# The command starts once sampling has, and sets the duration.
	mkfifo end
	spawn "$SAMPLETOP" record --backend "$BACKEND" -e page-faults -c 1 -p $work -- \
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

	samples=$(sampletop report --format folded | awk '{ n += $NF } END { print n }')
	term_start 140 30 "$SAMPLETOP replay"
	term_wait 'lost [0-9]'
	lost=$(sed -nE '1s/.*lost ([0-9,]+).*/\1/p' screen | tr -d ,)
	expect_between "$lost" 100 1490 lost
	expect_equal "$samples + $lost = $((samples + lost))" "$samples + $lost = 1500"
	sampletop report --view health | tr -d , >sheet
	expect_match "\\b$lost\\b" sheet
}

both_frame_pointers_and_no_stacks() {
	profile shares 100 --call-graph none
	expect_between "$(folded_share '^known;burn [0-9]' stacks)" 30 100 burn
	expect_no_match ';.*;' stacks
	profile shares 100 --call-graph fp
	expect_match ';burn [0-9]' stacks
	expect_match ';vfs_read_\[k\];' stacks
}

both_modes_can_be_left_out() {
	profile shares 100 -e cpu-clock:u
	expect_no_match '_\[k\]' stacks
	profile shares 100 -e cpu-clock:k
	expect_equal "$(folded_share '_\[k\] [0-9]' stacks)" 100.000
}

# The emulated PMU can lose an interrupt while the default counters share it.
test_a_group_through_the_module() {
	local leader=cpu-clock member=task-clock
	[ "$GUEST" != arm64 ] || leader=cycles member=instructions
	BACKEND=kmod profile shares 1000 -e "{$leader,$member}" --count task-clock
	expect_shares ';run_shares;'
	sampletop report --event $member --format folded --weight period >stacks
	expect_shares ';run_shares;'
}

# The kernel's killer takes the sleeper, which has asked for it.
test_running_out_of_memory_pauses_the_module_and_says_so() {
	[ -e /proc/sysrq-trigger ] || skip "this kernel has no SysRq to call the OOM killer with"
	spawn choom -n 1000 -- sleep 600
	wait_for grep -q 1000 "/proc/$!/oom_score_adj"
	sampletop record --backend kmod -c "$PERIOD" -- sh -c \
		"echo f >/proc/sysrq-trigger; sleep 6; exec $KNOWN shares $PERIOD 100"
	sampletop report --view health | tr -s ' \n' ' ' >sheet
	expect_match 'ran out of memory: sampling paused.*resumed after [34]' sheet
	sampletop report --format folded >stacks
	expect_match ';burn' stacks
}

# backend_of FLAG...: the one that a recording names
backend_of() { sampletop record "$@" -- true 2>&1 | sed -nE 's/^Samples:.*\((kmod|perf)\).*/\1/p'; }

test_auto_chooses_and_kmod_never_falls_back() {
	expect_equal "$(backend_of)" kmod
	expect_equal "$(backend_of -e page-faults)" perf
	expect_status 2 sampletop record --backend kmod -e cpu-clock,page-faults -- true
	expect_match 'one event.*--backend perf' err
	expect_status 1 sampletop record --backend kmod -F 60000 -- true
	expect_match '50000 Hz at most' err
	rmmod sampletop
	expect_status 1 sampletop record --backend kmod -- touch ran
	mv err refusal
	backend_of >chosen
	insmod "$GUEST_MODULE"
	expect_match 'module is not loaded.*make kmod' refusal
	expect_equal "$(<chosen)" perf
	[ ! -e ran ] || fail "the command ran"
}

test_a_plain_user_is_told_of_paranoid_3() {
	set_kernel perf_event_paranoid=3
	expect_status 1 as_nobody_with perfmon sampletop record -- true
	expect_match 'paranoid is 3.*even with CAP_PERFMON' err
	expect_status 1 as_nobody sampletop record -- touch ran
	expect_match 'perf_event_paranoid is 3.*sudo' err
	expect_equal "$(echo *)" 'err out'
	follow_advice err
	as_nobody sampletop record -- true
	expect_status 1 as_nobody sampletop record --backend kmod -- true
	expect_match 'CAP_PERFMON.*run with sudo' err
}

test_kernel_time_without_its_addresses() {
	set_kernel perf_event_paranoid=2
	as_nobody_with perfmon sampletop record --backend kmod -c $PERIOD -- "$KNOWN" shares $PERIOD 200
	sampletop report --format folded >stacks
	expect_match ';read_zeros;.*_\[k\] [0-9]' stacks
	expect_no_match 'vfs_read' stacks
	sampletop report --view health >sheet
	expect_match CAP_SYSLOG sheet
}

# KASAN is there to check the module, and makes each test take a minute.
BACKENDS=(kmod perf)
[ "$GUEST" != debug ] || BACKENDS=(kmod)
for name in $(compgen -A function both_); do
	for BACKEND in "${BACKENDS[@]}"; do
		eval "test_${name#both_}_by_$BACKEND() { BACKEND=$BACKEND $name; }"
	done
done

run_tests
