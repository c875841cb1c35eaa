#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --calls, on programs that make known numbers of calls. tests/guest/suites/calls.sh has the rest.
# needs: g++
# shellcheck source=tests/calls.bash
. "$(dirname "$0")/../calls.bash"

test_awkward_shapes_with_uprobes() { check_shapes_with_uprobes --backend perf; }
test_awkward_shapes_with_breakpoints() { check_shapes_with_breakpoints; }

# The workload's times inside and around each call bound ours, and so their sorted lists do too.
both_each_request_lies_within_the_servers_own_times() {
	time_calls handle -- "$(workload server)" 40 2 100
	mv out measured
	expect_calls handle=40/0
	sampletop report calls.data --view longest --format json --limit 0 |
		jq '.rows[].duration_ns' | sort -n >ours
	paste <(cut -d' ' -f2 measured | sort -n) ours <(cut -d' ' -f3 measured | sort -n) >all
	awk 'NF != 3 || $1 > $2 || $2 > $3 { print; bad = 1 } END { exit bad || NR != 40 }' all
	sampletop report calls.data --event calls --format folded >stacks
	expect_match ';main;serve;handle ' stacks
	[ "$(call_column handle probe_cost_ns)" -gt 0 ] || fail "the probes' cost is not shown"
}

test_a_call_that_hangs_until_an_exit_is_open_and_slow() {
	use_uprobes
	time_calls stuck --off-cpu -- "$(workload calls)" stuck
	expect_equal "$(call_column stuck open)" 1
	sampletop report calls.data --in-calls stuck:p99 --format folded >stacks
	expect_match ';stuck;usleep;' stacks
}

test_a_wait_outside_a_call_shows_that_longjmp_has_left_it() {
	use_uprobes
	start_stepping "$(workload calls)" wait jumper wait
	attach jumper --off-cpu
	echo >&3
	wait_for has_waited 2
	wait_for grep -q '^State:.S' "/proc/$TARGET/status"
	detach
	expect_calls jumper=10/5
}

build_plugin() {
	"${CC:-cc}" -O2 -shared -fPIC -DPLUGIN -o libplugin.so "$ROOT/tests/workloads/calls.c"
}

both_a_library_that_loads_while_a_command_starts_is_counted_whole() {
	build_plugin
	time_calls in_plugin -- "$(workload calls)" load=./libplugin.so untraced plugin
	expect_calls in_plugin=10/0
	expect_no_match 'not counted' err
}

# The loading process is a child, which nothing holds while probes are placed.
test_a_library_named_by_its_path_is_counted_whole_whenever_it_loads() {
	use_uprobes
	build_plugin
	time_calls ./libplugin.so:in_plugin -- "$(workload calls)" child exec load=./libplugin.so plugin
	expect_calls in_plugin=10/0
	expect_no_match 'not counted' err
}

test_breakpoints_tell_that_each_later_program_has_a_gap() {
	use_breakpoints
	time_calls plain -- "$(workload calls)" child exec plain
	expect_match 'Calls of plain in the first .* not counted, nor the first ones in each later' err
}

# attach FUNCTIONS [FLAG...]: to $TARGET, once that waits; the profiler's pid is then in $PROFILER
attach() {
	wait_for has_waited 1
	spawn "${AS[@]}" "$SUITE_TMP/sampletop" record -e cpu-clock:u -o calls.data --calls "$@" \
		-p "$TARGET" -- sh -c 'touch attached; until [ -e over ]; do sleep 0.05; done' 2>err 3>&-
	PROFILER=$!
	wait_for test -e attached
}

detach() {
	touch over
	wait "$PROFILER"
}

both_a_running_process_is_timed_also_in_a_library_that_loads_later() {
	build_plugin
	start_stepping "$(workload calls)" plain wait plain load=./libplugin.so wait plugin wait plain
	attach plain,libplugin:in_plugin
	echo >&3
	wait_for grep -q 'Calls of in_plugin in the first .* are not counted' err
	echo >&3
	wait_for has_waited 3
	detach
	echo >&3
	wait "$TARGET"
	expect_calls in_plugin=10/0 plain=10/0
}

test_uprobes_follow_exec_and_leave_no_definition_behind() {
	use_uprobes
	spawn "$SUITE_TMP/sampletop" record -q -o calls.data --calls plain -- env "$(workload calls)" \
		plain fork exec plain
	wait $!
	expect_calls plain=30/0
	mkdir tracefs
	unshare -m sh -c 'mount -t tracefs tracefs tracefs && cat tracefs/uprobe_events' >defined
	expect_no_match "sampletop_$!_" defined
}

test_lost_entries_are_counted_and_spoil_no_other_call() {
	local calls lost
	use_uprobes
	start_stepping taskset -c "$(first_cpu)" "$(workload calls)" wait often wait
	attach plain
	kill -STOP "$PROFILER"
	wait_for is_stopped "$PROFILER"
	echo >&3
	wait_for has_waited 2
	kill -CONT "$PROFILER"
	detach
	calls=$(call_column plain calls)
	lost=$(sampletop report calls.data --view health --format csv |
		awk -F, '$1 == "Lost probe hits" { print $2 }')
	[ "$lost" -gt 0 ] || fail "nothing was lost"
	expect_equal "$((calls + lost))" 2000
	expect_calls "plain=$calls/0"
}

