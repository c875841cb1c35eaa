#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Reading under a cap on the address space, which a sanitized program cannot run under.
# needs: python3 zstd util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

suite_setup() { compose_varied "$SUITE_TMP/long" 12; }

# claim KIND: a small file with right checksums that claims too much.
claim() {
	PYTHONPATH=$ROOT/tests/cli python3 -B - "$1" <<-'END'
		import struct, subprocess, sys
		from read_recording import checksum
		def varints(*numbers):
		    return b"".join(bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varints(n >> 7)
		                    for n in numbers)
		def table(number, first, count, columns):
		    return varints(0, 1, number, first, count, len(columns)) + columns
		def pack(plain):
		    return subprocess.check_output(["zstd", "-q", f"--stream-size={len(plain)}"], input=plain)
		def sealed(head):
		    return head + struct.pack("<I", checksum(head))
		plain, copies = {
		    "chunk": lambda: (bytes(17 << 20), 1),
		    "rows": lambda: (table(14, 0, 1 << 40, b""), 1),
		    "name": lambda: (table(0, 1, 70001, b"\5" + b"x" * 70000 + b"\0"), 1),
		    "stack": lambda: (table(11, 32, 40000, b"\4" + b"\2" * 40000), 1),
		    "expansion": lambda: (table(14, 0, 130000, b""), 2000),
		}[sys.argv[1]]()
		out, payload = sealed(b"SAMPLTOP\1\0\0\0"), pack(plain)
		for segment in range(copies):
		    out += sealed(struct.pack("<4sIQ3I", b"\xf5STB", 1, len(out), segment, len(payload),
		                              checksum(payload))) + payload
		sys.stdout.buffer.write(out)
	END
}

test_claims_past_the_limits_are_refused_within_a_second_and_a_gibibyte() {
	local kind
	for kind in chunk rows name stack expansion; do
		claim "$kind" >"$kind.data"
		expect_status 1 prlimit --as=$((1 << 30)) --cpu=1 "$SAMPLETOP" report "$kind.data"
		expect_match "cannot read $kind.data: .*limit" err
	done
}

# compose_varied FILE SEGMENTS: each has 1,000 stacks of 300 calls that hardly repeat
compose_varied() {
	compose "$1" "$(for _ in $(seq "$2"); do printf 'random 1000 300\nsegment\n'; done)" '1 main'
}

# capped ARGUMENT...: the call tree of `long` has 3.6 million nodes, several times this cap
capped() { prlimit --as=$((128 << 20)) "$SAMPLETOP" "$@"; }

test_tables_of_a_long_recording_fit_under_a_cap() {
	local main='.rows[] | select(.function == "main")'
	expect_equal "$(capped report "$SUITE_TMP/long" --format json | jq "$main.total_samples")" 12001
	expect_equal "$(capped diff "$SUITE_TMP/long" <(cat "$SUITE_TMP/long") --format json |
		jq '[.rows[].old_samples] + [.rows[].new_samples] | add')" 24002
	capped report "$SUITE_TMP/long" --view health >out
	expect_match '^Samples: +12,001 ' out
}

test_a_tree_that_cannot_fit_says_so_and_fits_with_time() {
	refused 1 'needs more than the 64.0 MiB .* --time' sampletop report "$SUITE_TMP/long" --memory 64M --format folded
	refused 1 'needs more than the .* --time' capped report "$SUITE_TMP/long" --view tree --format csv
	capped report "$SUITE_TMP/long" --format folded --time 5,5.1 >stacks
	expect_equal "$(folded_count '' stacks)" 100
}

test_replay_works_under_a_cap_and_says_which_view_cannot() {
	term_start 140 30 "prlimit --as=$((128 << 20)) $SAMPLETOP replay $SUITE_TMP/long"
	term_wait 'whole run, 12.0 s'
	term_wait 'too many stacks'
	expect_match ' 100.0% .* main ' screen
	term_keys 2
	term_wait 'This view needs more than .* --time'
	term_keys q
	term_wait '\[exit 0\]'
}

run_tests
