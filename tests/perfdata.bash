# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that have perf record workloads/nest.c. They source this after tests/lib.sh.

# With this much of each stack, all of a run's samples fit in one of perf's rings.
# shellcheck disable=SC2034 # the suites use it
DWARF=(--call-graph 'dwarf,2048' --user-callchains)

# build NAME_OF_THE_INNER_FUNCTION [FLAG...]
build() {
	"${CC:-cc}" -O1 -g -D_GNU_SOURCE -Wl,--build-id -DINNER="$1" "${@:2}" -o nest \
		"$ROOT/tests/workloads/nest.c"
}

# perf keeps copies of programs under $HOME, so each test has its own.
perf() { HOME=$PWD PERF_CONFIG=/dev/null command perf "$@"; }
sampletop() { HOME=$PWD "$SAMPLETOP" "$@"; }
perf_record() { perf record -q --no-bpf-event "$@"; }
record() { perf_record -e page-faults:u -c 1 "$@" -- ./nest; }
folded() { sampletop report --format folded "$@"; }

# expect_counts_of_perf FILE: both readers find as many samples of each event
expect_counts_of_perf() {
	perf script -i "$1" -G -F event | sed 's/^ *//; s/: *$//' | sort | uniq -c |
		awk '{ print $2 "," $1 }' >theirs
	sampletop report "$1" --by event --format csv | sed 1d | cut -d, -f1,2 | grep -v ',0$' |
		sort >ours
	diff theirs ours
}

# expect_known_stacks FOLDED [ROOT]
expect_known_stacks() {
	expect_equal "$(folded_count "${2:-};main;outer;inner;folded_in_.i. [0-9]+\$" "$1")" 30
	expect_equal "$(folded_count "${2:-};main;outer [0-9]+\$" "$1")" 10
}
