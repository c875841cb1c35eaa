#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Files that the installed perf records, read by sampletop and compared with perf's own reading.
# needs: linux-perf
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

set -o pipefail

suite_setup() {
	need perf
	need_profiling
	cat >"$SUITE_TMP/nest.c" <<-'END'
		#include <stdlib.h>
		#include <time.h>
		#include <unistd.h>
		static volatile unsigned sink;
		static inline __attribute__((always_inline)) void folded_in(void)
		{
			for (int i = 0; i < 300000; i++)
				sink += i;
		}
		__attribute__((noinline)) void INNER(void) { folded_in(); clock(); sink++; }
		__attribute__((noinline)) void outer(void) { INNER(); sink++; }
		int main(void)
		{
			usleep(1000); /* a context switch, however quiet the machine is */
			while (clock() < CLOCKS_PER_SEC / 5) {
				volatile char *page = malloc(1 << 20);
				page[1 << 19] = 1;
				outer();
			}
			return 0;
		}
	END
}

# build NAME_OF_THE_INNER_FUNCTION [FLAG...]
build() { "${CC:-cc}" -O1 -g -Wl,--build-id -DINNER="$1" "${@:2}" -o nest "$SUITE_TMP/nest.c"; }

# perf keeps copies of programs under $HOME, so each test has its own.
perf() { HOME=$PWD PERF_CONFIG=/dev/null command perf "$@"; }
sampletop() { HOME=$PWD "$SAMPLETOP" "$@"; }
record() { perf record -q -F 999 "$@" -- ./nest; }
folded() { sampletop report --format folded "$@"; }

# Each event's samples, by both readers.
expect_counts_of_perf() {
	perf script -i "$1" -G -F event | sed 's/^ *//; s/: *$//' | sort | uniq -c |
		awk '{ print $2 "," $1 }' >theirs
	sampletop report "$1" --by event --format csv | sed 1d | cut -d, -f1,2 | grep -v ',0$' |
		sort >ours
	expect_match ',[0-9]{2}' theirs
	diff theirs ours
}

expect_whole_stacks() {
	expect_between "$(folded_share ';main;outer;inner;folded_in_\[i\] ' "$1")" 80 100 "$1's share"
}

test_dwarf_stacks_in_every_form() {
	local form
	build inner
	record -e cpu-clock:u --call-graph dwarf -o file
	record -e cpu-clock:u --call-graph dwarf -z -o compressed
	record -e cpu-clock:u --call-graph dwarf -o - >pipe
	record -e cpu-clock:u --call-graph dwarf -z -o - >compressed-pipe
	for form in file compressed pipe compressed-pipe; do
		expect_counts_of_perf "$form"
		folded "$form" >"$form.folded"
		expect_whole_stacks "$form.folded"
		expect_between "$(folded_share '^nest;_start;' "$form.folded")" 95 100
		dd if="$form" bs=1000 status=none | folded - | diff "$form.folded" -
	done
}

test_frame_pointer_chains() {
	build inner -fno-omit-frame-pointer
	record -e cpu-clock:u -g -o perf.data
	expect_counts_of_perf perf.data
	folded perf.data >stacks
	expect_whole_stacks stacks
	folded perf.data --no-inline >stacks
	expect_no_match folded_in stacks
}

test_each_function_has_the_samples_that_perf_gives_it() {
	build inner
	record -e cpu-clock:u --user-regs=sp -o perf.data
	sampletop report perf.data --no-inline --format csv >ours
	expect_match "^inner,$(perf script -F ip,sym | grep -c ' inner$')," ours
}

test_kernel_functions() {
	[ "$(id -u)" -eq 0 ] || skip "only root sees the kernel's addresses"
	perf record -q -e cpu-clock:k -g -- dd if=/dev/zero of=/dev/null bs=1 count=500000 status=none
	local top
	top=$(perf script -G -F ip,sym | awk '{ print $2 }' | sort | uniq -c | sort -rn |
		awk 'NR == 1 { print $2 "," $1 }')
	sampletop report perf.data --format csv >ours
	expect_match "^$top," ours
}

test_several_events_and_groups() {
	local events
	build inner
	for events in cpu-clock:u,page-faults/period=1/u '{cpu-clock,page-faults/period=1/}:u' \
		'{cpu-clock,page-faults}:uS'; do
		record -e "$events" -o perf.data
		expect_counts_of_perf perf.data
		expect_equal "$(wc -l <ours)" 2
	done
}

test_samples_without_times() {
	build inner
	record -e cpu-clock:u --per-thread --no-timestamp -o perf.data
	expect_counts_of_perf perf.data
	folded perf.data >stacks
	expect_between "$(folded_share ';inner' stacks)" 80 100
}

