#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The many ways in which the installed perf records, compared with known stacks and its own reading.
# needs: linux-perf
# shellcheck disable=SC2016 # the shells that perf runs expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/perfdata.bash
. "$ROOT/tests/perfdata.bash"

suite_setup() {
	need perf
	need_profiling
}

test_a_compressed_file_and_a_plain_pipe() {
	local form
	build inner
	record "${DWARF[@]}" -z -o compressed
	record "${DWARF[@]}" -o - >pipe
	for form in compressed pipe; do
		expect_counts_of_perf "$form"
		folded "$form" >stacks
		expect_known_stacks stacks '^nest;_start;.*'
		dd if="$form" bs=1000 status=none | folded - | diff stacks -
	done
}

test_frame_pointer_chains() {
	build inner -fno-omit-frame-pointer
	record -g --user-callchains -o perf.data
	expect_counts_of_perf perf.data
	folded perf.data >stacks
	expect_known_stacks stacks
}

test_registers_without_a_stack_leave_the_address_alone() {
	build inner
	record --user-regs=sp -o perf.data
	sampletop report perf.data --no-inline --format csv >ours
	expect_match '^inner,30,' ours
}

test_kernel_functions() {
	[ "$(id -u)" -eq 0 ] || skip "only root sees the kernel's addresses"
	# Each read faults in the kernel, where it first writes to the buffer.
	perf_record -e page-faults:k -c 1 -g -- dd if=/dev/zero of=/dev/null bs=400K count=1 status=none
	perf script -G -F ip,sym | awk '{ print $2 }' | sort | uniq -c | awk '{ print $2 "," $1 }' >theirs
	sampletop report perf.data --no-inline --format csv | sed 1d | cut -d, -f1,2 | grep -v ',0$' |
		sort | diff <(sort theirs) -
}

test_several_events_and_groups() {
	local events
	build inner
	for events in page-faults:u,minor-faults:u '{page-faults,minor-faults}:u' \
		'{minor-faults,page-faults}:uS'; do
		perf_record -e "$events" -c 1 -- ./nest
		expect_counts_of_perf perf.data
		sampletop report perf.data --event page-faults --no-inline --format csv >ours
		expect_match '^inner,30,' ours
	done
}

test_samples_without_times() {
	build inner
	record --per-thread --no-timestamp -o perf.data
	expect_counts_of_perf perf.data
	folded perf.data >stacks
	expect_equal "$(folded_count ';inner' stacks)" 30
}

test_lost_samples_are_those_that_perf_counts() {
	local by_rings by_totals
	build inner
	# The program stops perf, and so lets its small ring overflow.
	perf_record -e page-faults:u -c 1 -m 1 -- \
		sh -c 'kill -STOP $PPID; ./nest 100; kill -CONT $PPID; ./nest 100'
	expect_counts_of_perf perf.data
	perf report -D >dump 2>/dev/null
	by_rings=$(awk -F: '/PERF_RECORD_LOST: / { n += $NF } END { print n + 0 }' dump)
	by_totals=$(awk -F: '/PERF_RECORD_LOST_SAMPLES: / { n += $NF } END { print n + 0 }' dump)
	[ $((by_rings + by_totals)) != 0 ] || fail "nothing was lost"
	expect_equal "$(sampletop report perf.data --format json | jq .lost_samples)" \
		$((by_rings > by_totals ? by_rings : by_totals))
}

test_a_rebuilt_program_gives_no_names_and_the_cache_gives_the_old_ones() {
	local file
	build inner
	record "${DWARF[@]}" -o table
	record "${DWARF[@]}" --buildid-mmap -o - >mappings
	record "${DWARF[@]}" -o - | perf inject -b >injected
	# In place, so that only the build id tells them apart. The cache has a hard link to it.
	cp -rL .debug cache
	rm -r .debug
	mv nest first
	build other
	cat nest >first
	mv first nest
	for file in table mappings injected; do
		folded "$file" >stacks
		expect_no_match 'other|inner|outer' stacks
		expect_counts_of_perf "$file"
	done
	rm -rf .debug
	mv cache .debug
	folded table >stacks
	expect_known_stacks stacks
}

test_what_is_skipped_or_unchecked_is_said() {
	build inner
	record -d --switch-events --no-buildid-mmap -o - >perf.data
	expect_status 0 folded perf.data
	expect_match 'skipped: data addresses, context switches' err
	expect_match 'has no build ids' err
}

has_the_last_stack() { folded killed 2>/dev/null | grep ';main;outer 10$'; }

test_a_killed_perf() {
	build inner
	spawn env HOME="$PWD" perf record -q --no-bpf-event --no-buffering -e page-faults:u -c 1 \
		"${DWARF[@]}" -o killed -- sh -c './nest; exec sleep 600'
	wait_for has_the_last_stack
	kill -9 $!
	expect_status 0 folded killed
	expect_match 'perf was killed' err
	expect_known_stacks out
}

test_diff_and_replay_read_it_too() {
	build inner
	record "${DWARF[@]}" -o old
	build other
	record "${DWARF[@]}" -o new
	sampletop diff old new --no-inline >changes
	expect_match inner changes
	expect_match other changes
	term_start 120 30 "HOME=$PWD $SAMPLETOP replay new"
	term_wait folded_in
}

test_a_compressed_folder_of_a_program_that_moves_between_cpus() {
	perf_record --threads -z -e page-faults:u -c 1 -o folder -- "$(workload hopper)" faults 4000 >cpus
	folded folder >stacks
	expect_equal "$(folded_count . stacks)" "$(perf script -i folder -F event | wc -l)"
	sampletop report folder --no-inline --format csv >ours
	expect_equal "$(awk -F, '$1 == "make_faults" { print int($2 / 100) }' ours)" 40
}

run_tests
