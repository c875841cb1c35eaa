#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Seeded random keys, clicks and sizes. The sanitizers must find nothing, not even a leak in ncurses.
# SEED and STEPS choose another run.
# needs: python3
# shellcheck source=tests/screen/driver.bash
. "$(dirname "$0")/../screen/driver.bash"

suite_setup() { need python3; }

# monkey STEPS ARGUMENT...
monkey() {
	python3 "$ROOT/tests/screen/monkey.py" "${SEED:-1}" "${STEPS:-$1}" >script
	COLUMNS=80 LINES=24 "$BUILD/screen/driver" "${@:2}" <script >answers
	expect_equal "$(wc -l <answers)" 1 # it reached the last line
}

test_in_a_replay() {
	WAITS=1 make_fixture host.data 2 14
	TERM=xterm-256color monkey 900 replay host.data
}

test_with_waits_calls_and_memory() {
	"$BUILD/screen/scenes" stall stall.data
	TERM=xterm-256color monkey 700 replay stall.data
}

test_in_a_diff_of_many_cpus_in_ascii() {
	make_fixture old.data 2 1
	make_fixture new.data 40 1 20
	TERM=xterm LC_ALL=C monkey 400 diff old.data new.data
}

test_live() {
	WAITS=1 SEGMENT=1 make_fixture host.data 1 10
	TERM=xterm-256color LIVE=1 monkey 600 replay host.data
}

run_tests
