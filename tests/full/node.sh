#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# JavaScript frames of each version of Node.js.
# needs: nodejs binutils
# needs-conda: nodejs=18 nodejs=20 nodejs=22 nodejs=24
# shellcheck source=tests/symbols/node.bash
. "$(dirname "$0")/../symbols/node.bash"

CONDA=${LAB_CACHE:-}/conda

# check_version VERSION
check_version() {
	local node=$CONDA/nodejs-$1/bin/node
	trace_tiers "$node"
	expect_tiers
	check_collected eval "$node"
	check_collected files "$node"
}

test_18() { check_version 18; }
test_20() { check_version 20; }
test_22() { check_version 22; }
test_24() { check_version 24; }

test_maglev() {
	MAGLEV=1 trace_tiers "$CONDA/nodejs-24/bin/node"
	expect_tiers
}

test_statistical_paths_with_maglev() { check_paths "$CONDA/nodejs-24/bin/node"; }

# Debian ships it so.
test_a_stripped_library() {
	local library
	need "$CONDA/nodejs-18/bin/node"
	library=$(echo "$CONDA"/nodejs-18/lib/libnode.so.*)
	strip -o "${library##*/}" "$library"
	trace_tiers env LD_PRELOAD="$PWD/${library##*/}" LD_LIBRARY_PATH="${library%/*}" \
		"$CONDA/nodejs-18/bin/node"
	expect_tiers
}

# V8 itself never reads the constant that this changes.
test_a_build_that_cannot_be_read_is_named() {
	local address section offset
	need node
	need_profiling
	cp "$(command -v node)" node
	address=$(nm -D node | awk '$3 == "v8dbg_TaggedSizeLog2" { print $1 }')
	[ -n "$address" ] || skip "this node has V8 in a library"
	read -r section offset < <(objdump -h node | awk '$2 == ".data" { print $4, $6 }')
	printf '\2' | dd of=node bs=1 seek=$((0x$address - 0x$section + 0x$offset)) conv=notrunc status=none
	sampletop record -- sh -c './node -e "require(\"fs\").writeFileSync(\"done\", \"\")
		setInterval(() => 0, 1000)" & until [ -e done ]; do sleep 0.1; done' 2>err
	expect_match 'JavaScript on V8 [0-9.]+ with compressed pointers is shown by its native frames' err
	sampletop report --by module >modules
	expect_no_match 'javascript' modules
}

run_tests
