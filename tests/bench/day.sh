#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The live view through a simulated day (or HOURS) of 100,000 short processes, at 49 Hz, with ever
# new stacks and JIT names. One round: memory and descriptors vary little.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
HOURS=${HOURS:-24} BUDGET=${BUDGET:-256}

use_workload python
start_work
make_tape 0.5 "$WORKER"
stop_work
simulation BIRTHS=100000 top -F 49 --duration $((HOURS * 3600)) --memory "${BUDGET}M"
meter await=ended -- "${SIMULATION[@]}"
read -r made descriptors <simulated
note memory "${PEAK[0]}"
note descriptors "$descriptors"
row "$HOURS hours, $made processes: peak memory" MiB memory "<=$BUDGET"
row "$HOURS hours, $made processes: most descriptors" '' descriptors '<=256'
