#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The views of processes, CPUs, VMs and counters, on recordings of known programs. Their arithmetic
# is tested in tests/unit/query_views_test.c.
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"

suite_setup() {
	need_profiling
	workload hopper
	record_faults "$SUITE_TMP/two_cpus.data" "$(workload two_cpus)" >"$SUITE_TMP/cpus"
	sampletop record -q -o "$SUITE_TMP/threads.data" -- \
		sh -c '"$0" 1 & "$0" 1; wait' "$(workload contended)"
}

# use NAME: makes that recording of suite_setup this test's sampletop.data
use() {
	ln -s "$SUITE_TMP/$1.data" sampletop.data
	read -r first second <"$SUITE_TMP/cpus"
}

test_functions_pinned_to_a_cpu_appear_on_that_cpu_only() {
	use two_cpus
	sampletop report --by cpu,function -o by.csv
	expect_equal "$(cells by.csv '@cpu ":" @self_samples' '@function == "on_first_cpu"')" "$first:600"
	expect_equal "$(cells by.csv '@cpu ":" @self_samples' '@function == "on_second_cpu"')" "$second:200"
}

test_each_cpu_names_its_top_process_and_function() {
	use two_cpus
	[ "$first" != "$second" ] || skip "there is one CPU; query_views_test covers this"
	view cpus --function '^on_'
	expect_equal "$(cells cpus.csv '@cpu ":" @top_function' '@samples > 0')" "$first:on_first_cpu $second:on_second_cpu"
	expect_match ',two_cpus \([0-9]+\),on_first_cpu' cpus.csv
	view cpus --cpu " $second, "
	expect_equal "$(cells cpus.csv @cpu)" "$second"
}

# Every page fault was sampled or lost, so the counter must agree with those two.
test_a_recording_holds_the_counts_of_each_cpu() {
	local faults='@event ~ /^page-faults/'
	use two_cpus
	view counters
	view cpus
	expect_equal "$(total counters.csv @scaled "$faults")" "$(total cpus.csv '@samples + @lost')"
	[ "$(nproc --all)" -le 128 ] || return 0
	view counters --cpu "$second"
	expect_equal "$(total counters.csv @scaled "$faults")" "$(total cpus.csv '@samples + @lost' "@cpu == $second")"
}

# is_stopped PID: it is stopped, and the scheduler has taken it off its CPU
is_stopped() { grep -q '^State:.T' "/proc/$1/status" && [ "$(cat "/proc/$1/wchan")" != 0 ]; }

# Two processes compete for one CPU. They are stopped before and after, so their times stand still.
test_running_and_runnable_times_are_the_schedulers() {
	local pid pids=() profiler running runnable running_after runnable_after
	use two_cpus
	for _ in 1 2; do
		spawn taskset -c "$first" sh -c 'kill -STOP $$; i=0; while [ $((i += 1)) -lt 100000 ]; do :; done; kill -STOP $$'
		pids+=($!)
		wait_for is_stopped $!
		cat "/proc/$!/schedstat" >"before.$!"
	done
	mkfifo finish
	spawn sampletop record -q -o both.data -p "${pids[*]}" -- sh -c ': >started; read -r _ <finish'
	profiler=$!
	wait_for test -e started
	kill -CONT "${pids[@]}"
	for pid in "${pids[@]}"; do wait_for is_stopped "$pid"; done
	echo >finish
	wait "$profiler"
	view processes both.data
	for pid in "${pids[@]}"; do
		read -r running runnable _ <"before.$pid"
		read -r running_after runnable_after _ <"/proc/$pid/schedstat"
		# The first reading begins some nanoseconds before time 0, and that part is left out.
		expect_near "$(cells processes.csv @running_ns "@pid == $pid")" $((running_after - running)) 0.01 running
		expect_near "$(cells processes.csv @runnable_ns "@pid == $pid")" $((runnable_after - runnable)) 0.01 runnable
		expect_equal "$(cells processes.csv @estimate "@pid == $pid")" 0
	done
}

