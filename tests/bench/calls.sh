#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --calls on a server in which 1 request in 100 takes a slow path, with each kind of probe that this
# user can have. Percentiles are compared with those that the server measures inside handle(). The
# probes' cost is the median of the time around handle() less the time inside it.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
server=$(workload server)
cp "$SAMPLETOP" sampletop
mkdir -m 777 run
cd run || exit

# percentile PERCENT: of the numbers on its input, as --view calls takes it
percentile() { sort -n | awk -v p="$1" '{ at[NR - 1] = $1 } END { print at[int(NR * p / 100)] }'; }
column() { sampletop report calls.data --view calls --format json | jq ".rows[0].$1"; }

# measure KIND [WRAPPER...]
measure() {
	local kind=$1 own percent cost
	shift
	for _ in $(rounds); do
		rm -f calls.data
		"$@" ../sampletop record -q -o calls.data --calls handle -- "$server" 2000 >requests
		expect_equal "$(column calls)" 2000
		for percent in 50 99; do
			own=$(cut -d' ' -f2 requests | percentile $percent)
			note "$kind-p$percent" "100 * sqrt(($(column "p${percent}_ns") / $own - 1) ^ 2)"
		done
		cost=$(awk '{ print $3 - $2 }' requests | percentile 50)
		note "$kind-cost" "$cost / 1000"
		note "$kind-shown" "$(column probe_cost_ns) / 2000 / 1000"
		sampletop report calls.data --in-calls handle:p99 --format folded >slow
		note "$kind-slow" "$(folded_share ';rebuild_cache' slow)"

		# Its calls take 10 us, so handle() is dropped. Those before that pay for the probes.
		"$@" ../sampletop record -q -o calls.data --calls handle -- "$server" 150000 1 10 >requests
		note "$kind-often" "100 * $(column calls) * $cost / (150000 * $(cut -d' ' -f2 requests | percentile 50))"
	done
	row "$kind: p50, off the server's own" % "$kind-p50" '<=10'
	row "$kind: p99, off the server's own" % "$kind-p99" '<=10'
	row "$kind: the slow path's share of --in-calls handle:p99" % "$kind-slow" '>=50'
	row "$kind: cost of a timed call" us "$kind-cost" -
	row "$kind: that cost as sampletop shows it" us "$kind-shown" -
	row "$kind: slowdown by a function that is called too often" % "$kind-often" '<=10'
}

if [ "$(id -u)" -eq 0 ]; then
	measure uprobes
	measure breakpoints setpriv --reuid=65534 --regid=65534 --clear-groups
else
	skip_row uprobes "they need root"
	measure breakpoints
fi
