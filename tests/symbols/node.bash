# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the suites on Node.js share. Each check takes the command that runs node.

# shellcheck source=tests/symbols/names.bash
. "$(dirname "${BASH_SOURCE[0]}")/names.bash"

TIERS=(--allow-natives-syntax --sparkplug --expose-gc "$WORKLOADS/tiers.js")

# fold_javascript FLAG...: writes the stacks to the file `stacks`, with bare names
fold_javascript() {
	sampletop report --format folded --weight samples --frames runtime "$@" |
		sed -E 's/_\[[a-z]\]//g; s/ \[[^];]*\.m?js[^];]*\]//g' >stacks
}

# expect_tiers: the recording is of tiers.js
expect_tiers() {
	local name line
	fold_javascript --function '^take_faults$'
	expect_faults 7 'tick;drive;interpreted;act;fault'
	expect_faults 7 'tick;drive;baseline;act;fault'
	expect_faults 7 'tick;drive;optimised;middle;inner;act;fault'
	expect_faults 7 'drive;Shape.nested.inferred;Shape;get area;(anonymous);größe𝒳;act;fault'
	sampletop report --format folded --function '^take_faults$' >all
	expect_equal "$(folded_count '^[^;]+;_start;.*;take_faults ' all)" 28
	fold_javascript --function '^take_faults$' --no-inline
	expect_faults 7 'tick;drive;optimised;act;fault'
	sampletop report --by function,line --frames runtime --function '^take_faults$' >lines
	for name in interpreted baseline optimised middle inner; do
		line=$(grep -n "// in $name\$" "$WORKLOADS/tiers.js" | cut -d: -f1)
		expect_match "/tiers.js:$line +$name( .inlined.)?\$" lines
	done
}

# trace_tiers COMMAND...
trace_tiers() {
	need "$1"
	build_fault_library
	start_waiting "$@" "${TIERS[@]}" "$PWD/faults.so"
	trace_running $!
}

# check_collected eval|files NODE
check_collected() {
	need "$2"
	need_profiling
	sampletop record -q -- "${@:2}" --expose-gc --no-compilation-cache "$WORKLOADS/collected.js" \
		100 "$1"
	fold_javascript
	expect_match ';(job[0-6]|\[JavaScript frames not read\]) ' stacks
	grep -E 'owner[0-6];job' stacks | grep -vE 'owner([0-6]);job\1' >false || true
	expect_no_match . false
}

# Attached, so that the process outlives the recording and no frame depends on how late it is read.
check_paths() {
	local all
	need "$1"
	need_profiling
	start_waiting "$@" "$WORKLOADS/paths.js" 1 wait
	sampletop record -q -p $! -- sh -c 'touch go; until [ -e done ]; do sleep 0.05; done'
	fold_javascript
	all=$(folded_count ';main;(half|third|fifth)[; ]' stacks)
	expect_share "$(folded_count ';main;half[; ]' stacks)" "$all" 50 half
	expect_share "$(folded_count ';main;third[; ]' stacks)" "$all" 30 third
	expect_share "$(folded_count ';main;fifth[; ]' stacks)" "$all" 20 fifth
	expect_no_match ';half;.*(recurse|generate)|;third;.*(tiny|generate)|;fifth;.*(tiny|recurse)' stacks
	expect_no_match 'tinyCalls;.*tinyCalls|(;recurse){62}' stacks
	expect_match ';third(;recurse){61} ' stacks
}
