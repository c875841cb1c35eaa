#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Hardware events on the stand-in PMU, whose counts are known (fakepmu/fakepmu.c). The guest's clock
# counts instructions, so the host's load changes no result.
# guests: 6.12
# modules: fakepmu
# programs: guest/wander workloads/counted
# clock: instructions
# timeout: 600
# needs: linux-perf python3
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"

WANDER=$BUILD/guest/wander
PMU=/sys/module/fakepmu/parameters
FULL='{cycles,instructions,branches,branch-misses}:u' # needs every counter

suite_setup() {
	insmod "$GUEST_MODULE"
	# Reading the C library's debug information would take most of the time.
	[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
	sysctl -q kernel.perf_event_paranoid=2 kernel.perf_cpu_time_max_percent=0
	grep -m1 ' perf_event_overflow$' /proc/kallsyms >"$SUITE_TMP/overflow"
}

# pmu plain|hybrid|none [PARAMETER...]
pmu() {
	local address
	[ ! -d $PMU ] || wait_for rmmod fakepmu
	[ "$1" != none ] || return 0
	read -r address _ <"$SUITE_TMP/overflow"
	[ "$1" = plain ] || set -- "$@" hybrid=1
	insmod "$GUEST_MODULES/fakepmu/fakepmu.ko" overflow="0x$address" "${@:2}"
}

as_plain_user() { setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp "$SAMPLETOP" "$@"; }

# expect_points VALUE WANT POINTS WHAT
expect_points() {
	echo "$4: $1, against $2"
	expect_between "$1" $(($2 - $3)) $(($2 + $3)) "$4"
}

# expect_split FOLDED: 60, 30 and 10 percent. Periodic samples misplace at most one period at each
# end of a function's four turns, which is under 2 points of the 600 ms.
expect_split() {
	expect_points "$(folded_share ';large( |$)' "$1")" 60 3 "large in $1"
	expect_points "$(folded_share ';medium( |$)' "$1")" 30 3 "medium in $1"
	expect_points "$(folded_share ';small( |$)' "$1")" 10 3 "small in $1"
}

# expect_sheet_split FILE COLUMN
expect_sheet_split() {
	each_row "$1" "{ print \";\" @function, $2 }" | grep -E '^;(large|medium|small) ' >"$1.shares"
	expect_split "$1.shares"
}

expect_split_in_every_view_and_export() {
	view tree
	expect_sheet_split tree.csv @total_percent
	view callers
	expect_sheet_split callers.csv @self_percent
	sampletop report --format json | jq -r '.rows[] | ";\(.function) \(.self_percent)"' >json.shares
	expect_split json.shares
	sampletop report --format svg | sed -nE 's/.*<title>(large|medium|small) .* ([0-9.]+)%.*/;\1 \2/p' >svg.shares
	expect_split svg.shares
	sampletop report --format speedscope | jq -r '.shared.frames as $frames | .profiles[] |
		[.samples, .weights] | transpose[] | ";\($frames[.[0][-1]].name) \(.[1])"' >speedscope.shares
	expect_split speedscope.shares
	sampletop report -o profile.pb.gz
	python3 "$ROOT/tests/report/read_export.py" pprof <profile.pb.gz >pprof.shares
	expect_split pprof.shares
}

# expect_a_known_profile plain|hybrid BACKEND
expect_a_known_profile() {
	local used
	pmu "$1"
	used=$(sampletop record -q --backend "$2" -e '{cycles,instructions,branch-misses}:u' \
		--count task-clock -- "$WANDER" 150)
	view functions
	expect_sheet_split functions.csv @self_percent
	expect_near "$(total functions.csv @ipc '@function == "large"')" 2 3 "instructions a cycle"
	expect_near "$(total functions.csv '$(at["branch-misses:u_pki"])' '@function == "large"')" 5 3 \
		"misses for each 1,000 instructions"
	sampletop report -o stacks.folded
	expect_split stacks.folded
	expect_equal "$(folded_count ';large ' stacks.folded)" "$(folded_count ';main;large ' stacks.folded)"
	expect_split_in_every_view_and_export
	view processes
	expect_near "$(total processes.csv @running_ns)" "$used" 10 "the process's time"
	expect_near "$(milliseconds_of large)" 360 10 "the time of large"
}

# milliseconds_of FUNCTION: its estimate in the Time column
milliseconds_of() { sampletop report | sed -nE "s/.* ~([0-9.]+) ms .* $1\$/\\1/p"; }

test_a_known_profile_through_perf() { expect_a_known_profile plain perf; }
test_a_known_profile_through_the_module() { expect_a_known_profile plain kmod; }
test_a_known_profile_on_hybrid_cores_through_perf() { expect_a_known_profile hybrid perf; }
test_a_known_profile_on_hybrid_cores_through_the_module() { expect_a_known_profile hybrid kmod; }

test_statistical_short_processes_keep_their_time() {
	pmu plain
	as_plain_user record -q -- sh -c 'for i in 1 2 3 4 5 6 7 8 9 10; do "$0" 20 0 1; done' "$WANDER" >used
	view processes --by comm
	expect_near "$(total processes.csv @running_ns '$1 == "wander"')" \
		"$(awk '{ n += $1 } END { print n }' used)" 10 "the processes' time"
	expect_near "$(milliseconds_of large)" 240 10 "the time of large"
}

test_the_module_keeps_the_counts_of_a_task_that_is_preempted() {
	pmu plain
	sampletop record -q --backend kmod -e '{cycles,instructions}:u' -- \
		sh -c '"$0" 200 0 & "$0" 200 0; wait' "$WANDER" >used
	view functions
	expect_near "$(total functions.csv @ipc '@function == "large"')" 2 3 "instructions a cycle"
}

test_the_module_counts_the_samples_that_a_lost_interrupt_costs() {
	pmu plain stall=1
	sampletop record -q --backend kmod -e cycles:u -c 1000000 -- "$WANDER" 200 0 1 >used
	sampletop report --view health >sheet
	expect_match 'module missed a tick' sheet
	view functions
	expect_equal "$(cells functions.csv @function 'NR == 2')" large
}

test_a_perf_data_of_hybrid_cores_is_one_profile() {
	pmu hybrid
	perf record -q --no-bpf-event -B -N -F 1000 -e cycles:u -o sampletop.data -- "$WANDER" 150 >used
	perf script -i sampletop.data -F event | sort | uniq -c >theirs
	sampletop report --by event -o events.csv
	expect_equal "$(cells events.csv @event)" cycles:u
	expect_equal "$(total events.csv @self_samples)" "$(awk '{ n += $1 } END { print n }' theirs)"
	view functions
	expect_sheet_split functions.csv @self_percent
	sampletop report --by core-type -o types.csv
	expect_equal "$(cells types.csv @self_samples '$1 == "E-core"')" "$(awk '/atom/ { print $1 }' theirs)"
	sampletop report --event cpu_core/cycles:u/ -o core.csv
	expect_equal "$(total core.csv @self_samples)" "$(awk '/core/ { print $1 }' theirs)"
}

# expect_total FILE EVENT: the row without a group is the sum of the core types'
expect_total() {
	expect_near "$(total "$1" @scaled "@event == \"$2\" && @group == \"\"")" \
		"$(total "$1" @scaled "@event ~ /^cpu_(core|atom).$2.\$/")" 1 "the total of $2"
}

