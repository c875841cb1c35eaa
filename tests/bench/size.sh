#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The bytes that a sample takes on disk: in 12 seconds of work, and in what a longer recording adds
# to those. The profilers watch one process at once.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
SHORT=12 LONG=${LONG:-72}

record_ours() { "$SAMPLETOP" record --no-runtimes -F 999 -p "$WORKER" --duration "$1" -o "$2"; }
count_ours() { samples_in "$1"; }
record_perf() { "${PERF[@]}" record "${3:--z}" --call-graph dwarf -F 999 -p "$WORKER" -o "$2" -- sleep "$1"; }
count_perf() { "${PERF[@]}" script -G -F tid -i "$1" | wc -l; }
count_samply() { zcat "$1" | jq '[.threads[].samples.length] | add'; }

# samply's own recording wants perf_event_paranoid at 1 or less, so it writes its file from perf's,
# which it can read only uncompressed.
record_samply() {
	record_perf "$1" "$2.perf" -q && "${SAMPLY[@]}" import --save-only -o "$2" "$2.perf"
}

# record PROFILER:SECONDS...: sets BYTES and SAMPLES, by those words.
declare -A BYTES SAMPLES
record() {
	local run
	local -A pid
	start_work
	for run; do
		rm -f "$run.json.gz" # samply compresses by the name; the others ignore it
		"record_${run%:*}" "${run#*:}" "$PWD/$run.json.gz" >"$run.log" 2>&1 &
		pid[$run]=$!
	done
	for run; do wait "${pid[$run]}" || fail "$run failed: $(cat "$run.log")"; done
	stop_work
	for run; do
		BYTES[$run]=$(stat -c %s "$run.json.gz")
		SAMPLES[$run]=$("count_${run%:*}" "$PWD/$run.json.gz")
	done
}

use_perf
use_samply
[ ${#PERF[@]} != 0 ] || SAMPLY=()
for work in $WORKLOADS; do
	use_workload "$work"
	runs=("ours:$SHORT" ${PERF:+"perf:$SHORT"})
	for _ in $(rounds); do
		record "${runs[@]}"
		for run in "${runs[@]}"; do note "$work-${run%:*}" "${BYTES[$run]} / ${SAMPLES[$run]}"; done
	done
	row "$work: file size a sample" B "$work-ours" x3 "$PERF_NAME record -z" "$work-perf"
done

use_workload python
record ours:{$SHORT,"$LONG"} ${SAMPLY:+"samply:$SHORT" "samply:$LONG"}
for name in ours ${SAMPLY:+samply}; do
	note "further-$name" "(${BYTES[$name:$LONG]} - ${BYTES[$name:$SHORT]}) / \
		(${SAMPLES[$name:$LONG]} - ${SAMPLES[$name:$SHORT]})"
done
row "python: each further sample, to $LONG s" B further-ours '<=25' "$SAMPLY_NAME import, no names" further-samply
