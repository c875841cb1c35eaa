# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the suites on names share. Their workloads take a known number of page faults.

# shellcheck source=tests/symbols/lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

# Writes the recording's stacks to the file `stacks`, without those inside the fault helpers.
read_stacks() {
	sampletop report --format folded | sed -E '/;(fresh_page|touch_code)/d' >stacks
}

# trace COMMAND...: records each page fault; the command's output goes to the file `out`
trace() {
	need_profiling
	record_faults sampletop.data "$@" >out 2>err || fail "record failed: $(cat err)"
	read_stacks
}

# expect_faults COUNT STACK: so many samples have a stack that ends with this text
expect_faults() {
	local got
	got=$(TAIL=";$2" awk '{ count = $NF; sub(/ [0-9]+$/, ""); tail = ENVIRON["TAIL"] }
		substr($0, length($0) - length(tail) + 1) == tail { sum += count }
		END { print sum + 0 }' stacks)
	[ "$got" -eq "$1" ] ||
		fail "$got samples, not $1, end with '$2': $(grep -av 'ld-linux\|;_dl_' stacks | head -c 4000)"
}

# expect_whole COUNT STACK: the same, and each of them starts at the program's entry
expect_whole() {
	expect_faults "$@"
	grep -aF ";$2 " stacks >chosen
	expect_equal "$(folded_count '^[^;]+;_start;' chosen)" "$1"
}

# start_waiting COMMAND...: starts a workload that prints a line, then waits for the file `go`
start_waiting() {
	spawn "$@" >started
	wait_for test -s started
}

# trace_running PID: attaches, lets the workload go on, and records until it ends or creates `done`
trace_running() {
	need_profiling
	# shellcheck disable=SC2016 # for the inner shell
	sampletop record -q -e page-faults -c 1 -p "$1" -- sh -c \
		'echo $PPID >profiler.pid; touch go
		while [ ! -e done ] && [ -e /proc/$0 ]; do sleep 0.02; done' "$1" 2>err ||
		fail "record failed: $(cat err)"
	read_stacks
}

# trace_lasting SCRIPT: records it until it creates `done`. It outlives the recording, so that
# its namespaces and root directory are there however late they are looked at.
trace_lasting() {
	rm -f 'done'
	# shellcheck disable=SC2016 # for the inner shell
	trace sh -c 'echo $PPID >profiler.pid; sh -c "$0" & until [ -e done ]; do sleep 0.1; done' "$1"
}

# Builds fault_library.c as ./faults.so, and as faults.o for linking.
build_fault_library() {
	compile faults.o fault_library.c gcc -c -fPIC
	gcc -shared -o faults.so faults.o
}

need_root() { [ "$(id -u)" -eq 0 ] || skip "this needs root"; }
need_namespaces() { unshare --mount --pid --fork true 2>/dev/null || skip "this needs namespaces"; }