is_stopped() { ! grep -q '^State:.[^T]' /proc/"$1"/task/*/status; }

has_timed_call() { call_column "$1" min_ns | grep '^[0-9]' >/dev/null; }

both_a_caller_through_a_pointer_gets_a_probe() {
	start_stepping "$(workload calls)" wait slowly
	attach by_pointer
	echo >&3
	wait_for has_timed_call by_pointer
	detach
	[ "$(call_column by_pointer min_ns)" -ge 1000000 ] || fail "the tail call's time is missing"
}

# The call's return address is read only after the exec, when it means nothing any more.
test_a_return_address_is_not_looked_up_in_the_next_program() {
	use_uprobes
	cp "$(workload calls)" next
	start_stepping "$(workload calls)" wait by_pointer exec=./next wait
	attach by_pointer
	kill -STOP "$PROFILER"
	wait_for is_stopped "$PROFILER"
	echo >&3
	wait_for has_waited 2
	kill -CONT "$PROFILER"
	detach
	expect_calls by_pointer=10/10
	expect_no_match 'not timed' err
}

# The notice comes once the probes are gone and the rings are read, so plain() finds room there.
both_a_function_that_is_called_too_often_is_dropped_and_no_other() {
	mkfifo -m 666 input
	spawn "${AS[@]}" "$SUITE_TMP/sampletop" record -e cpu-clock:u -o calls.data \
		--calls plain,empty -- sh -c "exec $(workload calls) hot plain <input" 2>err
	exec 3>input
	wait_for grep -q 'Dropped empty, which is called too often' err
	exec 3>&-
	wait $!
	expect_equal "$(call_column plain calls)" 10
}

test_exceptions_and_cplusplus_names() {
	use_uprobes
	g++ -O2 -o cxx "$ROOT/tests/workloads/calls.cc"
	time_calls 'Parser::parse(int, const char*), convert<long,short>' --calls thrower,passes_on -- ./cxx
	expect_calls 'app::Parser::parse(int, char const*) const=3/0' 'app::passes_on(int)=10/5' \
		'app::thrower(int)=10/5' 'long app::convert<long, short>(short)=2/0'
	expect_status 1 sampletop record --calls convert -- ./cxx
	expect_match 'ambiguous; choose among .*app::convert<int, char>' err
	expect_match 'app::convert<long, short>' err
}

test_a_name_that_cannot_be_timed_gets_candidates_and_runs_nothing() {
	expect_status 1 sampletop record --calls handel -- "$(workload server)" 1
	expect_match 'server has no such function; did you mean handle\?' err
	expect_no_match . out
	expect_status 1 sampletop record --calls only_inlined -- "$(workload calls)"
	expect_match 'only ever inlined, into make_call' err
	expect_status 1 sampletop record --calls server:malloc -- "$(workload server)"
	expect_match 'did you mean libc.so.6:malloc' err
}

test_static_functions_of_one_name_are_told_apart_by_file() {
	local name
	use_breakpoints
	for name in a b; do
		echo "static __attribute__((noinline)) void init(void) { __asm__(\"nop\"); }
			void $name(void) { init(); }" >$name.c
	done
	echo 'void a(void), b(void); int main(void) { a(); b(); b(); }' >main.c
	"${CC:-cc}" -o twins a.c b.c main.c
	expect_status 1 profiler record --calls init -- ./twins
	expect_match 'choose among init \[a.c\], init \[b.c\]' err
	time_calls 'twins:init [b.c]' -- ./twins
	expect_equal "$(call_counts | sed 's/.*=//')" 2/0
}

test_a_name_that_no_later_library_has_is_told_of_at_the_end() {
	use_breakpoints
	time_calls plian -- "$(workload calls)"
	expect_match 'plian was not timed: .*; did you mean plain\?' err
}

test_more_functions_than_breakpoints_are_refused() {
	use_breakpoints
	expect_status 1 profiler record \
		--calls plain,recursive,looping,cloned,jumper,tail_caller,many_returns,by_pointer,empty \
		-- "$(workload calls)"
	expect_match 'hardware breakpoints.*run with sudo' err
}

test_a_key_starts_and_stops_the_timing_of_the_selected_function() {
	use_breakpoints
	need tmux
	term_start 120 30 "${AS[*]} $SUITE_TMP/sampletop -e page-faults:u -c 1 -- $(workload calls) paging"
	term_wait '[5-9][0-9]\.[0-9]% .* touch_page'
	term_keys Home
	term_keys T
	term_wait 'Timing each call of touch_page'
	term_keys 0
	term_wait '^.? *[1-9][0-9,]* .* touch_page'
	term_keys T
	term_wait 'Stopped timing touch_page'
	term_keys q
	term_wait 'End it and quit'
	term_keys y
	term_wait '\[exit [0-9]+\]'
}

add_tests_of_both_kinds
run_tests
