#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --frames and --fold-libraries, on recordings whose stacks are known.
# needs: python3
# shellcheck source=tests/screen/driver.bash
. "$(dirname "$0")/../screen/driver.bash"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

# Flags after @: 1 the interpreter's own, 2 a library's, 4 compiled, 8 not read.
MAIN='start;boot@1;[python]!main;eval@1'

suite_setup() {
	compose "$SUITE_TMP/script" "500 $MAIN;[python]!work;eval@1;add@1" \
		"300 $MAIN;[python]!work;eval@1;[python]!json.dumps@2;eval@1;libz.so!deflate" \
		"100 $MAIN" '100 start;boot@1' "wait 40 $MAIN;[python]!work;eval@1;libc.so.6!sem_wait"
	compose "$SUITE_TMP/native" '500 start;boot;eval;eval;add' '500 start;boot;eval'
}

# stacks FILE FLAG...
stacks() { sampletop report "$@" --format folded | cut -d';' -f2- >got; }

test_each_kind_of_frames() {
	stacks "$SUITE_TMP/script" --frames mixed
	expect_lines got 'main_[j] 100' 'main_[j];work_[j] 500' \
		'main_[j];work_[j];json.dumps_[j];deflate 300' 'start;boot 100'
	stacks "$SUITE_TMP/script" --frames ' Runtime'
	expect_lines got '[native code] 100' 'main_[j] 100' 'main_[j];work_[j] 500' \
		'main_[j];work_[j];json.dumps_[j] 300'
	stacks "$SUITE_TMP/script" --frames native
	expect_lines got 'start;boot 100' 'start;boot;eval 100' 'start;boot;eval;eval;add 500' \
		'start;boot;eval;eval;eval;deflate 300'
	stacks "$SUITE_TMP/script"
	expect_lines got 'start;boot 100' 'start;boot;main_[j];eval 100' \
		'start;boot;main_[j];eval;work_[j];eval;add 500' \
		'start;boot;main_[j];eval;work_[j];eval;json.dumps_[j];eval;deflate 300'
	refused 2 'mixed, native, runtime or all' sampletop report "$SUITE_TMP/script" --frames python
}

test_a_wait_goes_to_the_languages_function_and_its_locks_are_never_idle() {
	local lock='eval@1;libpython3.so!acquire_timed;libc.so.6!sem_wait'
	compose data 'task 10 11 stuck' "wait 100 $MAIN;[python]!take;$lock" \
		'task 10 12 pool' "wait 2000 $MAIN;[python]!Condition.wait@2;$lock"
	sampletop report data -e off-cpu --format json --frames mixed |
		jq -r '.rows[] | select(.self_weight > 0) | "\(.function) \(.idle_ns)"' | sort >got
	expect_lines got 'Condition.wait 2000000000' 'take 0'
	compose data 'task 10 11 stuck' "wait 2000 $MAIN;[python]!take;$lock" 'task 10 12 busy' 'wait 1 main'
	expect_equal "$(sampletop report data --view longest --frames mixed --format json | jq -r '.rows[0].function')" take
}

test_each_format_has_its_default() {
	local pair
	for pair in text:mixed svg:mixed speedscope:mixed csv:all json:all folded:all pprof:all; do
		sampletop report "$SUITE_TMP/script" -e cpu-clock --format "${pair%:*}" >usual
		sampletop report "$SUITE_TMP/script" -e cpu-clock --format "${pair%:*}" --frames "${pair#*:}" >asked
		cmp usual asked
	done
}

test_native_functions_keep_their_times_among_all_frames() {
	sampletop report "$SUITE_TMP/script" --format csv | grep -vF '[python]' >all
	sampletop report "$SUITE_TMP/script" --format csv --frames native | diff - all
}

test_filters_match_frames_that_are_not_shown() {
	stacks "$SUITE_TMP/script" --frames runtime --function '^add$'
	expect_lines got 'main_[j];work_[j] 500'
	stacks "$SUITE_TMP/script" --frames native --function dumps
	expect_lines got 'start;boot;eval;eval;eval;deflate 300'
	stacks "$SUITE_TMP/script" --frames runtime --module libz.so
	expect_lines got 'main_[j];work_[j];json.dumps_[j] 300'
	stacks "$SUITE_TMP/script" --frames native --module '[python]' --function add
	expect_lines got 'start;boot;eval;eval;add 500'
}

