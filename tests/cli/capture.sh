#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What is captured: known shares, whole stacks, and tasks that come and go.
# needs: python3 util-linux
# shellcheck source=tests/lib.sh disable=SC2094
. "$(dirname "$0")/../lib.sh"

suite_setup() {
	need_profiling
	workload shares >/dev/null
	# A plain user may not be able to reach the source tree.
	cp "$SAMPLETOP" "$ROOT/tests/workloads/interp.py" "$SUITE_TMP"
	echo 'volatile long n; void late_library(void) { while (n < 100000000) n++; }' |
		"${CC:-cc}" -O2 -shared -fPIC -o "$SUITE_TMP/late.so" -x c -
}

fold() { sampletop report --format folded "$@" >folded; }

# plain_user [prlimit's flags] -- ARGUMENT...: sampletop as the user nobody
plain_user() {
	[ "$(id -u)" -eq 0 ] || skip "only root can become the user nobody"
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -eq 2 ] || skip "perf_event_paranoid is not 2"
	prlimit "$1" setpriv --reuid=65534 --regid=65534 --clear-groups "$SUITE_TMP/sampletop" "${@:2}"
}

expect_known_shares() {
	fold
	expect_between "$(folded_share ';main;cycle;large;spin' folded)" 57 63 large
	expect_between "$(folded_share ';main;cycle;medium;folded_in_.i.;spin' folded)" 27 33 medium
	awk -F';' '{ n = 0; for (i = 1; i <= NF; i++) n += $i == "nest"; print n "x" $0 }' folded >depths
	expect_between "$(folded_share '^200x.*;main;cycle;small;nest;.*;spin' depths)" 7 13 small
}

# expect_whole LEAST_PERCENT
expect_whole() {
	expect_between "$(folded_share '^[^;]*;.truncated.' folded)" 0 "$(bc <<<"100 - $1")" "cut share"
}

expect_few_lost() {
	local samples lost
	sampletop report >text
	samples=$(sed -n 's/^Samples: *\([0-9,]*\).*/\1/p' text | tr -d ,)
	lost=$(sed -n 's/^Samples:.* lost \([0-9,]*\).*/\1/p' text | tr -d ,)
	expect_between "$lost" 0 $((samples / 200)) "lost samples"
}

# Leaves out the loader's start and the exit, which are outside Py_BytesMain.
expect_python_whole() {
	fold
	grep -avE ';(_dl_start|_dl_init|exit|do_exit_.k.|[a-z_0-9]*execve_.k.)[; ]' folded >running
	expect_between "$(folded_share ';Py_BytesMain' running)" "$1" 100 "share under Py_BytesMain"
}

test_known_shares_with_inlined_and_deep_paths() {
	sampletop record -q -- "$(workload shares)" 3
	expect_known_shares
	expect_whole 99.9
}

test_known_shares_as_a_plain_user() {
	plain_user --memlock=8388608 record -q -- "$(workload shares)" 3
	expect_known_shares
	expect_whole 99.5
	expect_few_lost
}

test_known_shares_with_little_locked_memory() {
	plain_user --memlock=65536 record -q -- "$(workload shares)" 3
	expect_known_shares
	expect_whole 99.5
	expect_few_lost
}

test_root_that_may_lock_little_memory() {
	setpriv --bounding-set=-ipc_lock true || skip "this needs root"
	prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock \
		"$SAMPLETOP" record -q --backend perf -- "$(workload shares)" 0.2
	fold
	expect_match ';main;cycle;large;spin' folded
}

test_python_stacks_reach_main() {
	sampletop record -q -- /usr/bin/python3 "$SUITE_TMP/interp.py" 30
	expect_python_whole 99.9
}

test_python_stacks_with_little_locked_memory() {
	plain_user --memlock=65536 record -q -- /usr/bin/python3 "$SUITE_TMP/interp.py" 30
	expect_python_whole 99.5
	expect_few_lost
}

test_kernel_time_that_is_not_sampled_has_a_row() {
	plain_user --memlock=65536 record -q -- dd if=/dev/urandom of=/dev/null bs=1M count=200
	sampletop report >text
	expect_match '^ *~?(9[0-9]|100)\.[0-9]%.*\[kernel, not sampled\]' text
}

test_kernel_frames_join_user_frames() {
	[ "$(id -u)" -eq 0 ] || skip "only root may sample the kernel"
	sampletop record -q -- dd if=/dev/urandom of=/dev/null bs=1M count=100
	fold
	expect_between "$(folded_share ';__libc_start_main;.*read;.*;vfs_read_.k.;' folded)" 80 100
}

