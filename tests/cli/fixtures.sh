#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The committed recordings of each format version give the reports that they always gave.
# needs: python3 zstd
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

check_fixture() {
	local file=$ROOT/tests/fixtures/$1.data
	"$ROOT/tests/fixtures/reports" "$file" 2>warnings | diff "${file%.data}.txt" -
	expect_no_match 'damaged|cut short' warnings
	sampletop report "$file" --format folded | sort >stacks
	python3 "$ROOT/tests/cli/read_recording.py" "$file" | sort | diff - stacks
	sampletop annotate "$file" "${3:-three_parts}" >annotated
	expect_match "%.* [0-9a-f]+: +$2" annotated
}

test_x86_64() { check_fixture x86-64 '(add|mov|cmp)q? .*r[a-d]x'; }
test_arm64() { check_fixture arm64 '(ldr|str|add) +x[0-9]'; }

test_version_1_1_with_source_and_a_runtime() {
	check_fixture mixed-1.1 '(add|mov|cmp)q? .*r[a-d]x'
	expect_match 'program.c is newer than the binary' annotated
	expect_match ' 185 +program.c:12  sink \+= i;' annotated
	sampletop report "$ROOT/tests/fixtures/mixed-1.1.data" --event off-cpu --wait poll --frames runtime \
		--format folded >waits
	expect_match '^python3;<module>_\[j\];wait_\[j\] [0-9]+$' waits
}

test_version_1_2_with_wakers_calls_and_memory() { check_fixture intervals-1.2 nop render_reply; }

run_tests
