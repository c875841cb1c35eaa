#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Reads a perf.data with known stacks. tests/full/perfdata.sh has perf's other ways to record.
# needs: linux-perf
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/perfdata.bash
. "$ROOT/tests/perfdata.bash"

suite_setup() {
	need perf
	need_profiling
	cd "$SUITE_TMP"
	build inner
	perf_record -e page-faults:u -c 1 "${DWARF[@]}" -o file ./nest 1 hunter2 -p 7 -a
	record "${DWARF[@]}" -z -o - >compressed-pipe
}

test_a_file_and_a_compressed_pipe_have_the_known_stacks() {
	local form
	for form in file compressed-pipe; do
		expect_counts_of_perf "$SUITE_TMP/$form"
		folded "$SUITE_TMP/$form" >stacks
		expect_known_stacks stacks '^nest;_start;.*'
		dd if="$SUITE_TMP/$form" bs=1000 status=none | folded - | diff stacks -
	done
	folded "$SUITE_TMP/file" --no-inline >stacks
	expect_equal "$(folded_count ';outer;inner [0-9]+$' stacks)" 30
}

test_a_folder_from_perf_record_threads() {
	local largest
	build inner
	record --threads "${DWARF[@]}" -o folder
	folded folder >stacks
	expect_known_stacks stacks '^nest;_start;.*'
	largest=$(find folder -name 'data.*' -printf '%s %f\n' | sort -n | sed -n '$s/.* //p')
	truncate -s -4 "folder/$largest"
	expect_status 0 folded folder
	expect_match "the folder's $largest is cut short" err
	rm folder/data.*
	expect_status 1 folded folder
	expect_match 'its samples .* are not beside it' err
}

test_an_unfinished_file_and_a_cut_one() {
	local start size
	read -r start size < <(od -An -tu8 -j40 -N16 "$SUITE_TMP/file")
	# Until perf ends, the size in the header is 0, and nothing follows the records.
	head -c $((start + size)) "$SUITE_TMP/file" >killed
	dd if=/dev/zero of=killed bs=8 seek=6 count=1 conv=notrunc status=none
	expect_status 0 folded killed
	expect_match 'perf was killed' err
	expect_known_stacks out
	head -c $((start + size - 4)) "$SUITE_TMP/file" >short
	expect_status 0 folded short
	expect_match 'cut short: at least [0-9,]+ bytes are missing' err
	expect_known_stacks out
	head -c $((start + 100)) "$SUITE_TMP/file" >start
	expect_status 1 folded start
	expect_match 'cannot read start: .*no sample' err
}

test_convert_needs_nothing_afterwards() {
	build inner
	record "${DWARF[@]}" -o perf.data
	sampletop report perf.data --by file,line,thread --format csv >before
	expect_status 0 sampletop convert perf.data -o small
	expect_match "wrote $(perf script -G -F event | wc -l) samples to small" err
	expect_equal "$(stat -c %a small)" 600
	sampletop convert - -o - <perf.data | cmp - small
	rm -r nest .debug perf.data
	sampletop report small --by file,line,thread --format csv | diff before -
	sampletop annotate small inner >annotated
	expect_match '100\.0+%.* [0-9a-f]+: +[a-z]+ ' annotated
}

test_convert_can_leave_out_the_command_line() {
	sampletop convert "$SUITE_TMP/file" -o with
	sampletop convert "$SUITE_TMP/file" -o without --no-args
	python3 "$ROOT/tests/cli/read_recording.py" --bytes with >text
	expect_match hunter2 text
	python3 "$ROOT/tests/cli/read_recording.py" --bytes without >text
	expect_no_match hunter2 text
	expect_status 2 sampletop convert with -o again --no-args
}

test_a_failed_convert_keeps_the_earlier_output() {
	echo earlier >kept
	echo 'PERFILE2, and then nothing of use' >broken
	expect_status 1 sampletop convert broken -o kept
	expect_match 'cannot read broken: ' err
	expect_equal "$(cat kept)" earlier
	expect_status 2 sampletop convert broken
	expect_match 'convert IN -o OUT' err
}

test_flags_of_the_command_are_not_taken_for_a_target() {
	sampletop report "$SUITE_TMP/file" >text
	expect_match folded_in text
	expect_no_match 'whole system|pid 7' text
}

run_tests
