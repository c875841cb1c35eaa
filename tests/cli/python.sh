#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Python's functions, in the system's CPython.
# needs: python3
# shellcheck source=tests/symbols/python.bash
. "$(dirname "$0")/../symbols/python.bash"
PYTHON=/usr/bin/python3

suite_setup() {
	need_profiling
	need "$PYTHON"
	record_blocked "$SUITE_TMP/blocked.rec" "$PYTHON"
}

test_each_thread_has_its_functions_and_lines() { check_blocked "$SUITE_TMP/blocked.rec"; }

test_native_code_stands_between_the_python_functions() {
	sampletop report "$SUITE_TMP/blocked.rec" --event off-cpu --format folded >stacks
	expect_match ';in_callback_\[j\];.*;ffi_call;.*qsort.*;compare_\[j\];block_\[j\];' stacks
}

test_a_wait_for_the_gil_is_a_lock_wait() {
	sampletop report "$SUITE_TMP/blocked.rec" --event off-cpu --wait lock --format folded >stacks
	expect_equal "$(wc -l <stacks)" 1
	expect_match ';wants_gil_\[j\];.*\[waiting for the GIL\]' stacks
}

test_a_script_that_changed_after_its_start_gets_a_warning() {
	printf '%s\n' 'import os, time' 'def hot():' '    os.utime(__file__, (time.time() + 1,) * 2)' \
		'    while time.process_time() < 0.5: pass' 'hot()' >edited.py
	sampletop record -q -e cpu-clock -o data -- "$PYTHON" edited.py
	sampletop annotate data hot >out
	expect_match 'edited.py was changed after the process started' out
}

test_diff_pairs_functions_of_one_name_after_their_lines_have_moved() {
	local name
	printf '%s\n' 'import time' 'def spin(until):' '    while time.process_time() < until: pass' \
		'first = lambda: spin(0.3)' 'second = lambda: spin(0.6)' 'first(), second()' >moved.py
	for name in old new; do
		sampletop record -q -e cpu-clock -o $name -- "$PYTHON" moved.py
		sed -i '1i # a comment' moved.py
	done
	sampletop diff old new --frames runtime --hide spin --format json |
		jq -c '[.rows[] | select(.function | test("lambda.*moved")) | .old_samples * .new_samples > 0]' >paired
	expect_equal "$(<paired)" '[true,true]'
}

test_no_runtimes_leaves_native_frames() {
	record_blocked native.rec "$PYTHON" --no-runtimes
	sampletop report native.rec --event off-cpu --format folded >stacks
	expect_match _PyEval_EvalFrameDefault stacks
	expect_no_match '_\[j\]' stacks
}

test_an_unknown_version_is_named_and_keeps_its_native_frames() {
	cc -x c -rdynamic -o python4 - <<-'END'
		#include <stdlib.h>
		const unsigned long Py_Version = 0x040100f0;
		char PyCode_Type[8], _PyRuntime[8];
		int main(void) { return !malloc(1); }
	END
	record_faults future.rec ./python4 2>notices
	sampletop report future.rec --view health >>notices
	expect_match 'Python 4\.1' notices
	sampletop report future.rec --format folded >stacks
	expect_no_match '_\[j\]' stacks
}

test_statistical_shares_of_a_launched_program() {
	check_shares "$PYTHON" 1.2
	sampletop report known.rec --view processes --format csv >rows
	expect_match ',gil_percent,rss_bytes,' rows
	# zlib runs without the GIL, and the rest with it.
	sampletop report known.rec --view processes --format json | jq '.rows[].gil_percent | floor' >held
	expect_match '^[1-9][0-9]$' held
}

run_tests
