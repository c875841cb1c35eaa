#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What is captured: known samples and shares, whole stacks, and tasks that come and go.
# needs: python3 util-linux
# shellcheck source=tests/lib.sh disable=SC2094,SC2016
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/capture.bash
. "$ROOT/tests/capture.bash"

test_inlined_and_deep_paths() {
	sampletop "${FAULTS[@]}" -- "$(workload paths)"
	expect_known_paths
	# Recursion counts once in a total.
	sampletop report --function leaf --format csv >csv
	expect_equal "$(awk -F, '$1 == "nest" { print $5 + 0 }' csv)" 10
}

test_paths_as_a_plain_user_with_little_locked_memory() {
	plain_user "${FAULTS[@]}" -- "$(workload paths)"
	expect_known_paths
}

test_other_call_graphs() {
	sampletop "${FAULTS[@]}" --call-graph none -- "$(workload paths)"
	fold
	expect_equal "$(counts '^paths;leaf ' ';main;')" '100 0'
	"${CC:-cc}" -O0 -fno-omit-frame-pointer -o pointers "$ROOT/tests/workloads/paths.c"
	sampletop "${FAULTS[@]}" --call-graph FP -- ./pointers
	fold
	expect_equal "$(counts ';main;large;leaf ' ';main;medium;leaf ')" '60 30'
}

test_kernel_frames_join_user_frames() {
	need_root 'sample the kernel'
	sampletop "${FAULTS[@]}" -- "$(workload paths)"
	fold
	expect_equal "$(counts ';_start;.*;main;read_zeros;.*read;.*;vfs_read_.k.;')" 5
}

test_python_stacks_reach_main() {
	sampletop "${FAULTS[@]}" -- /usr/bin/python3 -Sc 'import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
def nest(levels): return sorted([levels - 1], key=nest) if levels else library.late_library()
nest(5)' "$SUITE_TMP/late.so"
	fold
	expect_equal "$(counts ';_start;.*;Py_BytesMain;.*;late_library ')" 16
}

test_statistical_shares_and_rate() {
	sampletop record -q -e cpu-clock -- "$(workload shares)" 1.2
	fold --weight samples
	local all
	all=$(counts ';main;cycle;')
	expect_share "$(counts ';main;cycle;large;spin')" "$all" 60 large
	expect_share "$(counts ';main;cycle;medium;folded_in_.i.;spin')" "$all" 30 medium
	expect_share "$(counts ';main;cycle;small;nest;.*;spin')" "$all" 10 small
	expect_share "$(counts '^[^;]*;.truncated.')" "$all" 0 'cut stacks'
	expect_share "$all" 2400 50 'samples, of twice those that are due'
}

test_statistical_kernel_time_that_is_not_sampled_has_a_row() {
	plain_user record -q -- sh -c 'ulimit -t 1; exec dd if=/dev/urandom of=/dev/null bs=1M' ||
		expect_equal $? 137
	sampletop report >text
	# /proc splits the second of CPU time by at least 100 ticks.
	expect_share "$(sed -n 's/^ *~\?\([0-9]*\)\.[0-9]%.*\[kernel, not sampled\].*/\1/p' text)" 100 100
}

# The milliseconds that the target's clock counted
cpu_time() { sampletop report --format json | jq '(.user_ns + .kernel_ns) / 1e6 | floor'; }

# At 10 Hz these are too few to start the fast clock, and none lives to see a tick.
test_time_in_tasks_too_short_to_be_sampled_has_a_row() {
	sampletop record -q --backend perf -e cpu-clock -F 10 -- "$(workload brief)" 520 0 >used
	fold
	expect_between "$(counts '^brief;.short tasks, not sampled. ')" $(($(cat used) / 100000)) \
		$(($(cpu_time) / 100))
	shows '^Warning:.*short tasks, not sampled'
}

test_statistical_short_tasks_are_sampled() {
	local record=(record -q --backend perf -e cpu-clock --call-graph none)
	sampletop "${record[@]}" -o before -- "$(workload brief)" 0 300 >/dev/null
	sampletop "${record[@]}" -- taskset -c "$(first_cpu)" "$(workload brief)" 1000 300 >/dev/null
	fold --weight samples
	[ "$(sampletop report --format json | jq .kernel_sampled)" = false ] ||
		expect_share "$(counts .)" $((2 * $(cpu_time))) 50 'samples, of twice those that are due'
	# On its one CPU, a thread misses half a fast tick: a twentieth of a sample, not most of its life.
	expect_share "$(counts ';.short tasks, not sampled. ')" 1000 5 'missed samples, of the threads'
	expect_status 1 sampletop diff before sampletop.data --fail-above 10
	expect_match 'more than --fail-above' err
}

