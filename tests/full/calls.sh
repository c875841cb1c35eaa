#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --calls on the code of other compilers and languages.
# needs: golang-go rustc clang
# shellcheck source=tests/calls.bash
. "$(dirname "$0")/../calls.bash"

test_goroutines_that_grow_move_and_panic() {
	use_uprobes
	GOFLAGS='' GOCACHE=${GOCACHE:-$SUITE_TMP/go} go build -ldflags='-s -w' -o program \
		"$ROOT/tests/workloads/calls.go"
	time_calls 'Server.Handle,descend,main.panics' -- ./program
	expect_calls 'main.(*Server).Handle=8/0' main.descend=64/0 main.panics=10/5
	[ "$(call_column 'main.(*Server).Handle' min_ns)" -ge 1000000 ] || fail "its sleep is missing"
	# Another goroutine has the thread while Handle() sleeps.
	time_calls Server.Handle -F 9999 -- ./program shared
	sampletop report calls.data --in-calls Server.Handle --format folded >stacks
	expect_equal "$(grep -cv 'Server).Handle' stacks)" 0
}

test_a_rust_method_of_a_trait() {
	use_uprobes
	need rustc
	rustc -O -o program "$ROOT/tests/workloads/calls.rs"
	time_calls Server::handle -- ./program
	expect_calls '<calls::Server as calls::Handler>::handle=3/0'
}

test_clangs_code_and_a_static_program() {
	use_uprobes
	clang -Os -static -D_GNU_SOURCE -pthread -o program "$ROOT/tests/workloads/calls.c" 2>warnings
	time_calls recursive,tail_caller,with_cold_part -- ./program recursive tail_caller with_cold_part
	expect_calls recursive=40/0 tail_caller=10/0 with_cold_part=10/0
}

run_tests
