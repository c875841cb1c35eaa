#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `report` and `diff` on recordings with known contents.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

# compose_thirds FILE FIRST SECOND THIRD: samples of 1 ms in three functions, one after another
compose_thirds() {
	compose "$1" "$2 main;first;+spend" segment 'cpu 1' "$3 main;second;+spend" \
		'task 10 11 helper' "$4 main;third;+spend"
}

suite_setup() {
	compose_thirds "$SUITE_TMP/old.data" 6000 3000 1000
	compose_thirds "$SUITE_TMP/same.data" 6030 2980 1010
	compose_thirds "$SUITE_TMP/slow.data" 6000 3600 1000
}

report() { sampletop report "$SUITE_TMP/old.data" "$@"; }
compare() { sampletop diff "$SUITE_TMP/old.data" "$SUITE_TMP/$1.data" "${@:2}"; }

# rows COLUMN,... COMMAND...: those columns of each row of its JSON, on one line
rows() { "${@:2}" --format json | jq -r "[.rows[] | [.${1//,/, .}] | join(\" \")] | join(\", \")"; }

test_text_gives_times_and_functions() {
	expect_status 0 report
	expect_match '^Target: +app \(10\)$' out
	expect_match '^Time: +10.0 s elapsed, 1.0 cores busy: 10.0 s user, 0 s kernel$' out
	expect_match '^Samples: +10,000 of cpu-clock, 1000 Hz \(perf\), stacks 100.0% complete, lost 0$' out
	expect_match '^100.0% +100.0% +10.0 s +10,000 +app +spend \(inlined\)$' out
}

test_a_terminal_gets_long_names_shortened_and_a_pipe_gets_them_whole() {
	local name='std::vector<std::string,%20std::allocator<std::string>%20>%20store::Table<int,%20long>::look_up(int,%20long)'
	compose long.data "10 main;$name"
	term_start 80 24 "'$SAMPLETOP' report long.data"
	term_wait 'exit 0'
	expect_match '^100.0% .* app +store::Table<…>::look_up\(…\)$' screen
	sampletop report long.data >out
	grep -qF "${name//%20/ }" out
}

test_csv_has_the_promised_columns() {
	report --format csv --no-inline | cut -d, -f1-7 >out
	expect_lines out \
		function,self_samples,total_samples,self_percent,total_percent,self_weight,total_weight \
		first,6000,6000,60.000,60.000,6000000000,6000000000 \
		second,3000,3000,30.000,30.000,3000000000,3000000000 \
		third,1000,1000,10.000,10.000,1000000000,1000000000 \
		main,0,10000,0.000,100.000,0,10000000000
}

test_every_key_accounts_for_every_sample() {
	local key
	for key in function module file line process comm thread cpu vm vcpu cgroup event wait; do
		report --by "$key" --format csv >out
		expect_match "^$key,self_samples,total_samples,self_percent,total_percent" out
		expect_equal "$(report --by "$key,cpu" --format json | jq '[.rows[].self_samples] | add')" 10000
	done
	expect_equal "$(rows cpu,thread,self_samples report --by cpu,thread)" \
		'0 app (10) 6000, 1 app (10) 3000, 1 helper (11) 1000'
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
	report --format folded --no-inline --pid '1, 10' --tid 10 --cpu 1-4095 --event CPU-CLOCK >out
	expect_lines out 'app;main;second 3000'
	report --format folded --no-inline --function '^(second|third)$' >out
	expect_lines out 'app;main;second 3000' 'helper;main;third 1000'
	expect_equal "$(rows function,self_samples report --hide 'spend|first')" \
		'main 6000, second 3000, third 1000'
	expect_equal "$(rows module,self_samples report --module app --by module)" 'app 10000'
	expect_status 0 report --comm nobody
	expect_match 'No sample passes the filters' out
}

test_time_selects_a_phase() {
	report --format folded --no-inline --time ,6.5 >early
	report --format folded --no-inline --time 6.5, >late
	expect_lines early 'app;main;first 6000' 'app;main;second 500'
	expect_lines late 'app;main;second 2500' 'helper;main;third 1000'
}

test_callers_start_at_the_function() {
	expect_equal "$(rows function,total_samples report --view callers --function '^second$')" \
		'second 3000, main 3000'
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
		report -o "${pair%:*}" 2>>warnings
		report --format "${pair#*:}" | cmp - "${pair%:*}"
	done
	report -o ./plain 2>>warnings
	report -o b.log --format text 2>>warnings
	expect_lines warnings 'sampletop: the extension of a.log names no format, so it gets text; --format chooses another'
}

