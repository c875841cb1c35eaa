#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks and lines of the installed Go, across its switches of stacks.
# needs: golang-go
# shellcheck source=tests/symbols/go.bash
. "$(dirname "$0")/../symbols/go.bash"

test_a_stripped_program_has_whole_stacks_and_lines() { check_switches -ldflags='-s -w'; }

test_no_runtimes_leaves_the_system_stack_alone() {
	need_profiling
	go_build switches -ldflags='-s -w'
	start_waiting ./switches
	sampletop record -q --no-runtimes -e page-faults -c 1 -p $! -- \
		sh -c 'touch go; until [ -e done ]; do sleep 0.02; done'
	read_stacks
	expect_equal "$(folded_count '^switches;.truncated.;runtime.asmcgocall;[^;]+;[^;]*[^];] ' stacks)" 6
}

test_statistical_three_paths_have_their_shares() {
	local all
	need_profiling
	go_build paths
	sampletop record -q -e cpu-clock -F 2000 -- ./paths 600
	sampletop report --format folded --weight samples --function '^main.work$' >stacks
	all=$(folded_count ';main.main;main.(fifty|thirty|twenty);main.work' stacks)
	expect_share "$(folded_count ';main.fifty;' stacks)" "$all" 50
	expect_share "$(folded_count ';main.thirty;' stacks)" "$all" 30
	expect_share "$(folded_count ';main.twenty;' stacks)" "$all" 20
}

run_tests