test_recursion_counts_once() {
	sampletop record -q -- "$(workload shares)" 1
	sampletop report --format csv >csv
	expect_between "$(awk -F, '$1 == "nest" { print $5 }' csv)" 5 15 "nest's total"
}

test_rate_and_period() {
	sampletop record -q -e cpu-clock -F 200 -- "$(workload shares)" 1
	fold
	expect_between "$(awk '{ n += $NF } END { print n }' folded)" 150 250 samples
	sampletop record -q -e cpu-clock -c 10000000 -- "$(workload shares)" 1
	fold --weight period
	expect_between "$(awk '{ printf "%.0f\n", n += $NF / 1e6 }' folded | tail -1)" 750 1250 ms
}

test_other_call_graphs() {
	sampletop record -q --call-graph none -- "$(workload shares)" 0.3
	fold
	expect_between "$(folded_share '^shares;spin ' folded)" 85 100
	"${CC:-cc}" -O0 -fno-omit-frame-pointer -o pointers "$ROOT/tests/workloads/shares.c"
	sampletop record -q --call-graph FP -- ./pointers 0.5
	fold
	expect_between "$(folded_share ';main;cycle;large;spin' folded)" 50 70
}

test_attaching_follows_later_threads_children_and_libraries() {
	mkfifo input
	"$(workload latecomers)" "$SUITE_TMP/late.so" <>input >tid &
	local pid=$! name
	wait_for test -s tid
	spawn "$SAMPLETOP" record -q -p " $pid, $pid"
	wait_for sampletop report --function first_thread --format folded -o first 2>/dev/null
	echo >input
	wait $!
	fold
	for name in first_thread second_thread late_thread 'main;late_child' 'main;late_library'; do
		expect_match ";$name" folded
	done
	expect_whole 99
}

test_threads_that_start_while_attaching_count_once() {
	mkfifo input
	"$(workload relay)" <>input >ready &
	wait_for test -s ready
	spawn "$SAMPLETOP" record -q -e cpu-clock -p $!
	wait_for sampletop report --function start_thread -o first 2>/dev/null
	echo >input
	wait $!
	sampletop report --function last_lap --by thread --format csv >csv
	expect_equal "$(awk -F, 'NR > 1 && $2 > 75 && $2 < 150' csv | wc -l)" 8
}

test_attaching_to_one_thread_leaves_out_the_others() {
	mkfifo input
	"$(workload latecomers)" "$SUITE_TMP/late.so" <>input >tid &
	local pid=$!
	wait_for test -s tid
	sampletop record -q -t "$(cat tid)" -- sleep 0.7
	fold
	expect_between "$(folded_share ';first_thread' folded)" 99 100
	kill -0 "$pid"
}

test_each_process_keeps_its_arguments() {
	sampletop record -q -- sh -c "$(workload shares) 0.1; $(workload shares) 0.6; true"
	sampletop report --view processes >text
	expect_match 'shares 0\.1' text
	expect_match 'shares 0\.6' text
	sampletop report --by process --format csv >csv
	expect_between "$(awk -F, 'NR == 2 && /^shares \([0-9]+\),/ { print $4 }' csv)" 75 95
}

test_a_program_that_waits_is_called_blocked() {
	sampletop -- sh -c 'sleep 1.5; true' >text
	expect_match 'blocked.*--off-cpu' <(tr '\n' ' ' <text)
}

test_a_thread_that_was_already_blocked_shows_with_its_stack() {
	[ "$(id -u)" -eq 0 ] || skip "only root may read the stack of a process that it did not start"
	spawn sleep 600
	wait_for grep -q nanosleep "/proc/$!/wchan"
	sampletop record -q --off-cpu -p $! --duration 1.2
	fold --event off-cpu
	expect_match '^sleep;.*__libc_start_main;.*nanosleep' folded
	expect_between "$(awk '{ n += $NF } END { print n }' folded)" 1100000 9000000 microseconds
}

test_samples_lost_to_a_stalled_reader_are_counted() {
	"$SAMPLETOP" record -q -e cpu-clock -- sh -c \
		"kill -STOP \$PPID; $(workload shares) 1.5; kill -CONT \$PPID"
	sampletop report >text
	local samples lost
	samples=$(sed -n 's/^Samples: *\([0-9,]*\).*/\1/p' text | tr -d ,)
	lost=$(sed -n 's/^Samples:.* lost \([0-9,]*\).*/\1/p' text | tr -d ,)
	expect_between "$lost" 500 1800 lost
	expect_between $((samples + lost)) 1200 1800 "samples and losses"
}

