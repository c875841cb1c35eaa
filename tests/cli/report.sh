#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `report` and `diff` on recordings of a real program.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# record_shares NAME MILLISECONDS...: each recording is of a program with a name of its own
record_shares() {
	cp "$(workload thirds)" "$SUITE_TMP/$1"
	sampletop record -e cpu-clock -F 2999 -o "$SUITE_TMP/$1.data" -- "$SUITE_TMP/$1" "${@:2}"
}

suite_setup() {
	need_profiling
	record_shares old 600 300 100
	record_shares same 600 300 100
	record_shares slow 600 360 100
}

report() { sampletop report "$SUITE_TMP/old.data" "$@"; }
compare() { sampletop diff "$SUITE_TMP/old.data" "$SUITE_TMP/$1.data" "${@:2}"; }

# field NAME COLUMN FILE: from the CSV row that starts with NAME
field() {
	awk -F, -v name="$1" -v column="$2" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
		$1 == name { print $at[column]; exit }' "$3"
}

test_text_gives_times_and_functions() {
	expect_status 0 report
	expect_match '^Target: +old \([0-9]+\)$' out
	expect_match '^Time: .* elapsed, .* cores busy: .* user, .* kernel' out
	expect_match '^Samples: +[0-9,]+ of cpu-clock(:u)?, 2999 Hz' out
	expect_match ' old +spend \(inlined\)$' out
}

test_csv_has_the_promised_columns() {
	report --format csv --no-inline >out
	expect_match '^function,self_samples,total_samples,self_percent,total_percent(,|$)' out
	expect_between "$(field first total_percent out)" 57 63
	expect_between "$(field second self_percent out)" 25 33
	expect_between "$(field main total_percent out)" 98 100
	expect_no_match '^spend,' out
}

test_every_key_accounts_for_every_sample() {
	local all key
	all=$(report --format json | jq .samples)
	for key in function module file line process comm thread cpu vm vcpu cgroup event wait; do
		report --by "$key" --format csv >out
		expect_match "^$key,self_samples,total_samples,self_percent,total_percent" out
		expect_equal "$(report --by "$key,cpu" --format json | jq '[.rows[].self_samples] | add')" "$all"
	done
	report --by cpu,process --format csv >out
	expect_match '^[0-9]+,old \([0-9]+\),[0-9]+,' out
}

test_every_view_has_every_table_format() {
	local view
	for view in functions tree callers processes cpus vms counters health; do
		report --view "$view" >out
		expect_match '^Target:' out
		report --view "$view" --format csv >out
		expect_match '^[a-z_]+,[a-z_]+,' out
		expect_equal "$(report --view "$view" --format json | jq -r .view)" "$view"
	done
}

test_filters_narrow_the_report() {
	local pid
	pid=$(report --by process --format csv | sed -n 's/^old (\([0-9]*\)).*/\1/p')
	report --format folded >all
	report --format folded --pid "1, $pid" --tid "$pid" --cpu 0-4095 --event CPU-CLOCK | cmp - all
	report --format folded --function '^(second|third)$' >out
	expect_between "$(folded_share ';second' out)" 71 79
	report --format csv --hide 'spend|first' >out
	expect_between "$(field main self_percent out)" 54 63
	report --format csv --module old --by module >out
	expect_equal "$(field old self_percent out)" 100.000
	expect_status 0 report --comm nobody
	expect_match 'No sample passes the filters' out
}

test_time_selects_a_phase() {
	local end
	end=$(report --format json | jq '.elapsed_ns / 1e9')
	report --format folded --time ",$(jq -n "$end / 10")" >early
	report --format folded --time "$(jq -n "$end / 10")," >late
	expect_no_match ';third' early
	expect_match ';third' late
	expect_equal "$(awk '{ n += $NF } END { print n }' early late)" "$(report --format json | jq .samples)"
}

test_callers_start_at_the_function() {
	report --view callers --function '^second$' --format csv | cut -d, -f1,5 | sed -n 2,3p >out
	expect_equal "$(xargs <out)" 'second,100.000 main,100.000'
}

test_perf_spellings_and_loose_typing_work() {
	report --by function,module --limit 3 >want
	expect_equal "$(sed '1,/^ *Self/d' want | grep -c %)" 3
	sampletop report -i "$SUITE_TMP/old.data" --stdio --no-children -n --sort sym,dso --limit 3 | cmp - want
	report --sort 'overhead, sym,dso' --limit 3 | cmp - want
	report --sort overhead | cmp - <(report)
	expect_status 2 report --sort ,
	report -g none --by function,module --limit 3 | cmp - want
	report -g graph,0.5,callee | cmp - <(report --view callers)
	report --by ' Function, MODULE ' --view ' Functions' --format 'TEXT ' --limit ' 3' | cmp - want
	sampletop report - --by function,module --limit 3 <"$SUITE_TMP/old.data" | cmp - want
}

test_the_extension_picks_the_format() {
	local pair
	for pair in a.csv:csv a.JSON:json a.folded:folded a.pb.gz:pprof a.speedscope.json:speedscope a.svg:svg a.log:text; do
		report -o "${pair%:*}"
		report --format "${pair#*:}" | cmp - "${pair%:*}"
	done
}

# refused STATUS REGEX COMMAND...
refused() {
	expect_status "$1" "${@:3}"
	expect_match "$2" err
	[ ! -s out ] || fail "it also printed: $(head -n 3 out)"
}

