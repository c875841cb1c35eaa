#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks, after every instruction and as sampled. tests/full/unwind.sh has the other toolchains.
# needs: binutils
# shellcheck source=tests/symbols/shapes.bash
. "$(dirname "$0")/../symbols/shapes.bash"

suite_setup() { compile "$SUITE_TMP/shapes" shapes.c gcc -fno-stack-clash-protection; }

test_every_instruction_by_eh_frame() { step "$SUITE_TMP/shapes" large through_libc realigned_alloca; }

test_every_instruction_by_debug_frame() {
	compile shapes shapes.c gcc -g "${NO_TABLES[@]}"
	objcopy --compress-debug-sections=zstd shapes
	readelf -tW shapes | grep -A4 debug_frame | grep -c ZSTD
	step ./shapes realigned_alloca
}

test_every_instruction_without_tables_or_frame_pointers() {
	need_x86_64
	compile shapes shapes.c gcc -s "${NO_TABLES[@]}"
	step ./shapes large through_libc
}

test_sampled_shapes() { check_shapes "$SUITE_TMP/shapes"; }

test_large_frame_with_untouched_pages() {
	fault_stacks "$SUITE_TMP/shapes" fault sparse
	expect_samples 3 "$MAIN;sparse;leaf;sampled"
}

test_assembly_that_realigns_its_stack() {
	local own='link\+0x[0-9a-f]+'
	need_x86_64
	compile link link.c gcc -DNAME=main -DNEXT=by_assembly -DLAST "$WORKLOADS/realign.S"
	strip -K main -K last -K sampled -K _start link
	fault_stacks ./link
	expect_samples 3 "$MAIN;$own;$own;last;sampled"
}

test_all_kinds_of_rule_in_one_stack() {
	compile a.o link.c gcc -c -DNAME=by_eh_frame -DNEXT=by_debug_frame
	compile b.o link.c gcc -c -DNAME=by_debug_frame -DNEXT=by_pointer -g "${NO_TABLES[@]}"
	compile c.o link.c gcc -c -DNAME=by_pointer -DNEXT=last -fno-omit-frame-pointer "${NO_TABLES[@]}"
	compile link link.c gcc -DNAME=main -DNEXT=by_eh_frame -DLAST a.o b.o c.o
	fault_stacks ./link
	expect_samples 3 "$MAIN;by_eh_frame;by_debug_frame;by_pointer;last;sampled"
}

test_a_function_that_only_calls_itself_a_signal_frame() {
	compile marked.s link.c gcc -S -DNAME=marked -DNEXT=last
	sed -i 's/\.cfi_startproc/&\n.cfi_signal_frame/' marked.s
	compile link link.c gcc -DNAME=main -DNEXT=marked -DLAST marked.s
	fault_stacks ./link
	expect_samples 3 "$MAIN;marked;last;sampled"
}

test_assembly_is_unwound_or_marked_with_the_reason() {
	local stack
	need_x86_64
	compile assembly assembly.c gcc -fno-omit-frame-pointer "$WORKLOADS/assembly.S"
	fault_stacks ./assembly
	for stack in 'calls_shares_rule;shares_rule;shares_rule' 'calls_hides_pushes;hides_pushes' \
		'calls_hides_frame;hides_frame' 'calls_thunk;thunk' 'calls_red_zone;red_zone' \
		'calls_dispatch;red_zone' 'calls_frameless;frameless' 'points_at_frameless;frameless' \
		'after_another_caller;frameless' 'points_at_long_kernel;long_kernel' \
		'points_at_generated;described_\[j\]' 'points_at_unclear;assembly\+0x[0-9a-f]+'; do
		expect_samples 3 "$MAIN;$stack"
	done
	expect_samples 3 'coroutine_main;calls_frameless;frameless'
	expect_samples 3 '\[truncated\];hides_frame'
	expect_samples 3 '\[truncated\];frameless'
	expect_samples 3 '\[truncated\];red_zone'
	expect_health 'red zone not copied' 3 red_zone
	expect_health 'wrong unwind information' 3 hides_frame
	expect_health 'no unwind information' 3 frameless
	expect_health 'unconfirmed caller' 3 points_at_unclear
	expect_health 'Complete stacks' 3 coroutine_main
}

# Wherever a timer interrupts it: in a stub, in the C library or in the vDSO.
test_statistical_timer_samples_have_whole_stacks() {
	local inner='clock_gettime|vdso'
	compile clocks clocks.c gcc
	profile -e cpu-clock -F 999 -- ./clocks 200
	expect_always "$inner" "$MAIN;.*($inner).*"
}

run_tests
