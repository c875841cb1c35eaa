#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a profiler adds to the CPU time of a fork, exit and wait. A fork copies each inherited event,
# most of them once for each CPU, so their number tells how that grows on a larger machine. Such
# children also start the fast clock, which `perf record` lacks.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
forks=$(workload forks)

# cost [PROFILER...]
cost() { "$@" "$forks" "${FORKS:-2000}" 2>log; }

# events PROFILER...: the events that the profiler holds open, by the descriptors of its process
events() {
	# shellcheck disable=SC2016
	"$@" sh -c '"$0" 200 >/dev/null; ls -l /proc/$PPID/fd | grep -c perf_event' "$forks" 2>log
}

use_perf
ours=("$SAMPLETOP" record -q --backend perf -o ours.data --)
theirs=("${PERF[@]}" record -q --call-graph dwarf -F 999 -o perf.data --)
for _ in $(rounds); do
	alone=$(cost)
	note alone "$alone"
	note ours "$(cost "${ours[@]}") - $alone"
	[ ${#PERF[@]} = 0 ] || note perf "$(cost "${theirs[@]}") - $alone"
done
note our-events "$(events "${ours[@]}")"
[ ${#PERF[@]} = 0 ] || note perf-events "$(events "${theirs[@]}")"
row "a fork alone: CPU time" us alone -
row "a fork: added CPU time, $(nproc) CPUs" us ours x1 "$PERF_NAME record" perf
row "open events, with the rings' own" events our-events - "$PERF_NAME record" perf-events
