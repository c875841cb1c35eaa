#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Functions and modules agree with perf's on real programs, where perf has a name.
# needs: linux-perf xz-utils sqlite3 g++
# shellcheck source=tests/lib.sh disable=SC2094
. "$(dirname "$0")/../lib.sh"

suite_setup() {
	need_profiling
	need perf c++
	c++ -O2 -g -o "$SUITE_TMP/containers" "$ROOT/tests/workloads/containers.cc"
}

PERF_RECORD=(perf record -q -N -e cpu-clock:u -F 3900 -o perf.data --)

# Sums lines of COUNT<tab>NAME by name. perf leaves out C++ parameters, so a name ends at its first
# bracket. Aliases, and the variants that glibc picks by CPU, have several names and are left out.
# So are PLT stubs: perf names only those in .plt, and not those in .plt.got.
sum_by_name() {
	awk -F'\t' '/@plt/ { next }
		{ sub(/^(void|int|bool) /, "", $2); sub(/ *[<(@].*| +$/, "", $2) }
		$2 !~ /^(0x|_|$|cfree|malloc|free|pthread_)/ { sum[$2] += $1 }
		END { for (name in sum) print name "\t" sum[name] }' | sort
}

# perf_counts KEY [FLAG...]
perf_counts() {
	perf report --stdio -F "sample,$1" "${@:2}" -t $'\t' 2>/dev/null |
		sed -n '/^ *[0-9]/{ s/\[\.\] //; p }' | sum_by_name
}

# our_functions ARGUMENT...
our_functions() {
	sampletop report --no-inline --format folded "$@" |
		sed -E 's/.*;//; s/(.*) ([0-9]+)$/\2\t\1/' | sum_by_name
}

# agree MODULE_REGEX COMMAND...: the same samples give the same count for the module that does the
# work, and for each function that perf names in it
agree() {
	local module theirs
	"${PERF_RECORD[@]}" "${@:2}" >/dev/null
	perf_counts dso | grep -E "^$1" | sort -t $'\t' -k2nr | sed -n 1p >top
	read -r module theirs <top
	sampletop report perf.data --by module --format csv >csv
	expect_equal "$(awk -F, -v module="$module" '$1 == module { print $2 }' csv)" "$theirs"
	perf_counts sym --dsos "$module" | awk -F'\t' '$2 >= 20' >theirs
	our_functions perf.data --module "$module" >ours
	expect_equal "$(comm -23 theirs ours)" ''
}

test_xz() {
	need xz
	head -c 2000000 "$(command -v perf)" >input
	agree liblzma xz -k --threads=1 --check=crc64 input
}

test_sqlite3() {
	need sqlite3
	agree '(lib)?sqlite3' sqlite3 :memory: "create table t(a, b);
		insert into t select value, hex(randomblob(8)) from generate_series(1, 400000);
		create index i on t(b); select count(distinct substr(b, 1, 5)) from t;"
}

test_a_cxx_program() {
	agree containers "$SUITE_TMP/containers"
	[ -s theirs ]
}

# Both watch one run, so ours are the same part of each function's samples as of all. The rates differ
# because two equal timers keep their phase, and the second then often lands in the first's handler.
test_statistical_live_samples_agree() {
	local name theirs ours percent compared=0
	sampletop record -q -e cpu-clock:u -F 2903 -- "${PERF_RECORD[@]}" "$SUITE_TMP/containers" >/dev/null
	perf_counts sym --dsos containers >theirs
	our_functions --comm containers --module containers >ours
	percent=$(awk -F'\t' '{ all += $2 } FILENAME == "ours" { ours += $2 } END { print 100 * ours / all }' ours theirs)
	while IFS=$'\t' read -r name theirs; do
		ours=$(awk -F'\t' -v name="$name" '$1 == name { n = $2 } END { print n + 0 }' ours)
		((ours + theirs >= 500)) || continue
		expect_share "$ours" $((ours + theirs)) "$percent" "$name"
		compared=$((compared + 1))
	done <theirs
	[ "$compared" -gt 0 ]
	sampletop report --comm containers --format folded >folded
	expect_share "$(folded_count '^[^;]*;.truncated.' folded)" "$(folded_count . folded)" 0 'cut stacks'
}

run_tests
