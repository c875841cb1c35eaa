#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How much longer CPython's work takes while it is recorded. One interpreter runs alone, and one
# under each profiler; they take turns at a round of the work, so that drift falls on all alike.
# Each lives for only ten turns, because one process can be luckier than another in its layout.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
TURNS=10
declare -A ask answer took

# serve NAME [PROFILER...]
serve() {
	local in out
	rm -f "$1".{in,out,data}
	mkfifo "$1".{in,out}
	(
		for in in "${ask[@]}"; do exec {in}>&-; done
		exec "${@:2}" "$PYTHON" interp.py - <"$1.in" >"$1.out" 2>"$1.log"
	) &
	exec {in}>"$1.in" {out}<"$1.out"
	ask[$1]=$in answer[$1]=$out
}

# turn NAME
turn() {
	echo >&"${ask[$1]}"
	read -r "took[$1]" <&"${answer[$1]}" || fail "$1 ended: $(cat "$1.log")"
}

dismiss() {
	local fd
	for fd in "${ask[@]}"; do exec {fd}>&-; done
	wait
	for fd in "${answer[@]}"; do exec {fd}>&-; done
	ask=() answer=()
}

use_perf
use_workload python
export PYTHONHASHSEED=0
for _ in $(seq $((ROUNDS * 7))); do
	serve alone
	serve ours "$SAMPLETOP" record --no-runtimes -F 999 -o ours.data --
	[ ${#PERF[@]} = 0 ] || serve perf "${PERF[@]}" record --call-graph dwarf -F 999 -o perf.data --
	for ((i = -2; i < TURNS; i++)); do
		for name in $(shuf -e "${!ask[@]}"); do turn "$name"; done
		((i >= 0)) || continue # they warm up
		for name in "${!ask[@]}"; do note "$name" "100 * (${took[$name]} / ${took[alone]} - 1)"; done
	done
	dismiss
done
row "python: slowdown, $(wc -l <ours.series) paired rounds" % ours +1 "$PERF_NAME record" perf
