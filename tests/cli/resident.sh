#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Readings of memory, from live processes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"

MIB=$((1 << 20))
RECORD=(sampletop record -q --call-graph none --no-source)

suite_setup() {
	need_profiling
	workload resident
}

resident() { exec "$SUITE_TMP/resident" "$@"; }

# status_bytes FILE NAME
status_bytes() { awk -v name="$2:" '$1 == name { printf "%.0f", $2 * 1024 }' "$1"; }

test_the_peak_of_a_brief_command_is_its_ru_maxrss() {
	"${RECORD[@]}" -- "$SUITE_TMP/resident" anonymous 96 free peak >maxrss
	view processes
	expect_near "$(cells processes.csv @peak_rss_bytes)" "$(<maxrss)" 5 'the peak'
	expect_equal "$(cells processes.csv @peak_is_lower_bound)" 0
	expect_match ',arguments,rss_bytes,peak_rss_bytes,' processes.csv
}

# The kernel gives the parent its child's peak, and keeps nothing of the child's own.
test_the_peak_of_a_child_is_a_lower_bound_and_not_its_parents() {
	"${RECORD[@]}" -- "$SUITE_TMP/resident" child anonymous 96 free peak >maxrss
	view processes
	local parent='@parent_pid == ""' child='@parent_pid != ""' seen
	expect_between "$(total processes.csv @peak_rss_bytes "$parent")" 0 $((48 * MIB)) "the parent's"
	seen=$(total processes.csv @peak_rss_bytes "$child")
	expect_between "$seen" 0 $(($(<maxrss) * 105 / 100)) "the child's"
	expect_equal "$(cells processes.csv @peak_is_lower_bound "$child")" "$([ "$seen" = 0 ] || echo 1)"
	sampletop report --view processes >text
	((seen >= $(<maxrss) * 90 / 100)) || expect_match "processes reached 9[0-9.]+ MiB, but" text
}

# ru_maxrss counts the copy of sampletop that the command was before its exec.
test_a_tiny_command_does_not_get_our_own_size() {
	"${RECORD[@]}" -- grep VmHWM /proc/self/status >status
	view processes
	expect_between "$(total processes.csv @peak_rss_bytes)" 0 \
		$(($(status_bytes status VmHWM) + 2 * MIB)) 'the peak'
}

# attach STEP...: records a process that holds still after those steps
attach() {
	spawn resident "$@" hold >said
	wait_for grep -q holding said
	"${RECORD[@]}" -p $! -- true
	view processes
	view memory
}

test_a_running_process_has_its_sizes_and_its_earlier_peak() {
	attach anonymous 48 free anonymous 16 shared 8
	expect_match '^time_ns,process,rss_bytes,' memory.csv
	expect_equal "$(cells memory.csv @process 'NR == 2')" "resident ($!)"
	# The kernel's counts are a little off, and it may swap.
	expect_near "$(cells processes.csv '@anonymous_bytes + @swap_bytes')" $((16 * MIB)) 10 anonymous
	expect_near "$(cells processes.csv @shared_bytes)" $((8 * MIB)) 10 shared
	expect_near "$(cells processes.csv @peak_rss_bytes)" "$(status_bytes /proc/$!/status VmHWM)" 5 peak
	expect_equal "$(cells processes.csv '@rss_bytes - @anonymous_bytes - @file_bytes - @shared_bytes')" 0
	expect_equal "$(cells processes.csv '@peak_is_lower_bound @major_faults')" 00
}

test_a_process_whose_first_thread_has_exited_is_still_read() {
	attach thread anonymous 16
	expect_near "$(cells memory.csv '@anonymous_bytes + @swap_bytes' 'NR == 2')" $((16 * MIB)) 10 anonymous
}

run_tests
