#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Instructions against objdump, and places against llvm-symbolizer. VERBOSE=1 prints the counts.
# needs: python3 llvm clang g++ rustc libc6-dbg binutils binutils-aarch64-linux-gnu libc6-arm64-cross
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

SOURCES=$ROOT/tests/workloads/debuginfo
LIBC=$(realpath "$(cc -print-file-name=libc.so.6)")

# The judges fail on any difference. This makes sure that they had enough to compare.
# expect_count KIND LEAST: in the file `counts`
expect_count() {
	[ "$(sed -n "s/^$1: //p" counts)" -ge "$2" ] || fail "fewer than $2 $1: $(cat counts)"
}

# compare_instructions ARCH TRIPLE LIBC
compare_instructions() {
	need python3 "$2-objdump"
	[ -e "$3" ] || skip "$3 is not installed"
	"$ROOT/tests/judges/objdump.py" "$BUILD/judges/instructions" "$1" "$3" | tee counts
	expect_count instructions 200000
	expect_count 'direct branches' 40000
}

test_all_of_libc_on_x86_64() {
	compare_instructions x86-64 x86_64-linux-gnu /usr/lib/x86_64-linux-gnu/libc.so.6
}

test_all_of_libc_on_arm64() {
	compare_instructions arm64 aarch64-linux-gnu /usr/aarch64-linux-gnu/lib/libc.so.6
}

# compare_places COUNT FILE...
compare_places() {
	need python3 llvm-symbolizer
	"$ROOT/tests/judges/symbolizer.py" "$BUILD/judges/places" "$@" | tee counts
	expect_count 'in inlined code' $(($1 / 10))
}

test_places_in_c() {
	compgen -G '/usr/lib/debug/.build-id/*' >/dev/null || skip "libc6-dbg is not installed"
	compare_places 2000 "$LIBC" "${LIBC%/*}/libm.so.6"
}

test_places_in_cplusplus() {
	need g++ clang++
	g++ -O2 -gdwarf-4 -o by_gcc "$SOURCES/chain.cc"
	clang++ -O2 -gdwarf-5 -o by_clang "$SOURCES/chain.cc"
	compare_places 1500 by_gcc by_clang
}

test_places_in_rust() {
	need rustc
	rustc -O -g -o program "$SOURCES/chain.rs"
	compare_places 3000 program
}

# Under the sanitizers, with seeded bytes of the debug sections overwritten.
test_damaged_debug_information() {
	need python3 clang++
	gcc -O2 -gdwarf-4 -o c4 "$SOURCES/main.c" "$SOURCES/outer.c"
	gcc -O2 -gdwarf-5 -gz -o compressed "$SOURCES/main.c" "$SOURCES/outer.c"
	clang++ -O2 -gdwarf-5 -o cc5 "$SOURCES/chain.cc"
	for program in c4 compressed cc5; do
		"$ROOT/tests/judges/damage.py" "$program" "${COPIES:-100}"
		nm "$program" | awk '$2 == "T" { print $1 }' | sort -u | while read -r start; do
			printf '%x\n' $((0x$start)) $((0x$start + 9)) $((0x$start + 40))
		done | sort -u >addresses
		"$BUILD/judges/places" "$PWD/$program".* <addresses >places
		expect_match 'outer' places
		rm "$program".*
	done
}

run_tests
