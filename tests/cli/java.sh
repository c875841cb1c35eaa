#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Java's frames in the installed HotSpot, which is given no flags for the profiler's sake.
# needs: default-jdk-headless
# shellcheck source=tests/symbols/java.bash
. "$(dirname "$0")/../symbols/java.bash"

test_interpreted() { check_interpreted; }
test_c1() { check_c1; }
test_c2() { check_c2; }
test_statistical_known_answer() { check_known_answer; }

test_a_wait_is_under_the_method_that_waits() {
	start_java Layers "$SUITE_TMP/faults.so"
	sampletop record -q --off-cpu -p $! -- sh -c 'sleep 0.1; touch go; until [ -e done ]; do sleep 0.1; done'
	sampletop report -e off-cpu --format folded >stacks
	expect_match 'JavaMain;.*;Layers\.main_\[j\];.*java\.lang\.Thread\.sleep[^;]*;.*JVM_Sleep' stacks
	sampletop report -e off-cpu --wait lock --format folded >stacks
	expect_no_match JVM_Sleep stacks
}

test_a_perf_map_names_only_what_the_jvm_agrees_with() {
	local pid map
	need jcmd
	start_java -Xcomp -XX:TieredStopAtLevel=1 -XX:-Inline -XX:CompileCommand=quiet \
		'-XX:CompileCommand=compileonly,Layers::*' Layers "$SUITE_TMP/faults.so"
	pid=$! map=/tmp/perf-$!.map
	jcmd -J-XX:TieredStopAtLevel=1 "$pid" Compiler.perfmap >out || skip "this JVM writes no perf map"
	sed -i 's/Layers\.outer/Stale.gone/' "$map"
	trace_running "$pid"
	rm "$map"
	sampletop report --format folded --frames mixed --function take_faults >stacks
	expect_match ';Layers\.outer_\[j\];void Layers\.inner\(\)_\[j\];' stacks
	expect_no_match Stale stacks
}

run_tests