test_a_short_process_has_its_time_from_a_clock() {
	sampletop record -q --backend perf -e cpu-clock -F 1 -- sh -c "$(workload brief) 0 30; true" >/dev/null
	sampletop report --view processes --format json >json
	expect_between "$(jq '.rows[] | select(.process | test("^brief")) | .running_ns / 1e6' json)" \
		25 $(($(cpu_time) + 1))
}

test_a_rate_and_a_period_set_the_weights() {
	local flag samples
	for flag in -F200 -c5000000; do
		sampletop record -q -e cpu-clock --backend perf "$flag" -- "$(workload shares)" 0.05
		fold
		samples=$(counts .)
		fold --weight period
		expect_equal "$(counts .)" $((samples * 5000000))
		[ "$samples" -gt 0 ]
	done
}

# The kernel lowers its limit by itself.
test_the_highest_rate() {
	local limit=(awk '{ print ($1 < 100000 ? $1 : 100000) }' /proc/sys/kernel/perf_event_max_sample_rate)
	local before
	before=$("${limit[@]}")
	sampletop record -q --backend perf -e cpu-clock -F ' Max' --call-graph none -- true
	sampletop report >text
	expect_between "$(grep -oE '[0-9,]+ Hz' text | sed -n 1p | tr -d ', Hz')" "$("${limit[@]}")" "$before"
}

# start_waiting PROGRAM ARGUMENT...: a workload that prints a line, and then waits for one
start_waiting() {
	mkfifo input
	"$@" <>input >ready &
	wait_for test -s ready
}

# attach FLAG...: records its page faults from that line until it ends
attach() {
	sampletop "${FAULTS[@]}" "$@" -- sh -c 'echo $PPID >profiler.pid; echo >input; exec sleep 600'
	fold
}

latecomers() {
	counts ';start_thread;early_thread ' ';main;run_child;early_child ' ';main;main_thread ' \
		';start_thread;late_thread ' ';main;run_child;late_child ' ';main;late_library '
}

test_attaching_follows_later_threads_children_and_libraries() {
	start_waiting "$(workload latecomers)" "$SUITE_TMP/late.so"
	attach -p " $!, $!"
	expect_equal "$(latecomers)" '11 0 13 14 15 16'
}

test_descendants_adds_the_children_that_exist() {
	start_waiting "$(workload latecomers)" "$SUITE_TMP/late.so"
	attach -p $! --descendants
	expect_equal "$(latecomers)" '11 12 13 14 15 16'
}

test_attaching_to_one_thread_leaves_out_the_others() {
	start_waiting "$(workload latecomers)" "$SUITE_TMP/late.so"
	attach -t "$(cat ready)"
	expect_equal "$(latecomers)" '11 0 0 0 0 0'
}

# The name is longer than the kernel keeps, and a bystander's starts with the same 15 bytes.
test_a_name_selects_every_process_that_has_it() {
	local name="st$BASHPID with a long name"
	cp "$(workload latecomers)" "$name"
	cp /bin/sleep "$name too"
	spawn "./$name too" 600
	start_waiting "./$name" "$SUITE_TMP/late.so"
	attach -p " ${name^^} "
	expect_equal "$(latecomers)" '11 12 13 14 15 16'
	shows '^Target: .* and 1 more'
}

test_threads_that_start_while_attaching_count_once() {
	start_waiting "$(workload relay)"
	attach -p $!
	expect_equal "$(counts ';last_lap ')" 80
}

test_each_process_keeps_its_arguments() {
	mkfifo one two
	# A growing file can be read once it has a sample, which a clock may never give here.
	spawn "$SAMPLETOP" "${FAULTS[@]}" -- sh -c 'cat one & cat two; wait'
	wait_for test -s sampletop.data
	wait_for shows ' cat one$' --view processes
	wait_for shows ' cat two$' --view processes
	: >one
	: >two
	wait $!
}

test_a_program_that_waits_is_called_blocked() {
	spawn sleep 600
	wait_for grep -q nanosleep "/proc/$!/wchan"
	sampletop -p $! --duration 0.3 >text
	expect_match 'blocked.*--off-cpu' <(tr '\n' ' ' <text)
}