test_hybrid_counts_have_a_total() {
	local used
	pmu hybrid
	used=$(sampletop stat -o out.csv -- "$WANDER" 50)
	expect_total out.csv cycles
	expect_total out.csv cache-misses
	expect_near "$(total out.csv @scaled '@event == "cycles"')" $((used * 3 / 4)) 3 cycles
	expect_near "$(total out.csv @ratio '@event == "instructions"')" 2 1 "instructions a cycle"
}

# With so many threads, each has one set of counters for all CPUs, as on a large machine.
test_hybrid_counts_of_many_threads_have_a_total() {
	pmu hybrid
	mkfifo go 'done'
	spawn "$BUILD/workloads/counted" 60 0 65 >cpus
	read -r _ <'done'
	sampletop stat -p $! -e 'task-clock,{cycles,instructions}' -o out.csv -- \
		sh -c 'echo >go; read -r _ <done'
	expect_total out.csv cycles
	expect_near "$(total out.csv @enabled_ns '@event == "cycles"')" \
		"$(total out.csv @scaled '@event == "task-clock"')" 1 "the time enabled"
}

test_a_core_type_that_was_hardly_used_is_not_called_full() {
	pmu hybrid
	taskset -c 1 "$SAMPLETOP" stat -e "$FULL,$FULL,$FULL,$FULL" -- "$WANDER" 50 0 >out
	expect_match '^Not counted \(cpu_atom/.*too briefly' out
	expect_no_match 'never had room|split the group' out
	expect_equal "$(grep -cE '^ +cycles:u +~[0-9]' out)" 4
}

