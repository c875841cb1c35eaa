#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --alloc: the preloaded library, and the events alloc and live.
# needs: libjemalloc2 libtcmalloc-minimal4
# shellcheck source=tests/alloc.bash
. "$(dirname "$0")/../alloc.bash"

suite_setup() {
	need_profiling
	cd "$SUITE_TMP"
	build_operators plugin.so -shared -fPIC
	PLUGIN=$PWD/plugin.so record_bytes all --alloc=1 -- "$(workload allocs)" \
		family mappings threads stacks signals processes exits plugin
}

test_the_malloc_family() { expect_bytes "$SUITE_TMP/all" "${FAMILY[@]}"; }
test_anonymous_mappings() { expect_bytes "$SUITE_TMP/all" "${MAPPINGS[@]}"; }
test_threads_that_free_each_others_blocks() { expect_bytes "$SUITE_TMP/all" "${THREADS[@]}"; }
test_fork_exec_and_exit() { expect_bytes "$SUITE_TMP/all" "${PROCESSES[@]}" at_exit_55_0; }
test_signal_handlers() { expect_bytes "$SUITE_TMP/all" handler_50p_0 alternate_stack_1p_1p; }
test_cplusplus_that_a_c_program_loads() { expect_bytes "$SUITE_TMP/all" "${OPERATORS[@]}"; }

test_stacks_are_whole_and_end_in_the_caller() {
	expect_match '^allocs;_start;.*;main;(family;)?calloc_210_210 210$' "$SUITE_TMP/all.alloc"
	expect_match '^allocs;[^[]*;small_stack_77_77 77$' "$SUITE_TMP/all.alloc"
	expect_match '^allocs;_start;.*(;descend){201};deep_33_33 33$' "$SUITE_TMP/all.alloc"
	expect_match '^allocs;\[[^;]*\](;descend)+;too_deep_34_34 34$' "$SUITE_TMP/all.alloc"
	expect_no_match 'The allocations of|frees were lost|fewer were sampled' "$SUITE_TMP/all.health"
}

test_a_leak_a_peak_and_churn_exactly() {
	record_bytes leaks --alloc=1 -- "$(workload leaks)" 1600
	expect_equal "$(sed 's/.*;//' leaks.alloc | sort | xargs)" \
		'churn 2684352 hold 65536 leak 131072'
	expect_equal "$(sed 's/.*;//' leaks.live | xargs)" 'leak 131072'
	expect_match 'Bytes: 128 KiB of live, every block ' leaks.health
	sampletop annotate leaks.data leak -e live >annotated
	expect_match '^live: 100.00% in this code \(128 KiB\)' annotated
	# As when the recorder was killed for want of memory.
	head -c -1 leaks.data >cut.data
	report_bytes cut
	expect_match 'cut short' cut.err
	expect_equal "$(cat cut.live)" "$(cat leaks.live)"
}

# expect_estimate FILE FUNCTION BYTES: one byte of each 512 KiB is sampled, so in a stretch of
# allocations only the first and the last sample are left to chance.
expect_estimate() {
	expect_between "$(folded_count ";$2 " "$1")" $(($3 - (1 << 20))) $(($3 + (1 << 20))) "$2"
}

# Its 2,200 samples take about a quarter of the rings that are written at the full rate, so none is
# thinned even if none is read. tests/bench/alloc.sh runs it at full size.
test_a_leak_a_peak_and_churn_at_the_default_rate() {
	record_bytes leaks --alloc -- "$(workload leaks)" 4
	expect_estimate leaks.alloc leak $((50 << 20))
	expect_estimate leaks.alloc hold $((25 << 20))
	expect_estimate leaks.alloc churn $((1024 << 20))
	expect_equal "$(cat leaks.live)" "$(grep ';leak ' leaks.alloc)"
}

test_the_python_line_that_fills_a_cache() {
	need python3
	expect_python_cache "$(python3 -c 'import sys; print(sys.executable)')"
}

test_cplusplus() {
	build_operators operators
	record_bytes new --alloc=1 -- ./operators
	expect_bytes new "${OPERATORS[@]}"
	expect_match ';run;new_2570_2570 2570$' new.alloc
}

# check_allocator DEFINE LIBRARY: linked into one program, and in the user's LD_PRELOAD for another
check_allocator() {
	build_operators operators "-D$1" "-l:$2"
	# shellcheck disable=SC2016
	record_bytes other --alloc=1 -- sh -c './operators && LD_PRELOAD=$LD_PRELOAD:$1 "$0" family mappings threads' \
		"$(workload allocs)" "$2"
	expect_bytes other "${OPERATORS[@]}" extensions_7500_4000 "${FAMILY[@]}" "${MAPPINGS[@]}" \
		"${THREADS[@]}"
}

