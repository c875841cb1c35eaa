#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Names from symbol tables, and what stands in where there are none.
# needs: binutils g++ clang lld mold rustc golang-go
# shellcheck source=tests/symbols/lib.bash
. "$(dirname "$0")/../symbols/lib.bash"

test_cxx() {
	compile names names.cc g++
	profile -- ./names
	expect_stacks hidden ';main;\(anonymous namespace\)::hidden\(int\)'
	expect_stacks weigh ';main;shop::Basket<std::vector<int, std::allocator<int> >, 3>::weigh\(std::vector<.* const&\) const'
	expect_stacks lambda ';main;main::[{]lambda\(long\)#1[}]::operator\(\)\(long\) const'
}

# rust PATTERN FLAG...
rust() {
	need rustc
	rustc -C opt-level=1 "${@:2}" -o names "$WORKLOADS/names.rs"
	profile -- ./names
	expect_stacks weigh "^names;_start;.*;names::main;names::apply;(.*;)?$1 "
}

test_rust_v0() { rust '<names::shop::Basket<u32>>::weigh' -C symbol-mangling-version=v0; }
test_rust_legacy() {
	RUSTC_BOOTSTRAP=1 rust 'names::shop::Basket<T>::weigh' -Z unstable-options \
		-C symbol-mangling-version=legacy
}

# go_with FLAG...
go_with() {
	need go
	GOCACHE=$SUITE_TMP/go GOFLAGS='' GOTOOLCHAIN=local go build "$@" -o names "$WORKLOADS/names.go"
	profile -- ./names
	expect_stacks 'weigh ' '^names;runtime.goexit;(main.main.[a-z]+1;)?main.work;main.\(\*basket\).weigh '
}

test_go() { go_with; }
test_go_stripped() { go_with -ldflags='-s -w'; }
test_go_stripped_and_linked_outside() { go_with -ldflags='-s -w -linkmode=external'; }

# From Go 1.26 on, the table does not say where the code starts. This gives any Go that layout.
test_go_with_its_start_in_the_module_data() {
	local table
	need go
	GOCACHE=$SUITE_TMP/go GOFLAGS='' GOTOOLCHAIN=local go build -ldflags='-w -linkmode=external' \
		-o built "$WORKLOADS/names.go"
	address_of built main.work >address
	printf '%s\n' '.section .go.module,"a"' '.fill 22, 8' ".quad 0x$(address_of built runtime.text)" |
		as -o module.o
	objcopy -O binary module.o module
	objcopy --strip-all built names
	readelf -SW names | grep -qF .go.module || objcopy --add-section .go.module=module names
	table=$(objdump -h names | awk '$2 == ".gopclntab" { print $6 }')
	dd if=/dev/zero of=names bs=1 seek=$((0x$table + 24)) count=8 conv=notrunc status=none
	expect_equal "$(inspect name names <address)" main.work
}

# stubs COMPILER FLAG...: each function that the source calls is reached through a stub of its name
stubs() {
	compile shapes shapes.c "$@"
	objdump -d --no-show-raw-insn --disassemble=threaded shapes |
		awk '$2 == "call" || $2 == "bl" { print $3 }' >targets
	strip shapes
	expect_equal "$(inspect name shapes <targets | grep -v stack_chk | xargs)" \
		'pthread_create@plt pthread_join@plt'
}

test_plt_lazy() { stubs gcc; }
test_plt_bound_at_once() { stubs gcc -Wl,-z,now; }
test_plt_with_branch_tracking() { need_x86_64 && stubs gcc -fcf-protection -Wl,-z,ibtplt; }
test_plt_of_gold() { need ld.gold && stubs gcc -fuse-ld=gold; }
test_plt_of_lld() { need ld.lld && stubs gcc -fuse-ld=lld; }
test_plt_of_mold() { need mold && stubs gcc -fuse-ld=mold; }

# It has stubs in .plt.got, and for its own indirect functions.
test_plt_of_libc_agrees_with_objdump() {
	local libc
	libc=$(gcc -print-file-name=libc.so.6)
	objdump -d -j .plt -j .plt.got -j .plt.sec "$libc" | sed -n 's/^\(.*\) <\(.*@plt\)>:$/\1 \2/p' >stubs
	cut -d' ' -f1 stubs | inspect name "$libc" | paste -d' ' stubs - >both
	expect_between "$(wc -l <both)" 10 1000
	expect_equal "$(awk '$3 !~ /^[a-z_].*@plt$/ || ($2 !~ /ABS/ && $2 != $3)' both)" ''
}

test_plt_of_a_static_program() {
	compile shapes shapes.c gcc -static
	objdump -d --no-show-raw-insn --disassemble=main shapes |
		awk '$2 == "call" || $2 == "bl" { print $3 }' | inspect name shapes >names
	expect_match '^strcmp(@plt)?$' names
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
	compile named shapes.c gcc -rdynamic
	strip -o bare named
	profile -- ./bare 150 plain
	expect_stacks ';main;[^;]+;' \
		";main;bare\\+0x$(address_of named plain);bare\\+0x$(address_of named leaf)[; ]" 95
}

test_32_bit_leaves_are_named_and_marked() {
	need_x86_64
	gcc -m32 -O2 -nostdlib -static -o narrow "$WORKLOADS/narrow.c" -e start
	./narrow 2>/dev/null || skip "this kernel does not run 32-bit programs"
	profile -- ./narrow
	expect_between "$(folded_share '^narrow;\[truncated\];spin ' stacks)" 90 100
	sampletop report --view health >checks
	expect_match '32-bit' checks
}

run_tests
