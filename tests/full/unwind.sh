#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks with each compiler, linker and C library, and beside other unwinders.
# needs: binutils clang lld mold musl-tools elfutils gdb binutils-gold libssl3 libopenblas0-serial
# shellcheck source=tests/symbols/shapes.bash
. "$(dirname "$0")/../symbols/shapes.bash"

step_with_tables() {
	compile shapes shapes.c "$@"
	step ./shapes large through_libc realigned_alloca
}

step_without_tables() {
	need_x86_64
	compile shapes shapes.c "$@" "${NO_TABLES[@]}"
	step ./shapes large through_libc
}

test_gold() { need ld.gold && step_with_tables gcc -fuse-ld=gold; }
test_lld() { need ld.lld && step_with_tables clang -fuse-ld=lld; }
test_mold() { need mold && step_with_tables clang -fuse-ld=mold; }
test_fixed_address() { step_with_tables gcc -no-pie; }
test_static() { step_with_tables gcc -static; }
test_static_pie() { step_with_tables gcc -static-pie; }
test_text_far_from_its_file_offset() { step_with_tables gcc -Wl,-Ttext=0x7654320 -DNO_FAULTS; }
test_eh_frame_without_header() { step_with_tables gcc -Wl,--no-eh-frame-hdr; }
test_debug_frame_alone() { step_with_tables gcc -g "${NO_TABLES[@]}"; }
test_compressed_debug_frame() { step_with_tables clang -g -gz "${NO_TABLES[@]}"; }
test_frame_pointers_alone() { step_without_tables gcc -fno-omit-frame-pointer; }
test_frame_pointers_stripped() { step_without_tables clang -fno-omit-frame-pointer -s; }
test_static_musl() { need_x86_64 && step_with_tables musl-gcc -static; }

test_debug_frame_in_a_separate_file() {
	compile shapes shapes.c gcc -g "${NO_TABLES[@]}"
	objcopy --only-keep-debug shapes shapes.debug
	objcopy --strip-all --add-gnu-debuglink=shapes.debug shapes
	step ./shapes realigned_alloca
}

# GNU ld gives up on the index when one object has an entry that it does not understand.
test_eh_frame_header_without_its_table() {
	printf '%s\n' '.section .eh_frame,"a"' '.long 12, 0' '.byte 1, 88, 0, 1, 0x78, 16, 0, 0' \
		'.section .note.GNU-stack,""' >odd.s
	compile shapes shapes.c gcc odd.s 2>err
	expect_match 'no .eh_frame_hdr table' err
	step ./shapes through_libc realigned_alloca
}

# The linker leaves its entry at address 0, from where it reaches over the code that is kept.
test_debug_frame_of_a_large_dropped_function() {
	echo 'void dropped(void) { __asm__(".skip 65536"); }' >dropped.c
	step_with_tables clang -g "${NO_TABLES[@]}" -fPIE -pie -ffunction-sections -Wl,--gc-sections -include dropped.c
}

test_no_section_headers() {
	compile shapes shapes.c gcc
	# e_shoff, and e_shnum with e_shstrndx
	dd if=/dev/zero of=shapes bs=1 seek=40 count=8 conv=notrunc status=none
	dd if=/dev/zero of=shapes bs=1 seek=60 count=4 conv=notrunc status=none
	step ./shapes realigned_alloca
}

is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }

eu_stack() { eu-stack -n 0 -p "$1" | awk '/^#/ { print $2 }'; }

gdb_stack() {
	# shellcheck disable=SC2016 # gdb's variable
	gdb -nx -batch -iex 'set auto-solib-add off' -iex 'set debug-file-directory /nonexistent' \
		-p "$1" -ex sharedlibrary -ex 'set backtrace past-main' \
		-ex 'frame apply all -q p/x $pc' 2>&1 | sed -n 's/^\$[0-9]* = //p'
}

# agree DEBUGGER SHAPE...
agree() {
	local shape
	[ "$(id -u)" -eq 0 ] || ! grep -qs '[1-9]' /proc/sys/kernel/yama/ptrace_scope ||
		skip "this user may not attach a debugger"
	compile shapes shapes.c gcc
	for shape in "${@:2}"; do
		spawn ./shapes stop "$shape"
		wait_for is_stopped $!
		"$1" $! >addresses
		wait_for is_stopped $!
		inspect stack $! <addresses >out || fail "$shape: $(cat out)"
	done
}

test_agrees_with_eu_stack() {
	need eu-stack
	agree eu_stack realigned_alloca large deep with_cold_part through_libc signalled never_returns
}

test_agrees_with_gdb() {
	need gdb
	agree gdb_stack realigned_alloca signalled never_returns
}

test_musl() {
	need_x86_64
	compile shapes shapes.c musl-gcc
	fault_stacks ./shapes fault through_libc signalled threaded
	expect_samples 3 "$MAIN;through_libc;${LIBC}compare;leaf;sampled"
	expect_samples 3 "$MAIN;signalled;${LIBC}handler;leaf;sampled"
	expect_samples 3 "${LIBC}thread_main;leaf;sampled"
	# The nearest exported name before musl's signal trampoline, which has no size.
	expect_no_match 'setjmp' stacks
}

# check_library LIBRARY STACK: compiles stdin, whose work() takes three faults with that stack below it
check_library() {
	need_x86_64
	gcc -O2 -D_GNU_SOURCE -I"$WORKLOADS" -o program -xc - "-l:$1"
	fault_stacks ./program
	expect_samples 3 "$MAIN;work;$2"
}

# With AVX2, its block function keeps the old stack pointer in the red zone.
test_openssl() {
	check_library libcrypto.so.3 'SHA512_Update;[^;]+' <<-'C'
		#include "faults.h"
		int SHA512_Init(void *), SHA512_Update(void *, const volatile void *, size_t);
		long context[64];
		NOINLINE void work(volatile char *page) { SHA512_Update(context, page, 4096); }
		NOINLINE void warm(volatile char *page) { SHA512_Update(context, page, 4096); }
		int main(void) {
			SHA512_Init(context), warm(fresh_page());
			for (int i = 0; i < 3; i++) work(fresh_page());
		}
	C
}

# This kernel runs on any x86-64 CPU. It is long assembly that realigns its stack.
test_openblas() {
	OPENBLAS_CORETYPE=Prescott OPENBLAS_NUM_THREADS=1 \
		check_library libopenblas.so.0 'cblas_dgemm;dgemm_nn;dgemm_kernel_PRESCOTT' <<-'C'
		#include "faults.h"
		void cblas_dgemm(int, int, int, int, int, int, double, void *, int, void *, int, double, volatile void *, int);
		double a[16 * 16];
		#define MULTIPLY cblas_dgemm(102, 111, 111, 16, 16, 16, 1, a, 16, a, 16, 1, page, 16)
		NOINLINE void work(volatile char *page) { MULTIPLY; }
		NOINLINE void warm(volatile char *page) { MULTIPLY; }
		NOINLINE void touch_stack(void) { volatile char b[65536]; for (int i = 0; i < 65536; i++) b[i] = 0; }
		int main(void) {
			touch_stack(), warm(fresh_page());
			for (int i = 0; i < 3; i++) { volatile char *page = fresh_page(); (void)*page; work(page); }
		}
	C
}

run_tests
