#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# JavaScript frames of the installed Node.js.
# needs: nodejs
# shellcheck source=tests/symbols/node.bash
. "$(dirname "$0")/../symbols/node.bash"

test_each_tier_has_its_names_and_lines() {
	trace_tiers node
	expect_tiers
}

test_freed_code_gives_no_false_name() { check_collected files node; }
test_statistical_shares_of_three_paths() { check_paths node; }

test_a_launched_module_waits_under_its_function() {
	need node
	need_profiling
	mkdir 'my app'
	printf '%s\r\n' 'import fs from "fs";' '// Two bytes a character: €' 'function doze() {' \
		'	Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);' '}' \
		'gc(); gc(); doze(); doze(); doze();' 'fs.writeFileSync("done", "");' \
		'setInterval(() => 0, 1000);' >'my app/main.mjs'
	sampletop record -q --off-cpu -- sh -c \
		'node --expose-gc "my app/main.mjs" & until [ -e done ]; do sleep 0.1; done' 2>err ||
		fail "$(cat err)"
	fold_javascript -e off-cpu
	expect_match ';\(anonymous\);doze ' stacks
	sampletop report -e off-cpu --by file --frames runtime >files
	expect_match " $PWD/my app/main.mjs\$" files
}

run_tests
