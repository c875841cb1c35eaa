#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Reports of 12 seconds of work at 999 Hz, from perf's recording and from our own. The kernel's
# names are in sampletop's cache, as in any run but the first after a boot, except where a line says so.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"

# cost SERIES COMMAND...
cost() {
	meter -- "${@:2}" >"$1.txt" 2>"$1.log" || fail "$(cat "$1.log")"
	note "$1" "${CPU[0]} * 1000"
	note "$1-memory" "${PEAK[0]}"
}

count() { awk '{ n += $NF } END { print n, "samples" }' "$1"; }

use_perf
use_samply
for work in $WORKLOADS; do
	use_workload "$work"
	start_work
	sampletop record --no-runtimes -F 999 -o "$work.data" -p "$WORKER" --duration 12 2>log || fail "$(cat log)"
	stop_work
	if [ ${#PERF[@]} != 0 ]; then
		start_work
		"${PERF[@]}" record -q --call-graph dwarf -F 999 -o "$work.perf" -p "$WORKER" -- sleep 12
		stop_work
	fi
	for _ in $(rounds); do
		cost "$work-own" "$SAMPLETOP" report --format folded "$work.data"
		cost "$work-text" "$SAMPLETOP" report "$work.data"
		[ ${#PERF[@]} != 0 ] || continue
		cost "$work-inline" "$SAMPLETOP" report --format folded "$work.perf"
		cost "$work-bare" "$SAMPLETOP" report --format folded --no-inline "$work.perf"
		cost "$work-cold" env XDG_CACHE_HOME=/nowhere "$SAMPLETOP" report --format folded --no-inline "$work.perf"
		cost "$work-perf" "${PERF[@]}" report --stdio -i "$work.perf"
		[ ${#SAMPLY[@]} = 0 ] || cost "$work-samply" "${SAMPLY[@]}" import --save-only -o json "$work.perf"
	done
	peer="$PERF_NAME report"
	if [ ${#PERF[@]} != 0 ]; then
		row "$work: perf.data of $(count "$work-inline.txt") to folded, CPU" ms "$work-inline" "$(by_workload "$work" x10 x8)" "$peer" "$work-perf"
		row "$work: perf.data to folded, memory" MiB "$work-inline-memory" - "$peer" "$work-perf-memory"
		row "$work: the same with --no-inline, CPU" ms "$work-bare" "$(by_workload "$work" x2 x1.5)" "$SAMPLY_NAME import" "$work-samply"
		row "$work: the same with no cache of kallsyms, CPU" ms "$work-cold" - "$SAMPLY_NAME import" "$work-samply"
		note "$work-perf-whole" "$(folded_share "$ENTRY" "$work-inline.txt")"
	else
		skip_row "$work: perf.data to folded" "perf is not installed"
	fi
	row "$work: own recording of $(count "$work-own.txt") to folded, CPU" ms "$work-own" x50 "$peer" "$work-perf"
	row "$work: own recording to text, CPU" ms "$work-text" x50 "$peer" "$work-perf"
	note "$work-whole" "$(folded_share "$ENTRY" "$work-own.txt")"
	row "$work: stacks that reach $ENTRY" % "$work-whole" '>=99.9' "$PERF_NAME record" "$work-perf-whole"
done