test_bad_input_is_refused_with_its_cause() {
	refused 2 'the keys are function, module' report --by colour
	refused 2 'the views are functions, tree' report --view flames
	refused 2 'the formats are text, csv' report --format xml
	refused 2 'no regular expression' report --function 'a('
	refused 2 'FROM must come before TO' report --time 2,1
	refused 2 'takes FROM,TO' report --time 5
	refused 2 'memory must be at least 32M' report --memory 1M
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

test_replay_takes_a_window_and_a_memory_limit() {
	sampletop replay "$SUITE_TMP/old.data" --time 6.5, --memory 32M >out
	expect_match '^Samples: +3,500 ' out
	report --time 6.5, | cmp - out
}

test_a_tree_past_memory_is_refused_while_the_table_fits() {
	compose data 'random 400 300'
	refused 1 'more than the 32.0 MiB of memory allowed; .* --time' sampletop report data --memory 32M -o a.svg
	[ ! -e a.svg ]
	expect_equal "$(sampletop report data --memory 32M --format json | jq '[.rows[].self_samples] | add')" 400
}

test_huge_expressions_are_refused() {
	local text
	for text in 'a{32767}{32767}' '(a{40}){40}' '([)]{40}b){,40}' 'a++++++++++++++++++++++++++++++'; do
		refused 2 'function: .* repetitions expand to more than 1000' report --function "$text"
	done
	refused 2 'hide: .* nests more than 100 groups' report --hide "$(printf '(%.0s' {1..50000})"
	refused 2 'more than 2000 operators' report --hide "$(printf 'a?%.0s' {1..20000})"
	for text in '^s[a-z]{5,900}$' 'second|[[:alpha:]{]\{32767}[{32767}]' "second|$(printf 'x%.0s' {1..5000})"; do
		expect_equal "$(report --function "$text" --no-inline --format folded)" 'app;main;second 3000'
	done
}

test_a_program_that_ran_for_under_half_the_time_is_called_blocked() {
	compose blocked.data '490 main' 'sleep 510'
	sampletop report blocked.data >out
	expect_match 'mostly blocked' out
	expect_match '--off-cpu' out
	compose busy.data '510 main' 'sleep 490'
	sampletop report busy.data >out
	expect_no_match 'mostly blocked' out
}

test_the_callers_of_a_contended_lock_come_before_idle_threads() {
	local futex='[kernel]!futex_wait;[kernel]!schedule'
	compose lock.data "wait 30 main;post_entry;libc.so.6!pthread_mutex_lock;$futex" \
		'task 10 11 pool' "wait 970 main;wait_for_work;libc.so.6!pthread_cond_wait;$futex"
	expect_equal "$(rows function,self_weight,idle_ns sampletop report lock.data --event off-cpu --limit 2)" \
		'post_entry 30000000 0, wait_for_work 970000000 970000000'
}

test_a_small_change_is_noise() {
	expect_status 0 compare same --fail-above 0
	expect_equal "$(rows function,verdict compare same --no-inline)" \
		'first noise, second noise, third noise, main noise'
}

test_a_slower_function_tops_the_diff() {
	expect_equal "$(rows function,verdict,change_weight,change_percent compare slow --no-inline --limit 1)" \
		'second slower 600000000 20'
	expect_status 1 compare slow --no-inline --fail-above 19.9%
	expect_match 'second grew by 20\.0%' err
	expect_status 0 compare slow --no-inline --fail-above 20.1
	expect_match '^ *\+600 ms .* slower +app +second$' out
	expect_status 0 sampletop diff "$SUITE_TMP/slow.data" "$SUITE_TMP/old.data" --no-inline --fail-above 0
	expect_match '^ *-600 ms .* faster +app +second$' out
}

test_diff_pairs_the_functions_of_two_real_programs() {
	need_profiling
	cp "$(workload phases)" renamed
	record_faults old.data "$(workload phases)" 200 100
	record_faults new.data ./renamed 200 400
	expect_equal "$(rows function,old_samples,new_samples,verdict sampletop diff old.data new.data --limit 1)" \
		'late 100 400 slower'
}

test_a_function_fails_the_check_through_its_callee() {
	expect_status 1 compare slow --fail-above 10
	expect_match 'second grew by 20\.0%' err
	expect_equal "$(rows function,verdict compare slow --limit 1)" 'second slower calls'
}

test_an_even_slowdown_warns_until_the_drift_is_lowered() {
	compose_thirds new.data 6540 3270 1090
	expect_status 0 sampletop diff "$SUITE_TMP/old.data" new.data --fail-above 3
	expect_match 'the whole grew by 9\.0%.* --drift 3$' err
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
	local tree=(rows 'function,total_samples,depth' sampletop report tree.data --view tree)
	report -g | cmp - <(report --view tree)
	compose tree.data '70 main;walk;visit;walk' '20 main;walk' '10 main;rest'
	expect_equal "$("${tree[@]}")" 'main 100 0, walk 90 1, visit 70 2, walk 70 3, rest 10 1'
	expect_equal "$("${tree[@]}" --bottom-up --limit 3)" 'walk 90 0, visit 70 1, walk 70 2'
	expect_equal "$("${tree[@]}" --percent-limit 80%)" 'main 100 0, walk 90 1'
	expect_equal "$("${tree[@]}" --percent-limit 1 --fold-recursion)" 'main 100 0, walk 90 1, rest 10 1'
}

run_tests