test_bad_input_is_refused_with_its_cause() {
	refused 2 'the keys are function, module' report --by colour
	refused 2 'the views are functions, tree' report --view flames
	refused 2 'the formats are text, csv' report --format xml
	refused 2 'no regular expression' report --function 'a('
	refused 2 'FROM must come before TO' report --time 2,1
	refused 2 'takes FROM,TO' report --time 5
	refused 2 'limit' report --limit -1
	refused 2 'has no stacks' report --view health --format folded
	refused 1 'outside the recording' report --time 9000,
	refused 1 'outside the recording' report --time 9000,9001
	refused 1 'record with --off-cpu' report --event off-cpu
	refused 1 'sampletop.data.*sampletop record' sampletop report
	refused 1 'cannot write none/a.csv' report -o none/a.csv
	refused 1 'No space left' report -o /dev/full
	refused 2 'two recordings' sampletop diff "$SUITE_TMP/old.data"
	refused 2 'percentage' compare slow --fail-above lots
	refused 2 'cannot hold a comparison' compare slow --format pprof
}

test_output_never_replaces_a_recording() {
	cp "$SUITE_TMP/old.data" mine.data
	refused 2 'would overwrite' sampletop report mine.data -o ./mine.data
	cmp mine.data "$SUITE_TMP/old.data"
}

test_a_sleeping_program_is_called_blocked() {
	sampletop record -o sleep.data -- sleep 1.5 2>/dev/null
	sampletop report sleep.data >out
	expect_match 'mostly blocked' out
	expect_match '--off-cpu' out
}

test_the_callers_of_a_contended_lock_come_first() {
	[ "$(id -u)" -eq 0 ] || skip "stacks of waits need root"
	sampletop record --off-cpu -o lock.data -- "$(workload contended)" 20 >/dev/null 2>&1
	sampletop report lock.data --event off-cpu --format json >out
	expect_equal "$(jq -r '.rows[0].function' out)" post_entry
	expect_equal "$(jq '.rows[] | select(.function == "pool_wait_for_work") | .idle_ns == .self_weight' out)" true
}

test_two_runs_of_one_program_do_not_differ() {
	expect_status 0 compare same --no-inline --fail-above 5 --format csv
	expect_equal "$(field first verdict out) $(field second verdict out) $(field third verdict out)" 'noise noise noise'
}

test_a_slower_function_tops_the_diff() {
	sampletop record -e cpu-clock -F 2999 -o old.data -- "$SUITE_TMP/old" 600 900 2>/dev/null
	sampletop record -e cpu-clock -F 2999 -o new.data -- "$SUITE_TMP/slow" 600 1080 2>/dev/null
	expect_status 1 sampletop diff old.data new.data --no-inline --fail-above 10% --format json
	expect_match 'second grew by [12][0-9]\.[0-9]%' err
	expect_equal "$(jq -r '.rows[0] | .function + " " + .verdict' out)" 'second slower'
	expect_between "$(jq '.rows[0].change_weight / 1e6' out)" 120 240
	expect_status 0 sampletop diff old.data new.data --no-inline --fail-above 40
	expect_match '^ *\+[0-9]+ ms .* slower +slow +second$' out
	expect_status 0 sampletop diff new.data old.data --no-inline --fail-above 0
	expect_match ' faster +old +second$' out
}

test_a_function_fails_the_check_through_its_callee() {
	sampletop record -e cpu-clock -F 2999 -o new.data -- "$SUITE_TMP/slow" 600 366 100 2>/dev/null
	expect_status 1 sampletop diff "$SUITE_TMP/old.data" new.data --fail-above 10 --format json
	expect_match 'second grew by' err
	expect_equal "$(jq -r '.rows[0] | .function + " " + .verdict' out)" 'second slower calls'
}

test_an_even_slowdown_warns_until_the_drift_is_lowered() {
	sampletop record -e cpu-clock -F 2999 -o new.data -- "$SUITE_TMP/slow" 654 327 109 2>/dev/null
	expect_status 0 sampletop diff "$SUITE_TMP/old.data" new.data --fail-above 3
	expect_match 'the whole grew by .* --drift 3$' err
	expect_status 1 sampletop diff "$SUITE_TMP/old.data" new.data --fail-above 3 --drift 3
}

test_a_check_of_nothing_fails() {
	expect_status 1 compare same --comm nobody --fail-above 5
	expect_match 'nothing to compare' err
}

test_diff_opens_the_screen_on_a_terminal() {
	need tmux
	term_start 120 30 "$SAMPLETOP diff $SUITE_TMP/old.data $SUITE_TMP/slow.data --no-inline"
	term_wait 'Verdict.*Function'
	term_wait ' second '
	term_keys q
	term_wait '\[exit 0\]'
}

test_flags_that_shape_a_tree() {
	local tree=(--view tree --format csv --no-inline)
	report -g | cmp - <(report --view tree)
	report "${tree[@]}" --bottom-up >out
	expect_match '^first,' <(sed -n 2p out)
	report "${tree[@]}" --percent-limit 20% >out
	expect_match '^second,' out
	expect_no_match '^third,' out
	report "${tree[@]}" --percent-limit 0 --fold-recursion >out
	expect_match '^third,' out
}

run_tests
