#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `stat` and `list`, on programs whose counts are known.
# shellcheck disable=SC2016 # the shells that are counted expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"

FAULTS='(@event ~ /^page-faults/)'

suite_setup() {
	need_profiling
	workload hopper
	workload counted
	workload crowd
	cp "$SAMPLETOP" "$SUITE_TMP/sampletop"
}

# start_counted FIRST SECOND THREADS: see workloads/counted.c; its pid is in $!
start_counted() {
	mkfifo go 'done'
	spawn "$SUITE_TMP/counted" "$@" >cpus
	read -r _ <'done'
}
ROUND='echo >go; read -r _ <done'

# thousands FILE [CONDITION]: of the counts. Starting a few programs takes under 1,000 faults.
thousands() { echo $(($(total "$1" @scaled "${2:-1}") / 1000)); }

as_plain_user() {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -eq 2 ] || skip "perf_event_paranoid is not 2"
	if [ "$(id -u)" -eq 0 ]; then
		setpriv --reuid=65534 --regid=65534 --clear-groups "$SUITE_TMP/sampletop" "$@"
	else
		sampletop "$@"
	fi
}

# `--by process` always runs as a plain user here: for root it may count on whole CPUs.
need_exit_reports() {
	as_plain_user stat --by process -e faults -- sh -c '(:)' >out 2>err
	! grep -q 'counted with their ancestor' err ||
		skip "this kernel sends no counts when a task exits; guest/suites/exit_reports.sh runs this"
}

test_known_faults_while_hopping_between_cpus() {
	start_counted 600 200 2
	sampletop stat -p $! -o all.csv -- sh -c "$ROUND; $ROUND; $ROUND"
	expect_equal "$(cells all.csv '@raw " " @scaled " " @times_of' "$FAULTS")" '4800 4800 task'
	expect_equal "$(total all.csv @estimate '@group == 1')" 0
}

test_a_command_is_counted_with_its_children() {
	sampletop stat -o all.csv -- sh -c '"$0" faults 4000; "$0" faults 8000' "$SUITE_TMP/hopper" >cpus
	expect_equal "$(thousands all.csv "$FAULTS")" 12
}

test_known_faults_by_cpu() {
	local first second want
	start_counted 600 200 1
	sampletop stat -p $! --by cpu -e page-faults -o cpus.csv -- sh -c "$ROUND"
	read -r first second <cpus
	want="$first=600 $second=200"
	[ "$first" != "$second" ] || want=$first=800
	expect_equal "$(cells cpus.csv '@scope "=" @scaled' '@scaled > 0')" "$want"
}

test_known_faults_by_process() {
	need_exit_reports
	cp "$SUITE_TMP/hopper" large
	cp "$SUITE_TMP/hopper" small
	as_plain_user stat --by process -e page-faults -o parts.csv -- \
		sh -c './large faults 8000 & sh -c "./small faults 4000; true"; wait' >cpus
	expect_equal "$(thousands parts.csv '@scope ~ /^large \([0-9]+\)$/')" 8
	expect_equal "$(thousands parts.csv '@scope ~ /^small/')" 4
	expect_equal "$(total parts.csv 1 '@scope ~ /^sh / && @scaled > 0 && @scaled < 1000')" 2
	expect_equal "$(total parts.csv 1)" 4
}

test_descendants_are_counted_separately_or_said_not_to_be() {
	expect_status 0 as_plain_user stat --by process -e page-faults -o parts.csv -- \
		sh -c '"$0" faults 4000; true' "$SUITE_TMP/hopper"
	expect_equal "$(thousands parts.csv)" 4
	grep -q '^hopper' parts.csv || expect_match 'descendants \(1\) are counted with their ancestor' err
}

