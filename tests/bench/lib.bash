# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the benches share. A bench sources this, and then runs under `set -e` in an empty folder.
# It adds values to named series with `note`, and turns series into lines of the table with `row`.
# needs: python3 clang g++ util-linux

set -Eeuo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=tests/bench/simulator.bash
. "$ROOT/tests/bench/simulator.bash"
SAMPLETOP=$BUILD/sampletop # not the sanitized one
ROUNDS=${ROUNDS:-3}
WORKLOADS=${WORKLOADS:-python clang}
BENCH=$(basename "$0" .sh)
export TERM=xterm-256color

SUITE_TMP=$(mktemp -d)
chmod 755 "$SUITE_TMP"
cd "$SUITE_TMP" || exit
# shellcheck disable=SC2034 # end_script reads it
TEST_TMP=$SUITE_TMP/bench
trap 'echo "$BENCH: line $LINENO failed: $BASH_COMMAND" >&2' ERR
trap '{ end_script; wait; } 2>/dev/null; rm -rf "$SUITE_TMP"' EXIT

# note SERIES EXPRESSION: adds a value, which awk works out.
note() {
	awk "BEGIN { printf \"%.9g\n\", ($2) }" >>"$1.series"
	! grep -qE 'inf|nan' "$1.series" || fail "$1 is no number: $2"
}

# row MEASURE UNIT SERIES GOAL [PEER PEER_SERIES]
# GOAL is <=N or >=N; xN for N times less than the peer; +N for at most N above it; or -.
row() {
	[ -s "$3.series" ] || fail "nothing was measured for: $1"
	awk -f "$ROOT/tests/bench/row.awk" -v measure="$1" -v unit="$2" -v goal="$4" \
		-v ours="$(sort -g "$3.series" | xargs)" -v peer="${5:-}" \
		-v theirs="$([ ! -s "${6:-}.series" ] || sort -g "$6.series" | xargs)" |
		tee -a "${BENCH_TABLE:-/dev/null}"
}

# by_workload WORKLOAD FOR_PYTHON FOR_CLANG
by_workload() { if [ "$1" = python ]; then echo "$2"; else echo "$3"; fi; }

# skip_row MEASURE REASON
skip_row() { printf '%s\t\t%s\t\t\tskipped\n' "$1" "$2" | tee -a "${BENCH_TABLE:-/dev/null}"; }

# rounds: counts to $ROUNDS, for a loop.
rounds() { seq "$ROUNDS"; }

# meter [STEP...] -- COMMAND...: see meter.c. Sets the arrays WALL, CPU and PEAK, an item a line.
meter() {
	local wall cpu peak status=0
	"$BUILD/bench/meter" meter.out "$@" || status=$?
	WALL=() CPU=() PEAK=()
	while read -r wall cpu peak; do
		WALL+=("$wall") CPU+=("$cpu") PEAK+=("$peak")
	done <meter.out
	return "$status"
}

# core_percent FROM TO: an expression for the share of a core between two of meter's lines.
core_percent() { echo "100 * (${CPU[$2]} - ${CPU[$1]}) / (${WALL[$2]} - ${WALL[$1]})"; }

# use_workload python|clang: sets WORK to a command that runs until it is stopped, or for about a
# minute; HOT to a pattern for its top functions; and ENTRY to one for its outermost.
# shellcheck disable=SC2034 # the benches read them
use_workload() {
	case $1 in
	python)
		cp "$ROOT/tests/workloads/interp.py" .
		PYTHON=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
		WORK=("$PYTHON" interp.py 1000000) HOT=_PyEval_EvalFrame ENTRY=Py_BytesMain
		;;
	clang)
		cp "$ROOT/tests/bench/templates.cc" .
		WORK=(clang++ -std=c++17 -O2 -S -o - templates.cc) HOT='clang::|llvm::' ENTRY=cc1_main
		;;
	*) fail "there is no workload '$1'; there are: python clang" ;;
	esac
}

# start_work [WRAPPER...]: starts the workload, past its start-up, and sets WORKER.
# shellcheck disable=SC2120 # few callers have a wrapper
start_work() {
	"$@" "${WORK[@]}" >/dev/null &
	WORKER=$!
	wait_for is_past_start_up
}

is_past_start_up() { awk '{ exit $14 + $15 < 40 }' "/proc/$WORKER/stat"; }

stop_work() {
	kill "$WORKER" || fail "the workload ended too soon"
	wait "$WORKER" || true
}

# tape_of WORKLOAD: 12 seconds of it, for the simulator.
tape_of() {
	use_workload "$1"
	start_work
	make_tape 12 "$WORKER"
	stop_work
}

# samples_in RECORDING [FLAG...]
samples_in() { sampletop report "$@" --format folded --weight samples | awk '{ n += $NF } END { print n }'; }

# Sets PERF to a command for sid's perf, else for this machine's, and PERF_NAME to its version.
# With neither, PERF is empty.
# shellcheck disable=SC2034 # the benches read them
use_perf() {
	local root
	PERF=(perf)
	if [ -n "${PEER_PERF:-}" ]; then
		PERF=("$PEER_PERF")
	elif root=$("$ROOT/tests/guest/lab" perf); then
		PERF=("$root/lib64/ld-linux-x86-64.so.2" --library-path
			"$root/usr/lib/x86_64-linux-gnu" "$root/usr/bin/perf")
	fi
	# No settings of the user's, and no copies of binaries left in their home.
	PERF=(env PERF_CONFIG=/dev/null "${PERF[@]}" --buildid-dir "$SUITE_TMP/buildid")
	PERF_NAME=$("${PERF[@]}" version 2>/dev/null | sed 's/ version//') || PERF=() PERF_NAME=perf
}

# The same for samply.
# shellcheck disable=SC2034 # the benches read them
use_samply() {
	SAMPLY=("${PEER_SAMPLY:-samply}")
	SAMPLY_NAME=$("${SAMPLY[@]}" --version 2>/dev/null) || SAMPLY=() SAMPLY_NAME=samply
}
