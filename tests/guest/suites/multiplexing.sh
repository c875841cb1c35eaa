#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Counter groups on a PMU that has too few counters for them.
# guests: arm64
# programs: workloads/hopper
# timeout: 600
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/manual.bash
. "$ROOT/tests/manual.bash"

WORK=("$BUILD/workloads/hopper" steady 60000000)
SIX=$(printf '{cycles:u,instructions:u},%.0s' {1..6})

suite_setup() { insmod "$GUEST_MODULE"; }

# expect_scaled_to_the_reference FILE [CONDITION]: group 1 is the pinned one
expect_scaled_to_the_reference() {
	local rows="(${2:-1}) && @event == \"instructions:u\"" reference scaled
	reference=$(total "$1" @scaled "@group == 1 && (${2:-1})")
	expect_equal "$(total "$1" @estimate "@group == 1 && (${2:-1})")" 0
	expect_equal "$(total "$1" @estimate "$rows")" 6
	for scaled in $(cells "$1" @scaled "$rows"); do
		expect_near "$scaled" "$reference" "${TOLERANCE:-1}" "a scaled count"
	done
	expect_between "$(total "$1" @counted_percent "$rows")" 150 400 "the sum of the shares counted"
}

test_six_groups_scale_to_a_pinned_reference() {
	sampletop stat -e "instructions:uD,$SIX" -o out.csv -- "${WORK[@]}"
	expect_scaled_to_the_reference out.csv
	expect_near "$(total out.csv @ratio '@ratio_name == "instructions a cycle"')" 6 2 "six ratios"
}

test_a_whole_cpu_and_its_processes_scale_too() {
	sampletop stat -a --by process -e "instructions:uD,$SIX" -o out.csv -- "${WORK[@]}"
	TOLERANCE=3 expect_scaled_to_the_reference out.csv '@scope ~ /^hopper/'
}

test_intervals_carry_the_time_that_was_not_counted() {
	local last
	sampletop stat -I 10 -e "instructions:uD,$SIX,$SIX,$SIX" -o out.csv -- "${WORK[@]}"
	expect_between "$(total out.csv 1 '@scaled == "" && @enabled_ns > 0')" 1 1e6 \
		"the intervals in which a group did not run"
	last=$(cells out.csv @time_ns '@group == 9 && @scaled != ""')
	expect_near "$(total out.csv @scaled '@group == 9 && @event == "instructions:u"')" \
		"$(total out.csv @scaled "@group == 1 && @time_ns <= ${last##* }")" 2 "the sum of the intervals"
}

test_estimates_are_marked() {
	sampletop stat -e "$SIX" -- "$BUILD/workloads/hopper" steady 20000000 >out
	expect_match 'instructions:u +~[0-9,]+ .*~[0-9.]+ instructions a cycle' out
	expect_match '^~ is an estimate' out
}

test_an_oversized_group_is_not_counted() {
	local seven
	seven="{cycles$(printf ',instructions%.0s' {1..6})}"
	sampletop stat -e "instructions:D,$seven" -- "$BUILD/workloads/hopper" steady 5000000 >out
	expect_equal "$(grep -c 'not counted' out)" 7
	expect_match 'Not counted .*the PMU never had room for its whole group' out
	sampletop stat -e "{cycles$(printf ',instructions%.0s' {1..9})}" -- "$BUILD/workloads/hopper" steady 5000000 >out
	expect_equal "$(grep -c 'not counted' out)" 10
	expect_match 'Not counted .*split the group' out
}

# sample_cycles BACKEND COUNTERS: sets SAMPLED and LOST, and DUE from the first counter
sample_cycles() {
	sampletop record -q --backend "$1" -e cycles -c 1000000 --count "$2" -- "${WORK[@]}"
	sampletop report -o functions.csv
	view counters
	view cpus
	SAMPLED=$(total functions.csv @self_samples '@function == "steady"')
	LOST=$(total cpus.csv @lost)
	DUE=$(total counters.csv '@scaled / 1000000' '@group == 1')
	echo "${SAMPLED:=0} sampled and ${LOST:=0} lost, of $DUE"
}

# QEMU drops an interrupt that is pending while the kernel reprograms the PMU, and the event then
# stalls for a while: seldom beside one counter, and in up to one run of three beside six groups.
# expect_a_whole_run COMMAND...: of four runs at most, each of which makes its own checks
expect_a_whole_run() {
	for _ in 1 2 3 4; do
		"$@"
		((LOST || SAMPLED * 100 < ${DUE%.*} * 95)) || break
	done
	expect_near "$SAMPLED" "$DUE" 5 samples
	expect_equal "$LOST" 0
}

# The module counts what a stall loses, other tasks' time included. perf_event_open does not.
sample_or_lose_each_overflow() {
	sample_cycles kmod "$1"
	expect_between "$SAMPLED" 0 "$((${DUE%.*} * 105 / 100))" samples
	expect_between $((SAMPLED + LOST)) "$((${DUE%.*} * 95 / 100))" 1e9 "samples and losses"
	sampletop report --view health >sheet
	[ "$LOST" = 0 ] || expect_match 'module missed a tick' sheet
}

# No run is whole unless the counters leave the sampled event on the PMU.
test_overflows_beside_six_groups_through_perf() {
	expect_a_whole_run sample_cycles perf "instructions:uD,$SIX"
	expect_scaled_to_the_reference counters.csv
}

test_overflows_through_the_module() {
	expect_a_whole_run sample_or_lose_each_overflow instructions:uD
}

test_overflows_beside_six_groups_are_sampled_or_lost_through_the_module() {
	sample_or_lose_each_overflow "instructions:uD,$SIX"
	expect_scaled_to_the_reference counters.csv
}

test_the_default_groups_are_those_that_the_pmu_has() {
	sampletop stat -o out.csv -- "$BUILD/workloads/hopper" steady 5000000
	expect_equal "$(cells out.csv @event '@scaled > 0 && @group == 2')" 'cycles instructions'
	expect_equal "$(cells out.csv @event '@problem != ""')" ''
	sampletop list >events
	expect_match '^  instructions ' events
	expect_match '^  armv8_pmuv3[^/]*/inst_retired/' events
	sampletop stat -e 'r8:u,inst_retired:u' -o out.csv -- "$BUILD/workloads/hopper" steady 5000000
	expect_near "$(total out.csv @scaled '@group == 1')" "$(total out.csv @scaled '@group == 2')" 0.1
}

test_the_guide_to_a_low_ipc() {
	printf '#!/bin/sh\nexec %s steady 10000000\n' "${WORK[0]}" >brief
	chmod +x brief
	# shellcheck disable=SC2317 # run_guide calls it; its own program takes minutes here
	workload() { echo brief; }
	run_guide 'A LOW IPC'
	expect_match 'instructions a cycle' out
	expect_match 'instructions.* Function' out
	expect_match 'hopper +steady$' out
}

run_tests