test_intervals_add_up_to_the_total() {
	start_counted 600 200 1
	# Each round waits for the interval before it to be printed.
	sampletop stat -p $! -I 20 -e page-faults -o steps.json -- sh -c '
		for sum in 800 1600 2400; do
			'"$ROUND"'
			until [ "$(jq -s "[.[].rows[].scaled] | add" steps.json)" = $sum ]; do sleep 0.02; done
		done'
	expect_equal "$(jq .version steps.json | sort -u)" 1
	expect_equal "$(jq -s '[.[].rows[].scaled] | [add, max <= 800]' -c steps.json)" '[2400,true]'
	# Each interval starts where the last one ended. Times are stored in whole microseconds.
	jq -se '[0, .[].time_ns] as $ends | [.[].rows[].wall_ns] | to_entries |
		all(.value - $ends[.key + 1] + $ends[.key] | fabs < 2000)' steps.json
	sampletop stat -I 20 --by cpu --format csv -- sleep 0.1 >steps.csv
	expect_equal "$(grep -c '^scope,' steps.csv)" 1
	expect_equal "$(each_row steps.csv '{ print NF }' | sort -u | wc -l)" 1
}

test_csv_starts_with_the_promised_columns() {
	sampletop stat --format csv -e '{task-clock,page-faults},minor-faults' -- true >out.csv
	expect_match '^scope,group,event,raw,scaled,enabled_ns,running_ns,' out.csv
	expect_match '^all,1,page-faults(:u)?,([0-9]+),\2,([0-9]+),\3,' out.csv
	expect_match '^all,2,minor-faults' out.csv
}

test_ratios_come_only_from_one_group() {
	start_counted 60 20 1
	sampletop stat -p $! -e '{page-faults,minor-faults},minor-faults' -o out.csv -- sh -c "$ROUND"
	expect_equal "$(total out.csv @ratio '@group == 1')" 100
	expect_equal "$(cells out.csv @ratio '@group == 2')" ''
}

test_an_event_that_cannot_count_is_never_zero() {
	local absent=software/config=99,name=absent/
	sampletop stat -e "{$absent,page-faults}" -- true >out
	expect_match 'absent +not counted' out
	expect_match 'page-faults(:u)? +[1-9]' out
	expect_match '^Not counted \(absent\): this kernel does not have it' out
	sampletop stat -e "$absent" --format csv -- true >out
	expect_match '^all,1,absent,0,,0,0,' out
}

test_a_target_that_sleeps_is_not_counted() {
	spawn sleep 600
	wait_for grep -q '(sleep) S' "/proc/$!/stat"
	sampletop stat -p $! -e page-faults --duration 0.1 >out
	expect_match 'not counted' out
	expect_match 'the target did not run' out
}

test_a_plain_user_is_told_what_is_left_out() {
	as_plain_user stat -o out.csv -- "$SUITE_TMP/hopper" faults 4000 >cpus
	expect_equal "$(thousands out.csv '@event == "page-faults:u"')" 4
	expect_equal "$(cells out.csv '"[" @scaled "]"' '@event == "context-switches"')" '[]'
	expect_match 'context-switches.*permission denied' out.csv
}

test_attaching_counts_later_children() {
	mkfifo go
	spawn sh -c 'read -r _ <go; "$0" faults 4000' "$SUITE_TMP/hopper" >cpus
	sampletop stat -p $! -e page-faults -o out.csv -- sh -c 'echo >go; exec sleep 600'
	expect_equal "$(thousands out.csv)" 4
}

test_the_soft_limit_on_descriptors_is_raised() {
	start_counted 3 2 200
	prlimit --nofile=64: "$SAMPLETOP" stat -p $! -e page-faults -o out.csv -- sh -c "$ROUND"
	expect_equal "$(cells out.csv @scaled)" 1000
	expect_status 1 prlimit --nofile=64:64 "$SAMPLETOP" stat -p $! --duration 0.2
	expect_match 'descriptor.*the limit is 64; raise it' err
	expect_status 1 prlimit --nofile=100:100 "$SAMPLETOP" stat -e "$(printf 'faults,%.0s' {1..200})" -- true
	expect_match 'too few file descriptors: the counters alone need [0-9]+, and the limit is 100' err
}

test_it_exits_as_its_command_did() {
	expect_status 7 sampletop stat -- sh -c 'exit 7'
	expect_match task-clock out
}

