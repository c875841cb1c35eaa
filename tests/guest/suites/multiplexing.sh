#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Counter groups on a PMU that has too few counters for them.
# guests: arm64
# programs: guest/known
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/manual.bash
. "$ROOT/tests/manual.bash"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"

# The groups take turns every 4 ms, and the work is the same in each turn. But the 2.5 ms in which
# the kernel starts the program may all fall to one group, so each must count for 500 ms.
WORK=("$KNOWN" steady 1000000 1000)
BRIEF=("$KNOWN" steady 1000000 20)
SIX=$(printf '{cycles:u,instructions:u},%.0s' {1..6})

suite_setup() { insmod "$GUEST_MODULE"; }

# expect_scaled_to_the_reference FILE [CONDITION]: group 1 is the pinned one
expect_scaled_to_the_reference() {
	local rows="(${2:-1}) && @event == \"instructions:u\"" fit=${FIT:-3} reference scaled
	reference=$(total "$1" @scaled "@group == 1 && (${2:-1})")
	expect_equal "$(total "$1" @estimate "@group == 1 && (${2:-1})")" 0
	expect_equal "$(total "$1" @estimate "$rows")" 6
	for scaled in $(cells "$1" @scaled "$rows"); do
		expect_near "$scaled" "$reference" 1 "a scaled count"
	done
	# Three groups of the six fit at a time, or two beside a sampled event.
	expect_equal "$(cells "$1" 'sprintf("%.0f", 6 * @counted_percent / 100)' "$rows")" \
		"$fit $fit $fit $fit $fit $fit"
}

test_six_groups_scale_to_a_pinned_reference() {
	sampletop stat -e "instructions:uD,$SIX" -o out.csv -- "${WORK[@]}"
	expect_scaled_to_the_reference out.csv
	expect_near "$(total out.csv @ratio '@ratio_name == "instructions a cycle"')" 6 2 "six ratios"
}

test_a_whole_cpu_and_its_processes_scale_too() {
	sampletop stat -a --by process -e "instructions:uD,$SIX" -o out.csv -- "${WORK[@]}"
	expect_scaled_to_the_reference out.csv '@scope ~ /^known/'
}

test_intervals_carry_the_time_that_was_not_counted() {
	local last
	sampletop stat -I 10 -e "instructions:uD,$SIX,$SIX,$SIX" -o out.csv -- "${WORK[@]}"
	[ -n "$(total out.csv 1 '@scaled == "" && @enabled_ns > 0')" ] || fail "each group ran in each interval"
	# Each count stands for all the time since the last. The final one also takes what is left.
	last=$(cells out.csv @time_ns)
	cells out.csv '@enabled_ns ":" @running_ns ":" @raw ":" @scaled' \
		"@group == 9 && @event == \"instructions:u\" && @time_ns < ${last##* }" | tr ' ' '\n' >intervals
	awk -F: '{ time += $1 } $2 > 0 { wrong += ($4 - $3 * time / $2) ^ 2 > 1; carried += time > $1; time = 0 }
		END { exit wrong || !carried }' intervals || fail "$(head -n 40 intervals)"
}

test_estimates_are_marked() {
	sampletop stat -e "$SIX" -- "${WORK[@]}" >out
	expect_match 'instructions:u +~[0-9,]+ .*~[0-9.]+ instructions a cycle' out
	expect_match '^~ is an estimate' out
}

test_an_oversized_group_is_not_counted() {
	local seven
	seven="{cycles$(printf ',instructions%.0s' {1..6})}"
	sampletop stat -e "instructions:D,$seven" -- "${BRIEF[@]}" >out
	expect_equal "$(grep -c 'not counted' out)" 7
	expect_match 'Not counted .*the PMU never had room for its whole group' out
	sampletop stat -e "{cycles$(printf ',instructions%.0s' {1..9})}" -- "${BRIEF[@]}" >out
	expect_equal "$(grep -c 'not counted' out)" 10
	expect_match 'Not counted .*split the group' out
}

# overflows_are_all_sampled BACKEND COUNTERS PERIODS: the work is in one stretch. The module's
# event counts for the whole CPU, so the work starts at any phase of it. There it is given half a
# period more, which may hold one more overflow.
#
# QEMU drops a PMU interrupt that is pending while the kernel reprograms the PMU. An event that
# counts only in user mode overflows with interrupts enabled, so none is ever left pending.
overflows_are_all_sampled() {
	local extra=0
	[ "$1" = perf ] || extra=1
	sampletop record -q --backend "$1" -e cycles:u -c 1000000 --call-graph none --count "$2" -- \
		chrt -f 1 "$KNOWN" steady 500000 $((2 * $3 + extra))
	sampletop report --format folded --weight samples >stacks
	view cpus
	view counters
	expect_between "$(folded_count ';burn [0-9]' stacks)" "$3" $(($3 + extra)) samples
	expect_equal "$(total cpus.csv '@lost + 0')" 0
}

test_overflows_through_the_module() { overflows_are_all_sampled kmod instructions:uD 500; }

# The counted groups must leave the sampled event on the PMU all the time.
test_overflows_beside_six_groups_through_perf() {
	overflows_are_all_sampled perf "instructions:uD,$SIX" 1500
	FIT=2 expect_scaled_to_the_reference counters.csv
}

test_overflows_beside_six_groups_through_the_module() {
	overflows_are_all_sampled kmod "instructions:uD,$SIX" 1500
	FIT=2 expect_scaled_to_the_reference counters.csv
}

test_the_default_groups_are_those_that_the_pmu_has() {
	sampletop stat -o out.csv -- "${BRIEF[@]}"
	expect_equal "$(cells out.csv @event '@scaled > 0 && @group == 2')" 'cycles instructions'
	expect_equal "$(cells out.csv @event '@problem != ""')" ''
	sampletop list >events
	expect_match '^  instructions ' events
	expect_match '^  armv8_pmuv3[^/]*/inst_retired/' events
	sampletop stat -e 'r8:u,inst_retired:u' -o out.csv -- "${BRIEF[@]}"
	expect_equal "$(total out.csv @scaled '@group == 1')" "$(total out.csv @scaled '@group == 2')"
}

test_the_guide_to_a_low_ipc() {
	printf '#!/bin/sh\nexec %s steady 1000000 100\n' "$KNOWN" >brief
	chmod +x brief
	# shellcheck disable=SC2317 # run_guide calls it; its own program takes minutes here
	workload() { echo brief; }
	run_guide 'A LOW IPC'
	expect_match 'instructions a cycle' out
	expect_match 'instructions.* Function' out
	expect_match 'known +burn$' out
}

run_tests
