# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that record wakers, on one CPU and the instruction clock. They source this after
# tests/sheets.bash.

# record_waits ARGUMENT...: leaves the waits in longest.csv
record_waits() {
	sampletop record -q --off-cpu -F 10 "$@"
	view longest
}

# wakers FUNCTION EXPRESSION: for each time that the function blocked
wakers() { cells longest.csv "$2" "@function == \"$1\" && @kind != \"cpu\""; }

# The holder wakes all three workers. The longest time that one of them measured around its wait
# bounds it from above. They all block during the first of the holder's twenty pauses of 10 ms.
the_holder_of_a_lock_ends_the_longest_wait() {
	record_waits --backend "$1" -- "$(workload convoy)" >measured
	expect_equal "$(cells longest.csv '@kind ":" @function ":" @waker' 'NR <= 4')" \
		"$(echo lock:handle_request:rebuild_cache{,,})"
	expect_between "$(cells longest.csv @duration_ns 'NR == 2')" 190e6 $(($(<measured) + 1000)) "the wait"
	expect_match ';main;rebuild_cache;.*pthread_rwlock_unlock.*futex_wake' <(cells longest.csv @waker_stack 'NR == 2')
	sampletop report --event off-cpu --by waker --wait lock -o wakers.csv
	expect_equal "$(cells wakers.csv @waker 'NR == 2')" rebuild_cache
}
