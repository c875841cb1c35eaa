#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Inlined calls, files and lines. tests/full/debuginfo.sh has more compilers, formats and servers.
# needs: g++ binutils dwz libc6-dbg
# shellcheck source=tests/symbols/debuginfo.bash
. "$(dirname "$0")/../symbols/debuginfo.bash"

test_gcc() { each 'gcc -gdwarf-5'; }
test_split_dwarf() { each 'gcc -g -gsplit-dwarf'; }

test_compressed_sections() {
	build gcc -g
	objcopy --compress-debug-sections=zstd program
	expect_whole_chain
}

test_debuglink() {
	build gcc -g
	split_off program.debug
	expect_whole_chain
}

test_debug_file_of_another_build_is_not_used() {
	build gcc -g -fno-pie -no-pie
	objcopy --only-keep-debug program program.debug
	build gcc -g
	objcopy --strip-debug --add-gnu-debuglink=program.debug program
	expect_names_alone '[Nn]o debug information'
}

test_dwz() {
	share_with_twin --no-odr
	expect_whole_chain
}

test_build_id_folder() {
	compgen -G '/usr/lib/debug/.build-id/*' >/dev/null || skip "libc6-dbg is not installed"
	gcc -O0 -I"$WORKLOADS" -o program -xc - <<<'#include "faults.h"
		static int compare(const void *a, const void *b) { FAULT(7); return 0; }
		int main(void) { qsort((int[2]){ 0 }, 2, sizeof(int), compare); }'
	trace ./program
	expect_equal "$(folded_count ';main;.*qsort_r;[^;]*_.i.;(.*;)?compare ' stacks)" 7
	sampletop report --by line --format csv >lines
	expect_match 'stdlib/[mq]sort\.c:[1-9]' lines
}

test_cplusplus() { cplusplus g++; }

run_tests