test_statistical_processes_that_have_ended_keep_their_times() {
	local milliseconds
	sampletop record -q -- sh -c '"$0" spin 200 & "$0" spin 600; wait' "$SUITE_TMP/hopper" >cpus
	view processes
	expect_equal "$(cells processes.csv @state)" 'ended ended ended'
	expect_share "$(total processes.csv @samples '@arguments ~ /hopper spin 600$/')" \
		"$(total processes.csv @samples '@process ~ /^hopper/')" 75 "samples of the longer one"
	milliseconds=$(total processes.csv 'int(@running_ns / 1e6)' '@arguments ~ /hopper spin 600$/')
	expect_share "$milliseconds" 1000 60 "its milliseconds in a second"
	view process-tree
	expect_equal "$(cells process-tree.csv '@depth substr(@process, 1, 2)')" '0sh 1ho 1ho'
	view cpus
	expect_equal "$(total cpus.csv 1 "@cpu == $(cut -d' ' -f1 cpus | sed -n 1p) && @user_percent > 0")" 1
}

test_processes_open_into_threads_and_merge_by_name() {
	use threads
	view processes
	expect_equal "$(cells processes.csv @threads '@kind == "process" && (@process ~ /^contended/)')" '12 12'
	expect_equal "$(total processes.csv 1 '@kind == "thread" && @depth == 1')" 24
	view processes --by comm
	expect_equal "$(cells processes.csv @threads '@process == "contended"')" 24
	view processes --by thread --comm waiter
	expect_equal "$(total processes.csv 1 '@tid != @pid')" 6
}

# The kinds come from the names in this kernel's and this libc's stacks.
test_each_wait_has_its_kind_and_its_caller() {
	[ "$(id -u)" -eq 0 ] || skip "the stacks of waits need root; wait_classify_test covers the names"
	local each
	sampletop record -q --off-cpu -- "$(workload blockers)"
	sampletop report --event off-cpu --by function,wait --wait lock,sleep,io,poll -o waits.csv
	for each in epoll:poll poll:poll select:poll sleep:sleep pipe:io mutex:lock condition:lock flock:lock; do
		expect_equal "$(cells waits.csv @wait "@function == \"in_${each%:*}\" && @self_weight > 0")" "${each#*:}"
	done
}

test_every_short_process_has_a_row() {
	sampletop record -q -- sh -c 'i=0; while [ $((i += 1)) -le 300 ]; do /bin/true; done'
	view processes --by comm
	expect_equal "$(cells processes.csv @threads '@process == "true"')" 300
}

test_with_no_vm_the_view_says_so_in_one_line() {
	use threads
	sampletop report --view vms >out
	expect_equal "$(tail -n 2 out)" $'\nNo virtual machine is running in the target; -a watches them all.'
}

test_an_unreadable_symbol_file_stops_the_run_before_it_starts() {
	expect_status 1 sampletop record --guest-symbols web=absent.map -- touch ran
	expect_match 'absent.map: No such file' err
	[ ! -e ran ] || fail "the command ran"
}

test_the_screen_opens_on_the_function_that_waited() {
	term_start 120 30 "$SAMPLETOP replay $ROOT/tests/fixtures/x86-64.data"
	term_wait '%.* spin'
	expect_equal "$(grep -E '% ' screen | grep -oE 'sleeper|nanosleep|schedule|spin' | sed -n 1p)" sleeper
}

# All the samples of this recording are on its second CPU.
test_enter_on_a_row_narrows_the_other_views_and_esc_widens() {
	term_start 120 30 "$SAMPLETOP replay $ROOT/tests/fixtures/x86-64.data"
	term_wait sleeper
	term_keys e
	term_wait '100\.0%.* spin'
	term_keys 5
	term_wait 'Top process'
	term_keys Enter 1
	term_wait 'No sample passes'
	term_keys Escape
	term_wait '100\.0%.* spin'
}

run_tests