test_jemalloc() { check_allocator JEMALLOC libjemalloc.so.2; }
test_tcmalloc() { check_allocator TCMALLOC libtcmalloc_minimal.so.4; }

test_the_users_preload_is_kept_from_an_installed_folder_with_a_space() {
	mkdir -p 'a b/bin' 'a b/lib/sampletop'
	cp "$SAMPLETOP" 'a b/bin'
	local SAMPLETOP="$PWD/a b/bin/sampletop"
	expect_status 1 sampletop record --alloc -o none.data -- touch ran
	expect_match 'needs libsampletop-alloc.so, which is neither in .*/a b/bin nor' err
	[ ! -e ran ] || fail "the command ran"
	cp "$BUILD/libsampletop-alloc.so" 'a b/lib/sampletop'
	# shellcheck disable=SC2016
	ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=libm.so.6 record_bytes kept \
		--alloc=1 -- sh -c 'echo "$LD_PRELOAD" >preload; "$0" family' "$(workload allocs)"
	expect_equal "$(cat preload)" libsampletop-alloc.so:libm.so.6
	expect_bytes kept calloc_210_210
}

test_the_program_runs_on_when_sampletop_is_killed() {
	# shellcheck disable=SC2016
	spawn "$SAMPLETOP" record -q --alloc=1 -o killed.data -- \
		sh -c '"$0" handshake flood processes && "$0" family && touch done' "$(workload allocs)"
	wait_for take_ready
	kill -9 $!
	touch go
	wait_for test -e 'done'
}

test_the_program_does_not_wait_for_a_stopped_sampletop() {
	spawn "$SAMPLETOP" record -q -F 10 --alloc -o stopped.data -- \
		"$(workload allocs)" handshake flood handshake
	run_while_stopped $!
	report_bytes stopped
	expect_match 'fewer were sampled. Their weights make up for it' stopped.health
	expect_match 'Allocations thinned' stopped.health
	expect_no_match big_block stopped.live
}

test_exact_recording_waits_for_room() {
	record_bytes flood --alloc=1 --memory 64M -- "$(workload allocs)" flood
	expect_equal "$(folded_count ';big_block ' flood.alloc)" $((2000 << 20))
	expect_no_match big_block flood.live
}

test_what_is_not_seen_is_told() {
	# shellcheck disable=SC2016
	record_bytes unseen --alloc=1 -- sh -c 'env -i true; "$0" scribble family' "$(workload allocs)"
	expect_match 'The allocations of true are missing' unseen.health
	expect_match 'frees were lost, so live is too high' unseen.health
	expect_match 'Warning: .*some memory is not seen' unseen.health
	expect_bytes unseen "${FAMILY[@]}"
}

# expect_page_faults RECORDING REASON
expect_page_faults() {
	sampletop report "$1" --event alloc --format folded >faults 2>err
	expect_equal "$(folded_count ';touch_pages ' faults)" $((100 * $(getconf PAGESIZE)))
	health_of "$1" >health
	expect_match "alloc shows page faults, not allocations, as $2" health
	sampletop report "$1" --event alloc >text 2>&1
	expect_match 'page faults' text
}

test_page_faults_for_a_static_program() {
	cc -O2 -static -D_GNU_SOURCE -pthread -o static "$ROOT/tests/workloads/allocs.c" 2>warnings
	sampletop record -q -F 10 --alloc=1 -o static.data -- ./static touch
	expect_page_faults static.data 'the program is statically linked'
	expect_status 1 sampletop diff static.data "$SUITE_TMP/all.data" -e alloc
	expect_match 'in one profile alloc is page faults, and in the other allocations' err
}

test_a_size_without_its_equals_sign_is_not_taken_for_the_command() {
	expect_status 2 sampletop record --alloc 4K true
	expect_match 'as in --alloc=4K' err
}

has_drain_thread() { grep -qx drain /proc/"$1"/task/*/comm; }

test_page_faults_for_a_running_process() {
	spawn "$(workload allocs)" handshake touch
	local target=$!
	wait_for take_ready
	spawn "$SAMPLETOP" record -q -F 10 --alloc=1 -o running.data -p "$target"
	echo $! >profiler.pid
	wait_for has_drain_thread $!
	touch go
	wait $!
	expect_page_faults running.data 'the target was already running'
}

run_tests
