# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the suites on unwinding share, and the stacks of tests/workloads/shapes.c on any architecture.

# shellcheck source=tests/symbols/lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

# shellcheck disable=SC2034 # for the suites
NO_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
# The C library's frames have other names with its debug file than without.
LIBC='([^;[]+;)+'
MAIN="_start;${LIBC}main"

# fault_stacks [FLAG... --] COMMAND...: writes the stacks of its page faults to the file `stacks`
fault_stacks() {
	need_profiling
	[[ $1 == -* ]] || set -- -- "$@"
	sampletop record -q -e page-faults -c 1 -o faults.rec "$@"
	sampletop report faults.rec --format folded --weight samples --no-inline >stacks
}

# expect_samples COUNT STACK: so many have exactly that stack, a regex, after their process's name
expect_samples() {
	local got
	got=$(folded_count "^[^;]+;$2 [0-9]+\$" stacks)
	[ "$got" = "$1" ] || fail "$got samples, not $1, have the stack $2:" \
		$'\n'"$(grep -aE "${2##*;} " stacks | cut -c-600)"
}

# expect_health REASON COUNT FUNCTION: so many of the stacks through that function end so
expect_health() {
	sampletop report faults.rec --view health --function "^$3\$" >checks
	expect_match "^ *$1 +(! +)?$2 " checks
}

# step PROGRAM SHAPE...: the stack must be right and complete after each instruction
step() {
	inspect step "$1" step plain realigned with_alloca with_cold_part "${@:2}" >out ||
		fail "$(cat out)"
	expect_match ' end 1$' out
}

# check_shapes PROGRAM
check_shapes() {
	local shape end='leaf;sampled'
	fault_stacks "$1" fault plain realigned with_alloca realigned_alloca large deep with_cold_part \
		through_libc through_vdso generated signalled on_other_stack vforked threaded coroutine \
		never_returns
	for shape in plain realigned with_alloca large vforked 'realigned_alloca;both' \
		"through_libc;${LIBC}compare" "signalled;${LIBC}handler" 'never_returns;finish' \
		'generated;\[jit\][^;]+' 'deep;(descend;)+descend'; do
		expect_samples 3 "$MAIN;$shape;$end"
	done
	expect_equal "$(awk '/;descend;leaf;sampled / { print gsub(/;descend/, "") }' stacks)" 1000
	expect_samples 6 "$MAIN;with_cold_part(.cold)?;rare;$end"
	expect_samples 3 "$MAIN;through_vdso;in_vdso;[^;]*clock_gettime;[^;]+"
	expect_samples 3 "${LIBC}thread_main;$end"
	expect_samples 3 "[^;[]+;coroutine_main;$end"
	# The interrupted stack is not in the copy, so only its innermost function is known.
	expect_samples 3 "\\[truncated\\];[^;]+;[^;]+;handler;$end"
	expect_health 'alternate signal stack' 3 sampled
	expect_samples 48 ".*;sampled"
}

# The module halves its rate after each 16 samples that come too fast, so it gives no exact count.
# A program's few hundred faults cannot lower it so far that none of this many is sampled.
MODULE_FAULTS=48

# module_stacks [FLAG...] -- COMMAND...
module_stacks() {
	[ -e /dev/sampletop ] || insmod "$GUEST_MODULE"
	FAULTS=$MODULE_FAULTS fault_stacks --backend kmod "$@"
}

# expect_always PART STACK: some stacks match the first regex, and all of those are the second
expect_always() {
	expect_match "$1" stacks
	expect_samples "$(folded_count "$1" stacks)" "$2"
}

check_alternate_stack_with_the_module() {
	module_stacks -- "$BUILD/workloads/shapes" fault on_other_stack
	expect_always ';sampled ' "$MAIN;on_other_stack;${LIBC}handler;leaf;sampled"
}
