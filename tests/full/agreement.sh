#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The top functions agree with perf's, where perf has a name. Both watch one run of the program.
# needs: linux-perf xz-utils sqlite3 g++
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

suite_setup() {
	need_profiling
	need perf
}

# agree LEAST COMMAND...: each function that perf names with 0.5% or more has that share here too,
# within sampling noise, and there are at least LEAST of those.
agree() {
	HOME=$PWD sampletop record -q -e cpu-clock:u -F 4000 -- \
		perf record -q -N -e cpu-clock:u -F 3900 -o perf.data -- "${@:2}" >/dev/null
	HOME=$PWD perf report --stdio --sort sym -t $'\t' 2>/dev/null >theirs
	sampletop report --no-inline --comm "$(basename "$2")" --format folded >ours
	# perf leaves out C++ parameters, so names are compared up to their first bracket.
	awk -v least="$1" '
		function stem(name) { sub(/^(void|int|bool) /, "", name); sub(/ *[<(@].*| +$/, "", name); return name }
		FILENAME == "ours" {
			count = $NF; sub(/ [0-9]+$/, ""); sub(/.*;/, "")
			ours[stem($0)] += count; all += count
		}
		FILENAME == "theirs" && /\[\.\] / && !/\[\.\] 0x/ {
			share = $1; sub(/^[^]]*\] /, ""); theirs[stem($0)] += share
		}
		END {
			for (name in theirs) {
				# Aliases, and the variants that glibc picks by CPU, have several names.
				if (theirs[name] < 0.5 || name ~ /^(_|cfree|malloc|pthread_)/)
					continue
				share = 100 * ours[name] / all
				noise = 0.3 + 500 * sqrt(2 * theirs[name] / 100 / all)
				compared++
				if (share < theirs[name] - noise || share > theirs[name] + noise) {
					print name ": " share " here, " theirs[name] " in perf"
					failed = 1
				}
			}
			print compared + 0 " functions compared"
			exit failed || compared < least
		}' ours theirs
	expect_between "$(folded_share ';__libc_start_main;' ours)" 98 100 "share of whole stacks"
}

# modules_agree COMMAND MODULE: for code that is stripped, after agree
modules_agree() {
	local theirs ours
	theirs=$(HOME=$PWD perf report --stdio --sort dso 2>/dev/null | awk "/^ +[0-9.]+% +$2/ { all += \$1 } END { print all }")
	ours=$(sampletop report --comm "$1" --by module --format csv | awk -F, "/^$2/ { all += \$4 } END { print all }")
	expect_between "$ours" "$(bc <<<"$theirs - 5")" "$(bc <<<"$theirs + 5")" "the share of $2"
}

test_xz() {
	need xz
	head -c 6000000 "$(command -v perf)" >input
	agree 0 xz -k --threads=1 --check=crc64 input
	modules_agree xz liblzma
}

# Only a shared libsqlite3 keeps any names.
test_sqlite3() {
	need sqlite3
	agree "$(ldd "$(command -v sqlite3)" | grep -q libsqlite3 && echo 4 || echo 0)" \
		sqlite3 :memory: "create table t(a, b);
		insert into t select value, hex(randomblob(8)) from generate_series(1, 400000);
		create index i on t(b); select count(distinct substr(b, 1, 5)) from t;"
	modules_agree sqlite3 '(lib)?sqlite3'
}

test_a_cxx_program() {
	need c++
	c++ -O2 -g -o containers "$ROOT/tests/workloads/containers.cc"
	agree 2 ./containers
}

run_tests
