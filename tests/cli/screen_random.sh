#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Seeded random keys, clicks and sizes, under the sanitizers. SEED and PRESSES choose another run.
# needs: python3
# shellcheck source=tests/screen/lib.bash
. "$(dirname "$0")/../screen/lib.bash"

suite_setup() {
	need python3
	# ncurses 6.6 keeps a block of its own past delscreen().
	echo leak:libncursesw >"$SUITE_TMP/known"
}

monkey() {
	LSAN_OPTIONS=suppressions=$SUITE_TMP/known:print_suppressions=0 \
		python3 "$ROOT/tests/screen/monkey.py" "${SEED:-1}" "${PRESSES:-$1}" \
		"$BUILD/san/sampletop" "${@:2}"
}

test_in_a_replay() {
	WAITS=1 make_fixture host.data 2 14
	TERM=xterm-256color monkey 600 replay host.data
}

test_in_a_diff_of_many_cpus_in_ascii() {
	make_fixture old.data 2 1
	make_fixture new.data 40 1 20
	TERM=xterm LC_ALL=C monkey 300 diff old.data new.data
}

test_live() {
	need_profiling
	TERM=xterm-256color monkey 300 -- "$(workload spike)"
}

run_tests
