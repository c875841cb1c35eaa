#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What --alloc costs a program that does nothing but allocate, beside heaptrack; and how close its
# estimates come. The slowdown is that of the allocating thread: sampling its CPU time is apart.
# needs: heaptrack
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"
allocator=$(workload allocator)
leaks=$(workload leaks)

# slowdown COMMAND...: in percent
slowdown() { "$@" 2>log | awk '$1 == "took" { print 100 * ($2 / $3 - 1) }'; }

# error_of FUNCTION MIB: in percent
error_of() {
	awk -v got="$(folded_count ";$1 " stacks)" -v want=$(($2 << 20)) \
		'BEGIN { print 100 * sqrt((got / want - 1) ^ 2) }'
}

for _ in $(rounds); do
	for kind in pairs mixed; do
		note "ours-$kind" \
			"$(slowdown "$SAMPLETOP" record -q --alloc -o ours.data -- "$allocator" "$kind" 50)"
		! command -v heaptrack >/dev/null ||
			note "heaptrack-$kind" "$(slowdown heaptrack -o theirs "$allocator" "$kind" 1)"
	done
	"$SAMPLETOP" record -q --alloc -o leaks.data -- "$leaks" 2>log
	"$SAMPLETOP" report leaks.data --event alloc --format folded >stacks
	note leak "$(error_of leak 200)"
	note hold "$(error_of hold 100)"
	note churn "$(error_of churn 4096)"
done
for kind in pairs mixed; do
	row "--alloc: slowdown, $kind" % "ours-$kind" '<=10'
	row "--alloc: slowdown, $kind" % "ours-$kind" x10 heaptrack "heaptrack-$kind"
done
row "--alloc: error in 200 MiB leaked" % leak '<=10'
row "--alloc: error in 100 MiB held" % hold '<=10'
row "--alloc: error in 4 GiB churned" % churn '<=10'