test_an_idle_target_with_busy_children_is_told_so() {
	mkfifo begin end
	spawn sh -c '{ read -r _ <begin; "$1" 0.1; : >end; exec sleep 600; } & exec sleep 600' \
		sh "$(workload shares)"
	wait_for grep -q nanosleep "/proc/$!/wchan"
	expect_status 0 sampletop record -p $! -- sh -c 'echo >begin; cat end'
	expect_equal "$(grep -c 'children that started earlier (1 in all) are busy.*--descendants' err)" 1
	expect_no_match 'mostly blocked' err
}

test_a_thread_that_was_already_blocked_shows_with_its_stack() {
	spawn sleep 600
	wait_for grep -q nanosleep "/proc/$!/wchan"
	[ "$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0)" -eq 0 ] ||
		need_root 'read the stack of a process that it did not start'
	sampletop record -q --off-cpu -p $! --duration 0.2
	fold --event off-cpu
	expect_equal "$(counts '^sleep;.*__libc_start_main;.*nanosleep')" \
		"$(sampletop report --format json | jq '.elapsed_ns / 1000')"
}

test_blocked_time_of_a_plain_user() {
	local least most program
	program=$(workload waiter)
	mkfifo input
	plain_user record -q --off-cpu -- "$program" <>input >bounds &
	wait_for test -s sampletop.data
	wait_for shows ';blocked_here;.*read' --event off-cpu --format folded
	echo >input
	wait $!
	read -r least most <bounds
	fold --event off-cpu --tid "$(sampletop report --event off-cpu --by thread --format csv |
		sed -n '2,$s/.*(\([0-9]*\)).*/\1/p' | sort -n | tail -n 1)" 2>err
	expect_between "$(counts .)" "$least" "$most" microseconds
	expect_match 'stacks of blocked threads are read from /proc' err
}

test_samples_lost_to_a_stalled_reader_are_counted() {
	"$SAMPLETOP" "${FAULTS[@]}" --count page-faults -- /usr/bin/python3 -Sc 'import mmap, os, signal
os.kill(os.getppid(), signal.SIGSTOP)
for _ in range(3000): mmap.mmap(-1, 4096)[0] = 1
os.kill(os.getppid(), signal.SIGCONT)'
	sampletop report >text
	sampletop report --view counters --format json >json
	local samples lost
	samples=$(sed -n 's/^Samples: *\([0-9,]*\).*/\1/p' text | tr -d ,)
	lost=$(sed -n 's/^Samples:.* lost \([0-9,]*\).*/\1/p' text | tr -d ,)
	[ "$lost" -gt 0 ]
	expect_equal $((samples + lost)) "$(jq '.rows[0].raw' json)"
}

test_lost_mappings_are_read_again_from_proc() {
	cat >storm.py <<-'END'
		import ctypes, mmap, os, signal, sys
		os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
		os.kill(os.getppid(), signal.SIGSTOP)
		for _ in range(12000):
		    mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC).close()
		library = ctypes.CDLL(sys.argv[1])
		os.kill(os.getppid(), signal.SIGCONT)
		input()
		library.late_library()
	END
	mkfifo input
	"$SAMPLETOP" "${FAULTS[@]}" -- /usr/bin/python3 -S storm.py "$SUITE_TMP/late.so" <>input &
	wait_for shows 'Task records lost +[1-9]' --view health
	echo >input
	wait $!
	fold
	expect_equal "$(counts 'Py_BytesMain;.*;late_library ')" 16
}

test_a_program_that_the_kernel_hides_from_a_plain_user_is_named() {
	install -m 111 /bin/true sealed
	plain_user record -q -- sh -c './sealed; ./sealed; /bin/true'
	sampletop report >text 2>&1
	expect_match 'ended the profiling of sealed' text
	expect_no_match 'ended the profiling of (sh|true)' text
}

test_two_events_that_one_switch_feeds_stay_separate() {
	need_root 'sample switches'
	sampletop record -q --backend perf -e cs -c 1 --off-cpu --call-graph none -- "$(workload naps)"
	fold --event off-cpu
	expect_no_match 'no stack' folded
	expect_match schedule folded
	expect_equal "$(samples_of cs sampletop.data)" "$(samples_of off-cpu sampletop.data)"
}

run_tests
