#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the readings of memory cost, and how close the peak of a brief process comes to ru_maxrss.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
resident=$(workload resident)

# peak SERIES [child]: of a process that touches 200 MiB, frees it and ends
peak() {
	sampletop record -q -- "$resident" "${@:2}" anonymous 200 free peak >maxrss
	view processes
	note "$1" "100 * $(total processes.csv @peak_rss_bytes '@peak_rss_bytes > 2e7') / $(<maxrss)"
}

for _ in $(rounds); do
	for shape in '1 1' '3000 0' '3000 1000'; do
		# shellcheck disable=SC2086 # two words
		figures=$("$BUILD/bench/readings" $shape "${SPAN:-10}")
		note "first-${shape/ /-}" "${figures% *}"
		note "cost-${shape/ /-}" "${figures#* }"
	done
	peak command
	peak child child
done
row "memory readings, 1 process: CPU, of a core" % cost-1-1 '<=0.1'
row "memory readings, 3,000 idle processes" % cost-3000-0 '<=0.1'
row "memory readings, 1,000 of 3,000 running" % cost-3000-1000 '<=0.1'
row "memory readings, 3,000 processes: CPU at the start" ms first-3000-0 -
row "peak of a brief command, of ru_maxrss" % command '>=95'
row "peak of its brief child, a lower bound" % child '>=95'
