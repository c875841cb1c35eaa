#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The Timeline's keys on 10 million of CPython's samples, from the whole run down to single ones.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"

tape_of python
"$SIMULATOR" feed "$TAPE" 10000000 10.data >/dev/null

# ^L follows each key, so that the whole screen is sent again, and its last word ends the wait.
keys=(9 l j v l l v t t + + + + + + + + + + + + + + l . ']' m m m - - - t)
for _ in $(rounds); do
	steps=("await=$HOT" "sleep=${SETTLE:-6}")
	for key in "${keys[@]}"; do steps+=("send=$key"$'\f' await=quit sleep=0.2); done
	meter "${steps[@]}" -- "$SAMPLETOP" replay 10.data
	for ((i = 2; i < ${#WALL[@]}; i += 3)); do
		awk "BEGIN { print ${WALL[i + 1]} - ${WALL[i - 1]}, ${CPU[i + 1]} - ${CPU[i - 1]} }"
	done >latencies
	[ -z "${VERBOSE:-}" ] || paste <(printf '%s\n' "${keys[@]}") latencies >&2
	note slowest "1000 * $(sort -g latencies | awk 'END { print $1 }')"
	note median "1000 * $(sort -g latencies | awk '{ time[NR] = $1 } END { print time[int((NR + 1) / 2)] }')"
	note peak "${PEAK[-1]}"
done
row "10 million samples: slowest of ${#keys[@]} timeline keys" ms slowest '<=50'
row "10 million samples: median timeline key" ms median -
row "10 million samples: memory with the timeline" MiB peak -
