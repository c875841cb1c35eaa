#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Attaching to many threads and to many mappings: the time to the first names, and how the CPU time
# up to then grows when their number is multiplied by four.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
crowd=$(workload crowd)

# attach KIND NUMBER
attach() {
	rm -f ready
	"$crowd" "$1" "$2" >ready &
	WORKER=$!
	wait_for test -s ready
	meter await=crowd_spin -- "$SAMPLETOP" -p "$WORKER"
	stop_work
}

for size in threads:2000 mappings:10000; do
	kind=${size%:*} number=${size#*:}
	for _ in $(rounds); do
		attach "$kind" $((number / 4))
		quarter=${CPU[0]}
		attach "$kind" "$number"
		note "$kind" "${WALL[0]} * 1000"
		note "$kind-growth" "${CPU[0]} / $quarter"
	done
	row "$number $kind: start to first names" ms "$kind" -
	row "$number $kind: CPU, against a quarter as many" times "$kind-growth" '<=4.4'
done
