#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The whole of `record` on 256 simulated rings of CPython's samples: at 999 Hz, and at a rate that
# is far too high. Errors are against what the simulation made.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
SPAN=${SPAN:-8}

tape_of python
sampletop report "$TAPE.data" --format folded --no-inline >tape.folded
INNER='_PyEval_EvalFrameDefault.*;(builtin_compile|PyAST_[A-Za-z]*|Py_CompileString[A-Za-z]*);'
for rate in 999 9999; do
	for _ in $(rounds); do
		simulation RINGS=256 record --no-runtimes -F $rate --duration "$SPAN" -o rings.data
		meter -- "${SIMULATION[@]}" 2>log || fail "$(cat log)"
		read -r made _ <simulated
		sampletop report rings.data --format folded --no-inline --weight period >stacks 2>/dev/null
		note "$rate-kept" "100 * $(samples_in rings.data 2>/dev/null) / $made"
		note "$rate-later" "100 * $(samples_in rings.data --time 1,$((SPAN - 1)) 2>/dev/null) / (256 * $rate * ($SPAN - 2))"
		note "$rate-weight" "100 * $(awk '{ n += $NF } END { print n / 1e9 }' stacks) * $rate / $made"
		note "$rate-process" "$(share_error stacks)"
		note "$rate-function" "sqrt(($(folded_share "$INNER" stacks) - $(folded_share "$INNER" tape.folded)) ^ 2)"
		note "$rate-cpu" "${CPU[0]} / ${WALL[0]}"
	done
	row "256 rings at $rate Hz: samples kept" % "$rate-kept" "$([ $rate = 999 ] && echo '>=100' || echo -)"
	row "256 rings at $rate Hz: the same, after the first second" % "$rate-later" -
	row "256 rings at $rate Hz: CPU time that they stand for" % "$rate-weight" -
	row "256 rings at $rate Hz: cores used" '' "$rate-cpu" -
	row "256 rings at $rate Hz: error in a process's share" points "$rate-process" '<=1'
	row "256 rings at $rate Hz: error in compile's total" points "$rate-function" '<=1'
done
