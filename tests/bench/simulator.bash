# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs of the simulator, for benches and tests. See simulator/simulation.h.

SIMULATOR=$BUILD/bench/simulator

# make_tape SECONDS PID: sets TAPE to the raw events of that process, and leaves their ordinary
# recording beside it, in $TAPE.data.
make_tape() {
	TAPE=$SUITE_TMP/tape
	env TAPE="$TAPE" "$SIMULATOR" record --no-runtimes --backend perf -F 999 -e cpu-clock -p "$2" --duration "$1" \
		-o "$TAPE.data" 2>tape.log || fail "$(cat tape.log)"
}

make_demo_tape() {
	local demo
	demo=$(workload demo)
	spawn "$demo" 600
	make_tape 1 $!
}

# simulation VARIABLE=VALUE SUBCOMMAND FLAG...: sets SIMULATION to that command line. The real
# target is a process that sleeps.
simulation() {
	spawn sleep 86400
	# shellcheck disable=SC2034 # the caller runs it
	SIMULATION=(env "TAPE=$SUITE_TMP/tape" "$1" "$SIMULATOR" "${@:2}" --backend perf -p $!)
}

# share_error FOLDED: how many points the worst of the rings' three processes is from its share.
share_error() {
	awk -F';' '{ n = split($NF, word, " "); all += word[n]; part[$1] += word[n] }
		function check(name, share, off) {
			off = 100 * part[name] / all - share
			if (off * off > worst * worst)
				worst = off < 0 ? -off : off
		}
		END { check("sixty", 60); check("thirty", 30); check("ten", 10); print worst + 0 }' "$1"
}
