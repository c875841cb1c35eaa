#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The bytes that a sample takes in the kernel's rings, by back end, on the CPython work in a guest.
# With small rings the perf back end adapts the size of its dumps.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"

if [ "$(uname -m)" != x86_64 ] || ! grep -qx ID=debian /etc/os-release; then
	skip_row "Ring bytes a sample" "guests need Debian on x86-64"
	exit
fi
TIMEOUT=900 "$ROOT/tests/guest/lab" run 6.12 \
	"insmod \$GUEST_MODULE && cd /tmp && python3 $ROOT/tests/bench/ringbytes.py $ROUNDS" >runs ||
	fail "$(<runs)"
while read -r name bytes whole; do
	note "$name.bytes" "$bytes"
	note "$name.whole" "$whole"
done < <(grep -v '^sampletop:' runs)

row "Ring bytes a sample, module, python" B kmod.bytes x4 "--backend perf" perf.bytes
row "  whole stacks" % kmod.whole '>=99' "--backend perf" perf.whole
row "  beside perf with small rings" B kmod.bytes - "--backend perf" small.bytes
row "  whole stacks" % kmod.whole - "--backend perf" small.whole