test_library_code_folds_into_its_callers() {
	stacks "$SUITE_TMP/script" --frames mixed --fold-libraries
	expect_lines got 'main_[j] 100' 'main_[j];work_[j] 800' 'start 100'
}

test_a_wait_belongs_to_the_function_of_the_language() {
	sampletop report "$SUITE_TMP/script" -e off-cpu --limit 1 >got
	expect_match '100\.0%.* work$' got
}

test_a_perf_map_keeps_its_names_unless_the_runtime_contradicts_them() {
	local main='start;[python]!A.main;[jit]!Interpreter'
	compose jit "5 $main;[python]!A.hot@4;[python]!A.tiny@4;[jit]![jit]+0x100" \
		"3 $main;[python]!A.warm@4;+[python]!A.tiny@4;[jit]!int A.warm(int)" \
		"2 $main;[python]!A.old@4;[jit]!int A.older(int)"
	stacks jit --frames mixed
	expect_lines got 'A.main_[j];A.hot_[j];A.tiny_[j] 5' 'A.main_[j];A.old_[j] 2' \
		'A.main_[j];int A.warm(int)_[j] 3'
	stacks jit --frames native
	expect_lines got 'start;Interpreter_[j];[jit]+0x0_[j] 2' 'start;Interpreter_[j];[jit]+0x100_[j] 5' \
		'start;Interpreter_[j];int A.warm(int)_[j] 3'
	sampletop report jit >text
	expect_no_match 'without names' text
}

test_diff_uses_native_frames_where_one_side_has_no_others() {
	sampletop diff "$SUITE_TMP/native" "$SUITE_TMP/script" --stdio >got
	expect_match 'Selected: native frames' got
	expect_no_match 'work' got
	sampletop diff "$SUITE_TMP/script" "$SUITE_TMP/script" --stdio >got
	expect_match ' work' got
	expect_no_match 'eval' got
}

test_annotation_gives_the_interpreters_time_to_the_line() {
	sampletop annotate "$SUITE_TMP/script" work -e cpu-clock >got
	expect_match '50\.00% +100\.00% +500 +30\.00% +4' got
	expect_no_match 'addresses' got
	sampletop annotate "$SUITE_TMP/script" add -e cpu-clock >got
	expect_match '50\.00% +100\.00% +500' got
}

test_a_recording_keeps_the_source_of_a_hot_script() {
	need_profiling
	need /usr/bin/python3
	printf '%s\n' 'import time' 'def busy():' '    # until enough' '    end = time.process_time() + 0.3' \
		'    while time.process_time() < end: sum(range(9999))' 'busy()' >gone.py
	sampletop record -q -e cpu-clock -- /usr/bin/python3 gone.py
	rm gone.py
	sampletop annotate busy >got
	expect_match ' 2  def busy' got
	expect_match ' 3 +# until enough' got
	expect_match ' 5 +while time' got
}

test_health_counts_frames_that_were_not_read() {
	compose torn "7 $MAIN" '2 start;[python]![Python frames not read]@8;eval@1' '1 start'
	sampletop report torn --view health >got
	expect_match "language's frames +9 " got
	expect_match 'frames not read +! +2 ' got
}

test_keys_cycle_frames_and_fold_libraries() {
	compose run "500 $MAIN;[python]!work;eval@1;add@1" "300 $MAIN;[python]!dumps@2;libz.so!deflate"
	open_replay 100 24 run
	press 1
	expect_shown '62\.5%.* work'
	press F
	expect_shown '37\.5% .* 37\.5%.* dumps'
	press F
	expect_shown '\[native frames\]'
	expect_shown '62\.5% .* 62\.5%.* add'
	press F F L
	expect_shown '37\.5% .* 100\.0%.* main'
	press x
	expect_shown '--frames mixed --fold-libraries'
}

run_tests
