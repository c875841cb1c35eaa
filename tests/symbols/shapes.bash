# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The stacks that tests/workloads/shapes.c must have, on any architecture.

# check_shapes PROGRAM MILLISECONDS [FLAG...]
check_shapes() {
	local start='^[^;]+;_start;([^;]+;)+main' libc='([^;]+;)+' shape
	local shapes=(plain realigned with_alloca realigned_alloca large deep with_cold_part through_libc
		signalled on_other_stack vforked threaded coroutine never_returns)

	profile "${@:3}" -- "$1" "$2" "${shapes[@]}"
	expect_stacks ';leaf[; ]' ';leaf[; ]'
	for shape in plain realigned with_alloca large vforked; do
		expect_stacks ";$shape;leaf" "$start;$shape;leaf"
	done
	expect_stacks ';both;leaf' "$start;realigned_alloca;both;leaf"
	expect_stacks ';rare;leaf' "$start;with_cold_part(.cold)?;rare;leaf"
	expect_stacks ';compare;leaf' "$start;through_libc;${libc}compare;leaf"
	expect_stacks ';finish;leaf' "$start;never_returns;finish;leaf"
	expect_stacks ';signalled;.*;leaf' "$start;signalled;${libc}handler;leaf"
	expect_stacks ';thread_main;leaf' "^[^;]+;[^[;]+;${libc}thread_main;leaf"
	expect_stacks ';coroutine_main;leaf' '^[^;]+;[^[;]+;coroutine_main;leaf'
	# The interrupted stack is not in the copy, so only its innermost function is known.
	expect_stacks 'truncated.*;leaf' '^[^;]+;\[truncated\];[^;]+;[^;]+;handler;leaf'
	expect_stacks ';descend;leaf' "$start;deep;descend;"
	expect_equal "$(awk '{ print gsub(/;descend/, "") }' chosen | sort -u)" 1000
}