test_lost_samples_are_those_that_perf_counts() {
	build inner
	# The program stops perf, and so lets its small ring overflow.
	# shellcheck disable=SC2016 # the inner shell expands it
	perf record -q -e cpu-clock:u -F 999 -m 1 -- \
		sh -c 'kill -STOP $PPID; ./nest; ./nest; ./nest; kill -CONT $PPID; ./nest'
	expect_counts_of_perf perf.data
	local told
	told=$(perf script --show-lost-events -F event | awk '/LOST lost/ { n += $NF } END { print n }')
	sampletop report perf.data --format json >report.json
	expect_between "$told" 100 1000
	expect_between "$(jq .lost_samples report.json)" "$told" $((told + 200))
}

test_a_rebuilt_program_gives_no_names_and_the_cache_gives_the_old_ones() {
	build inner
	record -e cpu-clock:u --call-graph dwarf -o table
	record -e cpu-clock:u --call-graph dwarf --buildid-mmap -o - >mappings
	record -e cpu-clock:u --call-graph dwarf -o - | perf inject -b >injected
	# In place, so that only the build id tells them apart. The cache has a hard link to it.
	cp -rL .debug cache
	rm -r .debug
	mv nest first
	build other
	cat nest >first
	mv first nest
	local file
	for file in table mappings injected; do
		folded "$file" >stacks
		expect_no_match 'other|inner|outer' stacks
		expect_counts_of_perf "$file"
	done
	rm -rf .debug
	mv cache .debug
	folded table >stacks
	expect_whole_stacks stacks
}

test_what_is_skipped_or_unchecked_is_said() {
	build inner
	record -e page-faults:u -d --switch-events --no-buildid-mmap -o - >perf.data
	expect_status 0 folded perf.data
	expect_match 'skipped: data addresses, context switches' err
	expect_match 'has no build ids' err
}

test_a_killed_perf_and_a_cut_file() {
	build inner
	# shellcheck disable=SC2016 # the inner shell expands it
	perf record -q -e cpu-clock:u --call-graph dwarf -F 999 -o killed -- \
		sh -c './nest; kill -9 $PPID' || true
	expect_status 0 folded killed
	expect_match 'perf was killed' err
	expect_whole_stacks out
	record -e cpu-clock:u --call-graph dwarf -o whole
	head -c $(($(stat -c %s whole) / 2)) whole >half
	expect_status 0 folded half
	expect_match 'cut short: at least [0-9,]+ bytes are missing' err
	expect_whole_stacks out
	head -c 1000 whole >start
	expect_status 1 folded start
	expect_match 'cannot read start: .*no sample' err
}

test_convert_needs_nothing_afterwards() {
	build inner
	TOKEN=hunter2 record -e cpu-clock:u,page-faults/period=1/u --call-graph dwarf -o perf.data
	sampletop report perf.data --by file,line,thread --format csv >before
	expect_status 0 sampletop convert perf.data -o small
	expect_match 'wrote [0-9,]+ samples to small' err
	expect_equal "$(stat -c %a small)" 600
	expect_between "$(stat -c %s small)" 1 $(($(stat -c %s perf.data) / 50))
	sampletop convert - -o - <perf.data | cmp - small
	rm -r nest .debug perf.data
	sampletop report small --by file,line,thread --format csv | diff before -
	sampletop annotate small inner >annotated
	expect_match '[0-9]%.* [0-9a-f]+: +[a-z]+ ' annotated
}

test_convert_can_leave_out_the_command_line() {
	build inner
	perf record -q -e cpu-clock:u -- ./nest hunter2
	grep -qa hunter2 perf.data || skip "this perf does not record its command line"
	sampletop convert perf.data -o with
	sampletop convert perf.data -o without --no-args
	python3 "$ROOT/tests/cli/read_recording.py" --bytes with >text
	expect_match hunter2 text
	python3 "$ROOT/tests/cli/read_recording.py" --bytes without >text
	expect_no_match hunter2 text
	expect_status 2 sampletop convert with -o again --no-args
}

test_a_failed_convert_keeps_the_earlier_output() {
	echo earlier >kept
	echo 'PERFILE2, and then nothing of use' >broken
	expect_status 1 sampletop convert broken -o kept
	expect_match 'cannot read broken: ' err
	expect_equal "$(cat kept)" earlier
	expect_status 2 sampletop convert broken
	expect_match 'convert IN -o OUT' err
}

test_diff_and_replay_read_it_too() {
	build inner
	record -e cpu-clock:u --call-graph dwarf -o old
	build other
	record -e cpu-clock:u --call-graph dwarf -o new
	sampletop diff old new --no-inline >changes
	expect_match inner changes
	expect_match other changes
	term_start 120 30 "HOME=$PWD $SAMPLETOP replay new"
	term_wait folded_in
}

test_flags_of_the_command_are_not_taken_for_a_target() {
	build inner
	perf record -q -F 999 ./nest -p 7 -a
	sampletop report perf.data >text
	expect_match inner text
	expect_no_match 'whole system|pid 7' text
}

test_one_part_of_a_recording_with_threads_is_refused() {
	perf record -q --threads -e cpu-clock:u -o parts -- true || skip "this perf has no --threads"
	expect_status 1 folded parts/data
	expect_match 'one part of what .perf record --threads. wrote' err
}

run_tests
