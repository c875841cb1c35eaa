#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# One function is one row: functions that share a name, cold parts, and code that the linker folds.
# needs: binutils g++ clang lld libllvm19
# shellcheck source=tests/symbols/names.bash
. "$(dirname "$0")/../symbols/names.bash"
SOURCES=$WORKLOADS/identity

# build_works COUNT_IN_A FLAG...: makes ./program, with a static work() in a/util.c and in b/util.c
build_works() {
	mkdir -p a b
	cp "$SOURCES/util.c" a
	cp "$SOURCES/util.c" b
	gcc -O2 "${@:2}" -I"$SOURCES" -c -o a.o a/util.c -DENTRY=from_a -DCOUNT="$1"
	gcc -O2 "${@:2}" -I"$SOURCES" -c -o b.o b/util.c -DENTRY=from_b -DCOUNT=7
	gcc -O2 "${@:2}" -o program "$SOURCES/main.c" a.o b.o
}

suite_setup() {
	need_profiling
	build_works 5 -g
	nm program >symbols
	expect_match 'work\.cold' symbols
	trace ./program
	cp sampletop.data "$SUITE_TMP/works.data"
}

works() { sampletop report "$SUITE_TMP/works.data" "$@"; }

# rows REGEX COLUMNS: those columns of the matching rows of the CSV on stdin, sorted, on one line
rows() { grep -E "^($1)" | cut -d, -f"$2" | LC_ALL=C sort | paste -sd' '; }

test_functions_of_one_name_are_separate_rows() {
	expect_equal "$(works --by function --format csv | rows work 1,2)" \
		'work [a/util.c],5 work [b/util.c],7 work [global],3'
}

test_exports_keep_them_separate() {
	works --format folded >stacks
	expect_whole 5 'main;from_a;work [a/util.c]'
	expect_whole 7 'main;from_b;work [b/util.c]'
	works --format speedscope >speedscope.json
	expect_equal "$(jq -r '.shared.frames[].name' speedscope.json | rows work 1)" \
		'work [a/util.c] work [b/util.c] work [global]'
}

test_filters_take_the_plain_name_or_the_qualified_one() {
	works --format folded --function '^work$' >stacks
	expect_equal "$(folded_count ';work [^;]*$' stacks)" 15
	works --format folded --function 'work [b/util.c]' >stacks
	expect_equal "$(folded_count ';work [^;]*$' stacks)" 7
	works --format folded --hide util >stacks
	expect_equal "$(folded_count ';work [^;]*$' stacks)" 15
}

test_symbol_tables_alone_tell_them_apart() {
	build_works 5
	trace ./program
	expect_whole 3 'main;work [global]'
	expect_whole 5 'main;from_a;work [util.c#1]'
	expect_whole 7 'main;from_b;work [util.c#2]'
}

test_diff_pairs_them_across_builds() {
	build_works 9 -g -O1
	trace ./program
	sampletop diff "$SUITE_TMP/works.data" sampletop.data --by function --format csv >changes
	expect_equal "$(rows work 1-3 <changes)" \
		'work [a/util.c],5,9 work [b/util.c],7,7 work [global],3,3'
}

test_different_programs_at_one_path() {
	local flag
	for flag in --build-id --build-id=none; do
		compile first changes.c gcc -Wl,$flag
		compile second changes.c gcc -Wl,$flag -fno-pie -no-pie
		touch go
		# Each stays until the end, so that its file is there however late it is looked for.
		# shellcheck disable=SC2016 # for the inner shell
		trace_lasting 'for build in first second; do
			rm -f program && cp $build program && mkdir -p $build.d && cp go profiler.pid $build.d
			rm -f $build.d/done; (cd $build.d && exec ../program serve self) &
			until [ -e $build.d/done ]; do sleep 0.1; done
		done; touch done'
		expect_equal "$(grep -cE ';own \[build [0-9a-f]{8}\] 6$' stacks)" 2
	done
}

line_of() { grep -n -- "$2" "$SOURCES/$1" | cut -d: -f1; }

test_inlined_lambdas() {
	g++ -O2 -g -o program "$SOURCES/inlined.cc"
	trace ./program
	expect_whole 5 "main;main::{lambda}::operator() [inlined.cc:$(line_of inlined.cc 'auto first')]_[i]"
	expect_whole 6 "main;main::{lambda}::operator() [inlined.cc:$(line_of inlined.cc 'auto second')]_[i]"
}

test_inlined_methods_with_only_short_names() {
	need clang++
	clang++ -O2 -gline-tables-only -o program "$SOURCES/inlined.cc"
	trace ./program
	expect_whole 3 "main;get [inlined.cc:$(line_of inlined.cc '// Apple')]_[i]"
	expect_whole 4 "main;get [inlined.cc:$(line_of inlined.cc '// Pear')]_[i]"
}

# Which of the two it is cannot be known, but the name, the inlined call and the line must agree.
folded_by() {
	local name
	need clang "ld.$1"
	clang -O2 -g -ffunction-sections -fuse-ld="$1" -Wl,--icf=all -o program "$SOURCES/folded.c"
	expect_equal "$(address_of program used)" "$(address_of program unused)"
	trace ./program
	name=$(sed -nE 's/.*;main;((un)?used);.*/\1/p' stacks)
	expect_whole 7 "main;$name;${name}_inner_[i]"
	sampletop report --by line --format csv >lines
	expect_match "folded.c:$(line_of folded.c "in $name "),7," lines
}

test_functions_folded_by_lld() { folded_by lld; }
test_functions_folded_by_gold() { folded_by gold; }

test_new_manglings_and_the_fallback_to_dwarf() {
	gcc -O2 -g -o program "$SOURCES/mangled.c"
	trace ./program
	expect_whole 4 'main;from_the_future'
	PATH=$PATH:/sbin ldconfig -p >libraries
	grep -qE 'libLLVM\.so\.[0-9]+\.1' libraries || skip "LLVM 18 or later is not installed"
	expect_whole 3 'main;void constrained<int>(int)'
}

run_tests
