#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The views of processes, CPUs, VMs and counters, on recordings of known programs.
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"

suite_setup() {
	need_profiling
	workload hopper
	workload contended
}

test_functions_pinned_to_a_cpu_appear_on_that_cpu_only() {
	local first second
	sampletop record -q -- "$SUITE_TMP/hopper" spin 600 >cpus
	read -r first second <cpus
	[ "$first" != "$second" ] || skip "there is one CPU"
	sampletop report --by cpu,function -o by.csv
	expect_equal "$(cells by.csv @cpu '@function == "on_first_cpu"')" "$first"
	expect_equal "$(cells by.csv @cpu '@function == "on_second_cpu"')" "$second"
	view cpus
	expect_equal "$(cells cpus.csv @top_function "@cpu == $first")" on_first_cpu
	expect_equal "$(cells cpus.csv @top_function "@cpu == $second")" on_second_cpu
	expect_match ',hopper \([0-9]+\),on_first_cpu' cpus.csv
	expect_between "$(total cpus.csv @user_percent "@cpu == $first")" 5 100 "its share of user time"
	view cpus --cpu " $second, "
	expect_equal "$(cells cpus.csv @cpu)" "$second"
}

test_a_recording_holds_the_counts_of_each_cpu() {
	local first second faults='@event ~ /^page-faults/'
	sampletop record -q -- "$SUITE_TMP/hopper" faults 80000 >cpus
	read -r first second <cpus
	view counters
	expect_near "$(total counters.csv @scaled "$faults")" 80000 2 faults
	[ "$first" != "$second" ] && [ "$(nproc --all)" -le 128 ] || return 0
	view counters --cpu "$second"
	expect_near "$(total counters.csv @scaled "$faults")" 20000 2 "the second CPU's"
}

test_processes_have_their_times_and_keep_their_rows() {
	local life
	sampletop record -q -- sh -c 'sleep 1.3 & "$0" spin 400; wait' "$SUITE_TMP/hopper" >cpus
	view processes
	expect_between "$(total processes.csv @running_ns '@process ~ /^hopper/')" 3.6e8 5.2e8 running
	life=$(total processes.csv '@blocked_ns + @runnable_ns' '@process ~ /^sleep/')
	expect_between "$life" 1.25e9 1e10 "the time that sleep waited"
	expect_equal "$(cells processes.csv @arguments '@process ~ /^sleep/')" 'sleep 1.3'
	expect_equal "$(cells processes.csv @state)" 'ended ended ended'
	view process-tree
	expect_equal "$(cells process-tree.csv '@depth substr(@process, 1, 2)')" '0sh 1ho 1sl'
}

test_a_thread_without_a_cpu_is_runnable_not_blocked() {
	local cpu running
	cpu=$("$SUITE_TMP/hopper" spin 0)
	for _ in 1 2; do spawn taskset -c "${cpu% *}" "$SUITE_TMP/hopper" steady 1000000000000; done
	sampletop record -q -p "$(jobs -p)" --duration 1
	view processes
	running=$(total processes.csv @running_ns)
	expect_between "$(total processes.csv @runnable_ns)" "$((running * 8 / 10))" 1e11 runnable
	expect_between "$(total processes.csv @blocked_ns)" 0 "$(($(total processes.csv @runnable_ns) / 3))" blocked
}

test_processes_open_into_threads_and_merge_by_name() {
	sampletop record -q -- sh -c '"$0" 4 & "$0" 4; wait' "$SUITE_TMP/contended" >waited
	view processes
	expect_equal "$(cells processes.csv @threads '@kind == "process" && (@process ~ /^contended/)')" '12 12'
	expect_equal "$(total processes.csv 1 '@process ~ /^pool/ && @depth == 1')" 16
	view processes --by comm
	expect_equal "$(cells processes.csv @threads '@process == "contended"')" 24
	view processes --by thread --comm waiter
	expect_equal "$(total processes.csv 1 '@tid != @pid')" 6
}

test_the_screen_opens_on_the_callers_of_a_contended_lock() {
	[ "$(id -u)" -eq 0 ] || skip "the stacks of waits need root"
	sampletop record -q --off-cpu -- "$SUITE_TMP/contended" 10 >waited
	term_start 120 30 "$SAMPLETOP replay"
	term_wait audit_ledger
	expect_equal "$(grep -m1 -oE 'post_entry|_ledger|pool_wait|schedule' screen | head -n 1)" post_entry
}

test_every_short_process_has_a_row() {
	sampletop record -q -- sh -c 'i=0; while [ $((i += 1)) -le 300 ]; do /bin/true; done'
	view processes --by comm
	expect_equal "$(cells processes.csv @threads '@process == "true"')" 300
}

test_with_no_vm_the_view_says_so_in_one_line() {
	sampletop record -q -- true
	sampletop report --view vms >out
	expect_equal "$(tail -n 2 out)" $'\nNo virtual machine is running in the target; -a watches them all.'
}

test_an_unreadable_symbol_file_stops_the_run_before_it_starts() {
	expect_status 1 sampletop record --guest-symbols web=absent.map -- touch ran
	expect_match 'absent.map: No such file' err
	[ ! -e ran ] || fail "the command ran"
}

test_enter_on_a_row_narrows_the_other_views_and_esc_widens() {
	local first second
	sampletop record -q -- "$SUITE_TMP/hopper" spin 400 >cpus
	read -r first second <cpus
	[ "$first $second" = '0 1' ] || skip "CPUs 0 and 1 are not both allowed"
	term_start 120 30 "$SAMPLETOP replay"
	term_wait on_second_cpu
	term_keys 5
	term_wait 'Top process'
	term_keys Down Enter 1
	term_wait '(9[0-9]|100)\.[0-9]%.*on_second_cpu'
	expect_no_match on_first_cpu screen
	term_keys Escape
	term_wait on_first_cpu
}

test_under_sanitizers() {
	local name
	"$BUILD/san/sampletop" record -q -- sh -c '"$0" 3; true' "$SUITE_TMP/contended" >waited
	for name in processes process-tree cpus vms counters; do
		"$BUILD/san/sampletop" report --view $name >>out
	done
	expect_match 'pool \([0-9]+\)' out
}

run_tests
