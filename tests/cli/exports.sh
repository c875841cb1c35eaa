#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Each export of a recording with hostile names. tests/full/readers.sh gives them to other programs.
# needs: python3
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

suite_setup() { compose_hostile "$SUITE_TMP/data"; }

report() { sampletop report "$SUITE_TMP/data" "$@"; }

# stacks_in FORMAT [FLAG...]: the export, read back as sorted folded stacks without their thread
stacks_in() { report --format "$@" | python3 "$ROOT/tests/report/read_export.py" "$1" | LC_ALL=C sort; }

test_no_format_passes_on_control_bytes() {
	local format view
	for format in text csv json folded speedscope firefox svg; do report --format "$format" --by comm,function; done >out
	for view in tree callers processes health; do report --view "$view"; done >>out
	sampletop diff "$SUITE_TMP/data" "$SUITE_TMP/data" >>out
	iconv -f UTF-8 -t UTF-8 out >/dev/null
	expect_no_match '[[:cntrl:]]' out
	grep -qF "$SECOND_SHOWN" out
}

test_csv_and_json_keep_names_as_text() {
	report --format csv --by comm,function >rows.csv
	python3 - "$SECOND_SHOWN" <<-'EOF'
		import csv, sys
		rows = list(csv.DictReader(open("rows.csv", encoding="utf-8"), strict=True))
		assert [int(row["self_samples"]) for row in rows] == [400, 300, 200, 100, 0]
		assert not [cell for row in rows for cell in row.values() if cell[:1] in tuple("=+-@")]
		assert rows[1]["function"] == "'" + sys.argv[1]
	EOF
	report --format json | jq -r '.rows[].function' >names
	expect_lines names spend "$SECOND_SHOWN" first "$THIRD" main
}

test_folded_quotes_semicolons_and_marks_inlined_calls() {
	local top='-1+1\x3b\x1b]0\x3bx\x07\x0a";main'
	report --format folded >out
	expect_lines out "$top;${THIRD//;/\\x3b} 100" "$top;${SECOND_SHOWN//;/\\x3b} 300" \
		"$top;first 200" "$top;first;spend_[i] 400"
	report --format folded --weight period --function spend >out
	expect_lines out "$top;first;spend_[i] 400000000"
}

test_speedscope_firefox_and_svg_hold_every_stack() {
	local format
	for format in speedscope firefox svg; do
		stacks_in "$format" >out
		expect_lines out "main;$THIRD 100" "main;$SECOND_SHOWN 300" 'main;first 200' 'main;first;spend 400'
	done
}

test_pprof_holds_every_stack_with_its_weight() {
	stacks_in pprof >out
	expect_lines out "main;$THIRD 100000000" "main;$SECOND_SHOWN 300000000" 'main;first 200000000' \
		'main;first;spend 400000000'
}

test_uneven_weights_are_exported_as_the_report_counts_them() {
	local format
	compose data 'period 1000' '5 main;light' 'period 995000' '1 main;heavy'
	report() { sampletop report data "$@"; }
	for format in folded speedscope firefox svg pprof; do
		stacks_in "$format" >out
		expect_lines out 'main;heavy 995000' 'main;light 5000'
	done
	expect_equal "$(report --format speedscope | jq -r '.profiles[0].unit')" nanoseconds
	stacks_in folded --weight samples >out
	expect_lines out 'main;heavy 1' 'main;light 5'
}

test_speedscope_is_in_time_order() {
	compose data '3 main;b' '2 main;a' 'task 10 11 other' '1 main;c' 'task 10 10 app' '1 main;a' segment '4 main;b'
	sampletop report data --format speedscope | jq -r '.shared.frames as $frames | .profiles[] |
		[.samples, .weights] | transpose | map("\($frames[.[0][-1]].name)\(.[1])") | join(" ")' >out
	expect_lines out 'b3 a3 b4' c1
}

test_firefox_has_a_track_for_each_thread_with_its_waits() {
	compose data '2 main;b' segment 'wait 5 main;take' 'task 10 11 other' '1 main;c' 'task 10 10 app' '1 main;a'
	sampletop report data -o it.firefox.json.GZ
	zcat <it.firefox.json.GZ | jq -c '.shared.stringArray as $texts | .threads[] | [.name, .tid, .isMainThread,
		.samples.time, (.markers | [$texts[.name[]], .startTime[], .endTime[], $texts[.data[].function]])]' >out
	expect_lines out '["app","10",true,[0,1,8],["Wait (lock)",2,7,"take"]]' '["other","11",false,[7],[]]'
}

test_a_flame_graph_of_several_processes_has_them_as_roots() {
	compose data '30 main' 'task 20 20 app' '5 main' 'task 20 21 helper' '5 main'
	sampletop report data -o flame.svg
	grep -o '<title>[^<]*%)<' flame.svg >out
	expect_lines out '<title>all (40 samples, 100.00%)<' '<title>app (10) (30 samples, 75.00%)<' \
		'<title>app (20) (10 samples, 25.00%)<'
}

# random_steps SEED: stacks of a few functions, in several threads and segments. Odd seeds vary the period.
random_steps() {
	awk -v seed="$1" 'BEGIN {
		srand(seed)
		for (step = 0; step < 60; step++) {
			thread = int(rand() * 4)
			print "task", 10 + int(thread / 2) * 2, 10 + thread, "t" thread
			if (seed % 2)
				print "period", 1 + int(10 ^ (rand() * 7))
			for (stack = "main"; rand() < 0.7;)
				stack = stack (rand() < 0.2 ? ";+" : ";") "f" int(rand() * 5)
			print 1 + int(rand() * 20), stack
			if (rand() < 0.1)
				print "segment"
		}
	}'
}

test_every_view_and_format_gives_the_same_shares() {
	local seed
	for seed in 1 2 3; do
		compose "$seed.data" "$(random_steps "$seed")"
		random_steps "$seed" | python3 -B "$ROOT/tests/report/same_shares.py" "$SAMPLETOP" "$seed.data"
	done
}

run_tests