test_topdown() {
	pmu plain
	sampletop stat -e topdown -o out.csv -- "$WANDER" 10 >used
	expect_equal "$(cells out.csv '@event "=" sprintf("%.0f", @value)' '@unit == "%"')" \
		'retiring=40 bad-speculation=10 frontend-bound=20 backend-bound=30'
	sampletop stat -e topdown-retiring -- true >out
	expect_match 'only in a group that slots leads; try -e topdown' out
	pmu hybrid
	sampletop record -q -e cpu-clock:u --count topdown -- "$WANDER" 10 >used
	view counters
	expect_equal "$(cells counters.csv 'sprintf("%.0f", @value)' '@event ~ /^cpu_atom/ && @unit == "%"')" '25 5 30 40'
	expect_equal "$(cells counters.csv 'sprintf("%.0f", @value)' '@event ~ /^cpu_core/ && @unit == "%"')" '40 10 20 30'
	sampletop list topdown >events
	expect_match '^  topdown  ' events
}

test_without_a_pmu_nothing_is_counted_as_zero() {
	pmu none
	sampletop stat -e '{cycles,page-faults}' -- true >out
	expect_match '^Not counted \(cycles\): this machine has no such counter' out
	expect_status 1 sampletop stat -e topdown -- true
	expect_match 'no top-down events' err
}

# Whether the imul in large() has more samples than all its other instructions: 1 or 0.
imul_has_most() {
	sampletop annotate sampletop.data large --show assembly |
		sed -nE 's/^ +[0-9.]+% +([0-9.]+)% .* [0-9a-f]+: +([a-z]+).*/\1 \2/p' |
		awk '{ lead += $2 == "imull" ? $1 : -$1 } END { if (NR) print (lead > 0) }'
}

test_the_default_event_is_as_precise_as_the_pmu_allows() {
	pmu hybrid
	as_plain_user record -q -- "$WANDER" 30 0 1 >used
	expect_equal "$(<$PMU/precise_used)" 2
	sampletop report --by event -o events.csv
	expect_equal "$(cells events.csv @event)" cycles
	expect_equal "$(imul_has_most)" 1
	echo 0 >$PMU/precise_max
	as_plain_user record -q -- "$WANDER" 30 0 >used
	expect_equal "$(imul_has_most)" 0
}

test_the_module_samples_precisely() {
	pmu plain precise_max=1
	sampletop record -q --backend kmod -e cycles:uP -- "$WANDER" 30 0 >used
	expect_equal "$(<$PMU/precise_used)" 1
	sampletop report -o stacks.folded
	expect_match '^wander;_start;.*;main;large [0-9]+$' stacks.folded
	expect_equal "$(folded_count ';large ' stacks.folded)" "$(folded_count ';_start;.*;main;large ' stacks.folded)"
	expect_equal "$(imul_has_most)" 1
}

test_a_group_that_does_not_fit_beside_the_watchdog_is_refused() {
	local backend
	pmu hybrid held=1
	for backend in perf kmod; do
		expect_status 1 sampletop record --backend $backend -e "$FULL" -- touch ran
		expect_match 'too few free counters; .*use fewer events' err
		[ ! -e ran ] || fail "the command ran"
	done
	echo 0 >$PMU/held
	expect_status 1 sampletop record -e "cycles:u,$FULL" -- touch ran
	expect_match 'and its group: the PMU has too few free counters' err
}

# The target does not fork: the kernel may trade its events with a child's, whose state cannot be read.
test_counters_that_are_taken_during_a_run_are_reported_within_two_seconds() {
	pmu plain
	mkfifo never
	expect_status 0 sampletop record -e cycles:u -- \
		bash -c 'echo 4 >"$0/held"; read -rt 0.01 <>never; read -rt 2 <>never; true' $PMU
	expect_match 'Sampling stopped: the PMU has too few free counters' err
}

test_while_a_vm_has_the_pmu_the_host_is_still_profiled() {
	local backend
	pmu plain guest=1
	sampletop stat -e cycles -o out.csv -- true
	expect_equal "$(cells out.csv @event '@scaled > 0')" cycles:H
	for backend in perf kmod; do
		expect_status 0 sampletop record --backend $backend -e cycles:u -- "$WANDER" 30 0
		expect_match 'cycles:u is not sampled inside guests' err
		view functions
		expect_equal "$(cells functions.csv @function 'NR == 2')" large
	done
}

run_tests
