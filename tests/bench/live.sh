#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The live view beside `perf top`, each attached to a fresh run of the same work at 999 Hz.
# Like perf, sampletop reads only native frames here; python.sh measures the rest.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
WARM=3 SPAN=${SPAN:-8}

plain=(prlimit --memlock=65536)
[ "$(id -u)" != 0 ] || plain+=(setpriv --reuid=65534 --regid=65534 --clear-groups)
cp "$SAMPLETOP" sampletop

# watch SERIES COMMAND...: the command gets the pid of the work.
watch() {
	meter "await=$HOT" "sleep=$WARM" "sleep=$SPAN" -- "${@:2}" "$WORKER"
	stop_work
	note "$1-first" "${WALL[0]} * 1000"
	note "$1-cpu" "$(core_percent 1 2)"
	note "$1-all" "100 * ${CPU[2]} / ${WALL[2]}"
	note "$1-memory" "${PEAK[2]}"
}

# An interpreter in a private home folder, as pyenv's is, is out of another user's reach.
copy_python() {
	mkdir python
	tar -c -C "${PYTHON%/bin/*}" --exclude={site-packages,test,'*.a'} "bin/${PYTHON##*/}" lib -h |
		tar -x -C python
	WORK=(env LD_LIBRARY_PATH="$PWD/python/lib" "python/bin/${PYTHON##*/}" "${WORK[@]:1}")
}

use_perf
for work in $WORKLOADS; do
	use_workload "$work"
	[ "$work" != python ] || "${plain[@]}" "$PYTHON" --version &>/dev/null || copy_python
	refusal=$({ "${plain[@]}" ./sampletop doctor sampling && "${plain[@]}" "${WORK[0]}" --version; } 2>&1) &&
		refusal=
	for _ in $(rounds); do
		start_work
		watch "$work" ./sampletop --no-runtimes -F 999 -p
		if [ -z "$refusal" ]; then
			start_work "${plain[@]}"
			watch "$work-plain" "${plain[@]}" ./sampletop --no-runtimes -F 999 -p
		fi
		if [ ${#PERF[@]} != 0 ]; then
			start_work
			watch "$work-perf" "${PERF[@]}" top --call-graph dwarf -F 999 -p
		fi
	done
	peer="$PERF_NAME top"
	row "$work: live CPU, of a core" % "$work-cpu" "$(by_workload "$work" x40 x10)" "$peer" "$work-perf-cpu"
	row "$work: live CPU with start-up" % "$work-all" - "$peer" "$work-perf-all"
	if [ -z "$refusal" ]; then
		row "$work: live CPU, plain user, 64 KiB memlock" % "$work-plain-cpu" x10 "$peer" "$work-perf-cpu"
	else
		echo "$refusal" >&2
		skip_row "$work: live CPU, plain user" "that user may not run or profile it"
	fi
	row "$work: live memory, peak" MiB "$work-memory" "$(by_workload "$work" x4 x3)" "$peer" "$work-perf-memory"
	row "$work: start to first names" ms "$work-first" x5 "$peer" "$work-perf-first"
done
