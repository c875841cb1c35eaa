#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Replaying and reporting 1 and 10 million of CPython's samples, drawn from 12 real seconds.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"

tape_of python
for millions in 1 10; do
	"$SIMULATOR" feed "$TAPE" "${millions}000000" "$millions.data" >/dev/null
done

# Each key, and text that only the screen which answers it has.
keys=(2:▾ 4:taped 3:self 5:Lost 8:Detail "1:$HOT")
for _ in $(rounds); do
	meter -- "$SAMPLETOP" report 1.data >/dev/null
	cpu=${CPU[0]} peak=${PEAK[0]}
	meter -- "$SAMPLETOP" report 10.data >/dev/null
	note report "${CPU[0]} * 1000"
	note time "${CPU[0]} / $cpu"
	note memory "${PEAK[0]} / $peak"

	steps=("await=$HOT" sleep=3)
	for key in "${keys[@]}"; do steps+=("send=${key%%:*}" "await=${key#*:}" sleep=1); done
	meter "${steps[@]}" -- "$SAMPLETOP" replay 10.data
	note first "${WALL[0]} * 1000"
	note peak "${PEAK[-1]}"
	note key "1000 * $(for ((i = 2; i < ${#WALL[@]}; i += 3)); do
		awk "BEGIN { print ${WALL[i + 1]} - ${WALL[i - 1]} }"
	done | sort -g | tail -n 1)"
done
row "10 million samples: first screen" ms first '<=1000'
row "10 million samples: slowest of ${#keys[@]} keys" ms key '<=50'
row "10 million samples: replay's memory" MiB peak '<=256'
row "10 million samples: report's CPU" ms report -
row "10 million against 1 million: report's CPU" times time '<=10'
row "10 million against 1 million: report's memory" times memory '<=10'
