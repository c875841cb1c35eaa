# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034
# What the suites of timed calls share. $AS is how sampletop and its target are run: as they are,
# which for root means uprobes, or after use_breakpoints as a plain user.
#
# Exact counts are certain within two limits. Up to 1,000 probe hits never get a function dropped,
# whatever a hit costs; and a plain user's smallest ring holds 50 entries, even if none is read.
# needs: util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

AS=()

suite_setup() {
	need_profiling
	# A plain user may not be able to reach the source tree.
	cp "$SAMPLETOP" "$SUITE_TMP/sampletop"
}

use_uprobes() {
	[ "$(id -u)" -eq 0 ] || skip "only root may use uprobes"
	[ -d /sys/bus/event_source/devices/uprobe ] || skip "this kernel has no uprobes"
	unshare -m mount -t tracefs tracefs "$TEST_TMP" || skip "tracefs cannot be mounted"
}

use_breakpoints() {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "a plain user may not profile"
	[ -d /sys/bus/event_source/devices/breakpoint ] || skip "this kernel has no breakpoints"
	[ "$(id -u)" -ne 0 ] || AS=(setpriv --reuid=65534 --regid=65534 --clear-groups)
}

profiler() { "${AS[@]}" "$SUITE_TMP/sampletop" "$@"; }

# time_calls FUNCTIONS ARGUMENT...: records, and leaves the messages in `err`
time_calls() { expect_status 0 profiler record -e cpu-clock:u -o calls.data --calls "$@"; }

# call_counts [FILTER...]: prints FUNCTION=CALLS/UNTIMED for each function, by name
# shellcheck disable=SC2120
call_counts() {
	sampletop report calls.data "$@" --view calls --format json 2>/dev/null |
		jq -r '[.rows[] | "\(.function)=\(.calls)/\(.untimed)"] | sort | join(" ")'
}

expect_calls() { expect_equal "$(call_counts)" "$*"; }

# call_column FUNCTION COLUMN
call_column() {
	sampletop report calls.data --view calls --format json 2>/dev/null |
		jq -r --arg name "$1" ".rows[] | select(.function == \$name) | .$2"
}

# start_stepping COMMAND...: in the background, reading what is written to descriptor 3
start_stepping() {
	mkfifo -m 666 steps
	exec 3<>steps
	"${AS[@]}" "$@" <steps >stepped 3>&- &
	TARGET=$!
}

has_waited() { [ "$(grep -c waiting stepped)" -ge "$1" ]; }

# Each both_* function becomes a test of uprobes and one of breakpoints.
add_tests_of_both_kinds() {
	local name kind
	for name in $(compgen -A function both_); do
		for kind in uprobes breakpoints; do
			eval "test_${name#both_}_with_$kind() { use_$kind; $name; }"
		done
	done
}

check_shapes_with_uprobes() {
	local shapes=(plain empty recursive tail_caller tail_to_library tail_by_pointer jumper
		with_cold_part cloned looping many_returns) name
	use_uprobes
	time_calls "$(IFS=, && echo "${shapes[*]}"),in_coroutine,tail_callee" "$@" -- \
		"$(workload calls)" "${shapes[@]}" coroutines
	expect_calls cloned=10/0 empty=10/0 in_coroutine=10/0 jumper=10/5 looping=10/0 \
		many_returns=10/0 plain=10/0 recursive=40/0 tail_by_pointer=10/0 tail_callee=20/0 \
		tail_caller=10/0 tail_to_library=10/0 with_cold_part=10/0
	for name in tail_caller tail_to_library tail_by_pointer; do
		[ "$(call_column $name min_ns)" -ge 1000000 ] || fail "$name lacks its tail call's time"
	done
}

check_shapes_with_breakpoints() {
	use_breakpoints
	time_calls many_returns,tail_to_library -- env A=1 "$(workload calls)" untraced \
		many_returns tail_to_library
	expect_calls many_returns=10/0 tail_to_library=10/0
	[ "$(call_column tail_to_library min_ns)" -ge 1000000 ] || fail "the tail call's time is missing"
}

# The child makes its calls before the grandchild ends: see probe_anchor() for old kernels.
both_threads_and_children_are_counted() {
	time_calls plain -- "$(workload calls)" plain fork plain child plain
	expect_calls plain=50/0
	time_calls plain -- "$(workload calls)" threads plain
	expect_calls plain=40/0
}