# refused STATUS REGEX FLAG...: and the command never runs
refused() {
	expect_status "$1" sampletop stat "${@:3}" -- touch ran
	expect_match "$2" err
	[ ! -e ran ] || fail "the command ran after: ${*:3}"
}

test_bad_input_names_its_cause_and_loses_nothing() {
	echo earlier >kept.csv
	refused 2 "unknown event 'page-fualts'; did you mean 'page-faults'" -e page-fualts -o kept.csv
	expect_equal "$(cat kept.csv)" earlier
	refused 2 'unbalanced braces' -e '{page-faults,cs' -o new.csv
	[ ! -e new.csv ] || fail "an empty file was left"
	refused 2 'unbalanced braces' -e 'cs}'
	refused 2 'the limit is 64' -e "{$(printf 'cs,%.0s' {1..65})}"
	refused 2 'the limit is 1024' -e "$(printf 'cs,%.0s' {1..1025})"
	refused 2 "one of cpu, process, cgroup and vm, not 'function'" --by function
	refused 2 'text, csv or json' --format svg
	refused 2 '[-]I' -I 0
	refused 1 'there is no CPU 8000' -C 8000
	refused 1 "no VM 'absent'" --vm absent
	refused 1 'cannot write missing/out.csv' -o missing/out.csv
	cp /bin/true program
	expect_status 2 sampletop stat -o program -- ./program
	cmp /bin/true program
	expect_status 1 sampletop stat -o /dev/full -- true
	expect_match 'No space left' err
}

test_events_work_as_people_type_them() {
	sampletop stat -e $' { Task-Clock , FAULTS } ,\r\n' -e minor-faults --by ' CPU' --format ' CSV' -- true >out.csv
	expect_equal "$(total out.csv @group)" "$((4 * $(total out.csv 1) / 3))"
	expect_match '^[0-9]+,1,FAULTS' out.csv
}

test_list_shows_what_stat_takes() {
	sampletop list >events 2>err
	expect_match '^  page-faults .*\(or faults\)' events
	sampletop list FAULT >faults
	expect_no_match task-clock faults
	sampletop stat -e "$(sed '/^$/q' faults | awk '/^  / { print $1 }')" -o out.csv -- true
	expect_equal "$(total out.csv 1 '@scaled != ""')" 5
	expect_status 1 sampletop list no-such-thing
	expect_match "no event matches 'no-such-thing'" err
}

test_attaching_to_a_process_whose_threads_come_and_go() {
	spawn "$SUITE_TMP/crowd" turnover 2 >ready
	wait_for test -s ready
	for _ in {1..5}; do
		sampletop stat -p $! --duration 0.01 --format csv >out.csv
		expect_no_match 'refused' out.csv
	done
}

test_a_program_that_the_kernel_hides_from_a_plain_user_is_named() {
	[ "$(id -u)" -eq 0 ] || skip "only root can make a program that this user may not read"
	install -m 711 /bin/true sealed
	expect_status 0 as_plain_user stat -- sh -c './sealed; /bin/true'
	expect_match 'ended the profiling of sealed' err
	expect_no_match 'ended the profiling of (sh|true)' err
}

test_output_to_a_stream_by_name_keeps_what_is_there() {
	echo earlier >log
	sampletop stat -e faults -o /dev/stderr -- sh -c 'echo spoken >&2' 2>>log
	expect_equal "$(head -n 3 log | cut -d' ' -f1 | xargs)" 'earlier spoken Counters'
	sampletop stat -e faults -o log -- true
	expect_no_match earlier log
}

test_reports_that_a_full_ring_drops_are_told_of() {
	need_exit_reports
	expect_status 0 as_plain_user stat --by process -e faults -- sh -c \
		'kill -STOP $PPID; i=0; while [ $((i += 1)) -le $0 ]; do (:); done; kill -CONT $PPID' \
		$(($(getconf PAGESIZE) / 4 + 200))
	expect_match 'the split by process is inexact' err
}

test_intervals_that_cannot_be_written_end_the_counting() {
	spawn sleep 600
	expect_status 1 sampletop stat -p $! -I 10 -o /dev/full
	expect_match 'cannot write /dev/full: No space left' err
}

run_tests
