#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Generated code. PYTHON_PERF names a CPython of 3.12 or later, if python3 is older.
# needs: nodejs default-jdk-headless util-linux
# shellcheck source=tests/symbols/lib.bash
. "$(dirname "$0")/../symbols/lib.bash"

suite_setup() {
	need_profiling
	compile "$SUITE_TMP/jit" jit.c gcc
}

# profile_runtime COMMAND...: it prints its pid first
profile_runtime() {
	profile -- "$@"
	rm -f "/tmp/perf-$(awk '{ print $1; exit }' out).map"
}

# expect_generations PREFIX LEAST
expect_generations() {
	local name
	for name in first second; do
		expect_stacks ";under_$name" "^jit;_start;.*;main;generate;$1${name}_\\[j\\];under_$name" "$2"
	done
}

# A map has no times, and a file's date is right only to a few milliseconds.
test_map_with_a_reused_address() {
	profile_runtime "$SUITE_TMP/jit" map 300
	expect_generations '' 90
}

test_jitdump_with_a_reused_address() {
	profile -- "$SUITE_TMP/jit" dump
	expect_generations '' 100
}

test_jitdump_in_a_time_namespace() {
	local offset
	unshare --time --fork true || skip "this user cannot make a time namespace"
	for offset in 100000 -20; do
		profile -- unshare --time --fork --monotonic=$offset "$SUITE_TMP/jit" dump
		expect_generations '' 100
	done
}

test_trampolines_without_a_frame_pointer() {
	profile_runtime "$SUITE_TMP/jit" python 300
	expect_generations py:: 90
	expect_stacks ';under_' '^jit;_start;'
}

in_container() {
	unshare --mount --pid --fork true 2>/dev/null || skip "this needs namespaces"
	# shellcheck disable=SC2016 # for the inner shell
	profile -- unshare --mount --pid --fork sh -c 'exec 3<"$0"; mount -t tmpfs none /tmp && cd /tmp &&
		cat <&3 >jit && chmod +x jit && ./jit "$1" 400; sleep 1' "$SUITE_TMP/jit" "$1"
	expect_generations '' 90
}

test_map_in_a_container() { in_container map; }
test_jitdump_in_a_container() { in_container dump; }

# with_planted_map COMMAND...: it gets the path of a map that would name the code `planted`
with_planted_map() {
	local pid address
	spawn "$SUITE_TMP/jit" none 600000 >started
	wait_for test -s started
	read -r pid address <started
	echo "$address 100 planted" >"/tmp/perf-$pid.map"
	"$@" "/tmp/perf-$pid.map"
	sampletop record -p "$pid" --duration 0.7 2>err
	rm -f "/tmp/perf-$pid.map"
	fold
}

refused() {
	with_planted_map "$@"
	expect_stacks ';under_first' '^jit;_start;.*;generate;\[jit\]\+0x[0-9a-f]+_\[j\];under_first'
}

make_link() { mv "$1" real.map && ln -s "$PWD/real.map" "$1"; }
make_fifo() { rm "$1" && mkfifo "$1"; }

test_map_written_before_attaching() {
	with_planted_map true
	expect_stacks ';under_first' ';generate;planted_\[j\];under_first'
}

test_map_of_another_user_is_refused() {
	[ "$(id -u)" -eq 0 ] || skip "this needs root"
	refused chown nobody
}

test_map_of_an_earlier_process_is_refused() { refused touch -d '1 hour ago'; }
test_map_that_is_a_link_is_refused() { refused make_link; }
test_map_that_is_a_fifo_is_refused() { refused make_fifo; }

node_with() {
	need node
	profile_runtime node "$@" --interpreted-frames-native-stack "$WORKLOADS/spin.js"
	expect_stacks 'fibonacci' '^[^;]+;_start;.*drive.*fibonacci' 90
}

test_node_with_a_map() { node_with --perf-basic-prof; }
test_node_with_a_jitdump() { node_with --perf-prof; }

test_node_without_a_map_is_told_the_flag() {
	need node
	profile -- node "$WORKLOADS/spin.js" 400
	sampletop report --view health >checks
	expect_match 'node with --perf-basic-prof' checks
}

test_jvm() {
	need java javac
	javac -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Spin.java"
	profile_runtime java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit Spin
	expect_stacks 'Spin.fibonacci' '^[^;]+;[^[;]+;.*JavaMain;.*Spin.fibonacci' 90
}

test_cpython_trampolines() {
	local python=${PYTHON_PERF:-python3}
	"$python" -c 'import sys; sys.activate_stack_trampoline' 2>/dev/null ||
		skip "this needs CPython 3.12 or later; set PYTHON_PERF"
	profile_runtime "$python" -X perf -c '
import os
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
def drive(): fibonacci(32)
print(os.getpid())
drive()'
	expect_stacks 'py::fibonacci' ';Py_BytesMain;.*;py::drive:.*;py::fibonacci:' 99.5
}

run_tests
