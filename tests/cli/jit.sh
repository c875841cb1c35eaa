#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Generated code, named by a perf map or a jitdump. tests/full/languages.sh has real runtimes.
# needs: util-linux
# shellcheck source=tests/symbols/names.bash
. "$(dirname "$0")/../symbols/names.bash"

suite_setup() {
	need_profiling
	compile "$SUITE_TMP/jit" jit.c gcc
}

trace_with_map() {
	trace "$SUITE_TMP/jit" "$1"
	rm "/tmp/perf-$(cut -d' ' -f1 out).map"
}

# expect_generations [PREFIX]
expect_generations() {
	expect_whole 3 "main;generate;${1:-}first_[j];under_first"
	expect_whole 5 "main;generate;${1:-}second_[j];under_second"
}

test_map_with_a_reused_address() {
	trace_with_map map
	expect_generations
}

test_map_that_is_replaced() {
	trace_with_map replace
	expect_generations
}

test_map_whose_last_line_has_no_newline() {
	trace_with_map unended
	expect_generations
}

test_jitdump_with_a_reused_address() {
	trace "$SUITE_TMP/jit" dump
	expect_generations
}

test_jitdump_in_a_time_namespace() {
	local offset
	unshare --time --fork true || skip "this user cannot make a time namespace"
	for offset in 100000 -5; do
		trace_lasting "unshare --time --fork --monotonic=$offset $SUITE_TMP/jit dump stay"
		expect_generations
	done
}

test_trampolines_without_a_frame_pointer() {
	trace_with_map python
	expect_generations py::
}

# Its files are in a /tmp of its own, where `done` is a link to the test's.
in_container() {
	need_namespaces
	trace_lasting "unshare --mount --pid --fork sh -c 'exec 3<$SUITE_TMP/jit 4<. &&
		mount -t tmpfs none /tmp && cp profiler.pid /tmp && cd /tmp && cat <&3 >jit &&
		chmod +x jit && ln -s /dev/fd/4/done done && ./jit $1 stay'"
	expect_generations
}

test_map_in_a_container() { in_container map; }
test_jitdump_in_a_container() { in_container dump; }

# with_planted_map COMMAND...: it gets the path of a map that would name the code `planted`
with_planted_map() {
	local pid
	start_waiting "$SUITE_TMP/jit" none stay
	read -r pid address <started
	echo "$address 100 planted" >"/tmp/perf-$pid.map"
	"$@" "/tmp/perf-$pid.map"
	trace_running "$pid"
	rm -f "/tmp/perf-$pid.map"
}

refused() {
	with_planted_map "$@"
	expect_whole 3 "generate;[jit]+0x${address}_[j];under_first"
}

make_link() { mv "$1" real.map && ln -s "$PWD/real.map" "$1"; }
make_fifo() { rm "$1" && mkfifo "$1"; }

test_map_written_before_attaching() {
	with_planted_map true
	expect_whole 3 'generate;planted_[j];under_first'
}

test_map_of_another_user_is_refused() { need_root && refused chown nobody; }
test_map_of_an_earlier_process_is_refused() { refused touch -d '1 hour ago'; }
test_map_that_is_a_link_is_refused() { refused make_link; }
test_map_that_is_a_fifo_is_refused() { refused make_fifo; }

run_tests
