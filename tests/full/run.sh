#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `make run`, with the real program and demo.
# needs: libc6-dbg
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

RUN=(env MAKEFLAGS= make -s -C "$ROOT" BUILD="${BUILD#"$ROOT"/}" run)

test_run_without_a_terminal_prints_a_report() {
	need_profiling
	expect_status 0 "${RUN[@]}"
	expect_match '% .* demo' out
}

test_run_takes_arguments() {
	need_profiling
	expect_status 0 "${RUN[@]}" ARGS="record -o $PWD/it.data -- sh -c 'echo \"two words\"'"
	expect_match '^two words$' out
	[ -s it.data ]
}

test_run_opens_the_live_view() {
	need_profiling
	term_start 120 30 "${RUN[*]@Q}"
	term_wait 'demo \([0-9]+\).*live'
	term_wait '% .* demo'
	term_keys q
	term_keys y
	term_wait 'exit 0'
}

run_tests
