#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Names from symbol tables, and what stands in where there are none.
# needs: binutils g++ lld mold
# shellcheck source=tests/symbols/names.bash
. "$(dirname "$0")/../symbols/names.bash"

test_cxx() {
	compile names names.cc g++
	trace ./names
	expect_whole 3 'main;(anonymous namespace)::hidden(int)'
	expect_whole 4 'main;shop::Basket<shop::Box<int>, 3>::weigh(shop::Box<int> const&) const'
	expect_whole 5 'main;main::{lambda(long)#1}::operator()(long) const'
}

# name_calls COMMAND: the names of what main() calls in ./stubs, after the command has changed that
name_calls() {
	objdump -d --no-show-raw-insn --disassemble=main stubs |
		awk '$2 == "call" || $2 == "bl" { print $3 }' >targets
	"$@" stubs
	inspect name stubs <targets | sort | xargs
}

# stubs FLAG...: each function that the source calls is reached through a stub of its name
stubs() {
	compile stubs stubs.c gcc "$@"
	expect_equal "$(name_calls strip)" 'getpid@plt isatty@plt strcmp@plt'
}

test_plt_lazy() { stubs; }
test_plt_bound_at_once() { stubs -Wl,-z,now; }
test_plt_with_branch_tracking() { need_x86_64 && stubs -fcf-protection -Wl,-z,ibtplt; }
test_plt_of_gold() { need ld.gold && stubs -fuse-ld=gold; }
test_plt_of_lld() { need ld.lld && stubs -fuse-ld=lld; }
test_plt_of_mold() { need mold && stubs -fuse-ld=mold; }

# It has stubs in .plt.got, and for its own indirect functions.
test_plt_of_libc_agrees_with_objdump() {
	local libc
	libc=$(gcc -print-file-name=libc.so.6)
	objdump -d -j .plt -j .plt.got -j .plt.sec "$libc" | sed -n 's/^\(.*\) <\(.*@plt\)>:$/\1 \2/p' >stubs
	cut -d' ' -f1 stubs | inspect name "$libc" | paste -d' ' stubs - >both
	expect_match ' realloc@plt$' both
	expect_equal "$(awk '$3 !~ /^[a-z_].*@plt$/ || ($2 !~ /ABS/ && $2 != $3)' both)" ''
}

test_plt_of_a_static_program() {
	compile stubs stubs.c gcc -static
	name_calls true >names
	expect_match '^getpid isatty strcmp(@plt)?$' names
}

test_public_name_among_aliases() {
	local libc name
	libc=$(gcc -print-file-name=libc.so.6)
	for name in malloc free read write open fork nanosleep pthread_mutex_lock strtol; do
		expect_equal "$(nm -D "$libc" | awk -v name="$name@@" 'index($3, name) == 1 { print $1 }' |
			inspect name "$libc")" "$name"
	done
}

test_stripped_functions_are_grouped_by_their_unwind_range() {
	compile named changes.c gcc -rdynamic
	strip -o bare named
	trace ./bare call self
	expect_whole 6 "main;bare+0x$(address_of named own)"
}

test_32_bit_leaves_are_named_and_marked() {
	need_x86_64
	gcc -m32 -O2 -nostdlib -static -o narrow "$WORKLOADS/narrow.c" -e start
	touch go
	./narrow 2>/dev/null || skip "this kernel does not run 32-bit programs"
	rm go
	start_waiting ./narrow
	trace_running $!
	expect_faults 3 '[truncated];touch'
	sampletop report --view health >checks
	expect_match '32-bit' checks
}

run_tests
