#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Reading under a cap on the address space, which a sanitized program cannot run under.
# needs: python3 zstd util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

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

run_tests
