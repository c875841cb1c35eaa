#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Ordering, unwinding and aggregating on one core: 12 seconds of real samples, drawn at random.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"

for work in $WORKLOADS; do
	tape_of "$work"
	for _ in $(rounds); do
		note "$work" "$("$SIMULATOR" feed "$TAPE" 1000000) / 1000"
	done
	row "$work: samples a second on one core" thousand "$work" ">=$(by_workload "$work" 700 300)"
done
