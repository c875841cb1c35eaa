#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Python's functions at 999 Hz, beside py-spy --nonblocking: the profiler's CPU time, and how right
# the stacks of a known program are. py-spy is taken from PATH, or from PEER_PY_SPY.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
known=$ROOT/tests/workloads/python/known.py
python=${PYTHON:-/usr/bin/python3}
py_spy=${PEER_PY_SPY:-$(command -v py-spy || true)}
seconds=${SECONDS_EACH:-20}
WORK=("$python" "$known" 1000)

# judge NAME: notes the figures of meter's last command, and of the stacks in the file `stacks`
judge() {
	local samples half third fifth impossible unread
	read -r samples half third fifth impossible unread < <("$python" "$known" --judge <stacks 2>/dev/null)
	note "$1-cpu" "100 * ${CPU[-1]} / ${WALL[-1]}"
	note "$1-each" "1e6 * ${CPU[-1]} / $samples"
	note "$1-error" "$(printf '%s\n' "$half 50" "$third 30" "$fifth 20" | awk -v n="$samples" '
		{ error = 100 * $1 / n - $2; if (error * error > most * most) most = error }
		END { print most < 0 ? -most : most + 0 }')"
	note "$1-impossible" "100 * $impossible / $samples"
	note "$1-whole" "100 - 100 * $unread / $samples"
}

start_work
for _ in $(rounds); do
	meter -- "$SAMPLETOP" record -q -F 999 -p "$WORKER" --duration "$seconds" -o known.rec
	sampletop report known.rec --format folded >stacks
	judge ours
	[ -x "$py_spy" ] || continue
	meter -- "$py_spy" record --nonblocking -r 999 -d "$seconds" -f raw -o stacks -p "$WORKER" >/dev/null
	judge peer
done
stop_work
row 'Python: CPU' '% of a core' ours-cpu '<=5'
row 'Python: CPU for each sample' us ours-each x3 py-spy peer-each
row 'Python: worst of three shares' points ours-error '<=3' py-spy peer-error
row 'Python: impossible stacks' % ours-impossible '<=0.2' py-spy peer-impossible
row 'Python: whole stacks' % ours-whole '>=98'
