#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The peak memory of reading the worst kind of recording: stacks of 300 calls that hardly repeat.
# `short` and `long` have 4 and 16 of the largest segments that a run writes, of 16 MiB. `small`
# has 32 of those that `record --memory 32M` writes.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

# compose_varied FILE SEGMENTS SAMPLES
compose_varied() {
	compose "$1" "$(for _ in $(seq "$2"); do printf 'random %d 300\nsegment\n' "$3"; done)" '1 main'
}

# measure WHAT MIB ARGUMENT...
measure() {
	local series=${1//[^a-z0-9]/-}
	meter -- "$SAMPLETOP" "${@:3}" >/dev/null
	note "$series" "${PEAK[0]}"
	note "$series-cpu" "${CPU[0]}"
	row "$1: memory" MiB "$series" "<=$2"
	row "$1: CPU" s "$series-cpu" -
}

compose_varied short 4 6900
compose_varied long 16 6900
compose_varied small 32 430
measure "functions of 8 million frames" 256 report short
measure "functions of 33 million frames" 256 report long
measure "health of 8 million frames" 256 report short --view health
measure "diff of 8 million frames" 256 diff short short --format csv
measure "functions in small segments, --memory 32M" 40 report small --memory 32M
