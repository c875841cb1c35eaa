# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the two suites on debug information share.

# shellcheck source=tests/symbols/names.bash
. "$(dirname "${BASH_SOURCE[0]}")/names.bash"
SOURCES=$WORKLOADS/inlined

suite_setup() { need_profiling; }

# build COMPILER FLAG...: makes ./program of main.c and outer.c
build() {
	need "$1"
	"$@" -O2 -c "$SOURCES/main.c" "$SOURCES/outer.c"
	"$@" -O2 -o program main.o outer.o
}

# expect_hot_line FILE: the line so marked has the 7 samples
expect_hot_line() {
	sampletop report --by line --format csv >lines
	expect_match "^[^,]*/$1:$(grep -n 'the hot line' "$SOURCES/$1" | cut -d: -f1),7," lines
}

expect_whole_chain() {
	trace ./program
	expect_whole 7 'main;spin_[i];outer;middle_[i];inner_[i]'
	expect_hot_line chain.h
}

# expect_health REGEX
expect_health() {
	sampletop report --view health >checks
	expect_match "$1" checks
}

# expect_names_alone ADVICE
expect_names_alone() {
	trace ./program
	expect_whole 7 'main;outer'
	expect_health "$1"
}

# split_off FILE: moves ./program's debug information there, and strips it
split_off() {
	objcopy --only-keep-debug program "$1"
	objcopy --strip-all --add-gnu-debuglink="$1" program
}

# each VARIANT...: builds each, given as a compiler and its flags in one word, and checks it
each() {
	local variant words
	for variant; do
		echo "with $variant"
		read -ra words <<<"$variant"
		rm -f ./*.dwo
		build "${words[@]}"
		expect_whole_chain
	done
}

# share_with_twin DWZ_FLAG...
share_with_twin() {
	need dwz
	build gcc -g
	gcc -g -O2 -no-pie -o twin "$SOURCES/main.c" "$SOURCES/outer.c"
	dwz "$@" -m common.debug -M common.debug program twin
	grep -q middle common.debug
}

build_id() { readelf -n "$1" | awk '/Build ID/ { print $3 }'; }

# cplusplus COMPILER
cplusplus() {
	need "$1"
	"$1" -O2 -g -o program "$SOURCES/chain.cc"
	trace ./program
	expect_equal "$(folded_count ';main;shapes::outer[(][)];[^;]*shapes::middle<[^;]*_.i.;'$(
	)'shapes::outer[^;]*operator[(][)][^;]*_.i.;.anonymous namespace.::Mixer::inner' stacks)" 7
	expect_hot_line chain.cc
}
