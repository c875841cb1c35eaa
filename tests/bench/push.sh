#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# record --push at its default rate, to a server on this machine. First a real minute of one busy
# process, after its first 20 s. Then a simulated day (or HOURS) of one busy core, which runs 100,000
# short processes; that leaves out the cost of waking up. One round.
# needs: libcurl4
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=tests/push/lib.bash
. "$ROOT/tests/push/lib.bash"
HOURS=${HOURS:-24} BUDGET=${BUDGET:-256}

start_server sink
use_workload python
start_work
meter sleep=20 sleep=60 -- "$SAMPLETOP" record -q --no-runtimes --push "$URL" -p "$WORKER"
note real "$(core_percent 0 1)"
row "push, one busy process: CPU, of a core" % real '<=0.2'
make_tape 0.5 "$WORKER"
stop_work

simulation BIRTHS=100000 record --no-runtimes --push "$URL" --duration $((HOURS * 3600)) --memory "${BUDGET}M"
# The day may pass faster than the server takes profiles. Some are then dropped, and the last
# line counts them.
meter -- "${SIMULATION[@]}" 2>log || expect_match 'profiles pushed: ' log
note simulated "100 * ${CPU[0]} / ($HOURS * 3600)"
note memory "${PEAK[0]}"
row "push, $HOURS hours: CPU, of a core" % simulated '<=0.2'
row "push, $HOURS hours: peak memory" MiB memory "<=$BUDGET"
echo "# $(tail -n 1 log)"