test_lost_mappings_are_read_again_from_proc() {
	cat >storm.py <<-'END'
		import ctypes, mmap, os, signal, sys, time
		os.kill(os.getppid(), signal.SIGSTOP)
		for _ in range(40000):
		    mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC).close()
		library = ctypes.CDLL(sys.argv[1])
		os.kill(os.getppid(), signal.SIGCONT)
		time.sleep(1)
		library.late_library()
	END
	"$SAMPLETOP" record -q -- taskset -c 0 /usr/bin/python3 storm.py "$SUITE_TMP/late.so"
	fold
	expect_match 'Py_BytesMain;.*;late_library' folded
	sampletop report --view health >text
	expect_match 'Task records lost +[1-9]' text
}

test_under_sanitizers() {
	[ -x "$BUILD/san/sampletop" ] || skip "the program was not built with sanitizers"
	"$BUILD/san/sampletop" record -q --off-cpu -e '{cpu-clock,page-faults}' -- \
		sh -c "$(workload shares) 0.3 & /usr/bin/python3 $SUITE_TMP/interp.py 1; wait"
	"$BUILD/san/sampletop" replay >text
	expect_match spin text
}

test_a_program_that_the_kernel_hides_from_a_plain_user_is_named() {
	install -m 711 /bin/true sealed
	plain_user --core=0 record -q -- sh -c './sealed; ./sealed; /bin/true'
	sampletop report >text 2>&1
	expect_match 'ended the profiling of sealed' text
	expect_no_match 'ended the profiling of (sh|true)' text
}

# samples_of EVENT FILE [FILTER...]
samples_of() {
	sampletop report "${@:2}" --by event --format csv |
		awk -F, -v event="$1" '$1 == event { n = $2 } END { print n + 0 }'
}

test_two_events_that_one_switch_feeds_stay_apart() {
	[ "$(id -u)" -eq 0 ] || skip "only root can sample switches"
	sampletop record -q --backend perf -e cs -c 1 --off-cpu -- "$(workload naps)"
	sampletop report --event off-cpu --format folded >folded
	expect_between "$(folded_share ';main;' folded)" 50 100 'waits with stacks'
	expect_between "$((100 * $(samples_of cs sampletop.data) / $(samples_of off-cpu sampletop.data)))" \
		85 115 'switches for 100 waits'
}

test_two_profilers_of_one_process_both_get_its_switches() {
	local file record=("$SAMPLETOP" record -q --backend perf -e cpu-clock -F 20 --off-cpu)
	[ "$(id -u)" -eq 0 ] || skip "only root can sample switches"
	"${record[@]}" -o outer -- "${record[@]}" -o inner -- "$(workload naps)"
	for file in outer inner; do
		expect_between "$(samples_of cpu-clock $file --comm naps)" 0 100 "clock samples in $file"
		sampletop report $file --event off-cpu --comm naps --format folded >folded
		expect_between "$(folded_share ';main;' folded)" 50 100 "waits with stacks in $file"
	done
}

test_in_a_time_namespace() {
	local offset
	unshare --time --fork true || skip "this user cannot make a time namespace"
	for offset in 100000 -20; do
		unshare --time --fork --monotonic=$offset --boottime=5000 \
			"$SAMPLETOP" record -q -- sh -c "sleep 0.3; exec $(workload shares) 0.2"
		fold --time 0.25,
		expect_between "$(folded_share ';main;cycle;' folded)" 80 100
		fold --time ,0.25
		expect_no_match ';main;cycle;' folded
		expect_between "$(sampletop report --format json | jq .elapsed_ns)" 5e8 6e10 elapsed
	done
}

test_the_highest_rate() {
	sampletop record -q --backend perf -e cpu-clock -F ' Max' --call-graph none -- true
	sampletop report >text
	expect_between "$(grep -oE '[0-9,]+ Hz' text | head -n 1 | tr -d ', Hz')" \
		"$(awk '{ print ($1 < 100000 ? $1 : 100000) }' /proc/sys/kernel/perf_event_max_sample_rate)" \
		100000 rate
}

test_blocked_time_of_a_plain_user_has_durations_and_says_why_no_stacks() {
	plain_user --core=0 record -q --off-cpu -- sleep 0.3
	fold --event off-cpu 2>err
	expect_between "$(awk '{ n += $NF } END { print n }' folded)" 290000 9000000 microseconds
	expect_match 'Blocked time has durations only' err
}

run_tests
