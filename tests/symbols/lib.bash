# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the suites on stacks and names share.

# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
WORKLOADS=$ROOT/tests/workloads

# tests/symbols/inspect.c, with sanitizers if sampletop has them. Guests are given the plain one.
inspect() {
	local folder=symbols
	[[ -n ${GUEST:-} || $SAMPLETOP != */san/* ]] || folder=san
	"$BUILD/$folder/inspect" "$@"
}

# compile OUTPUT SOURCE COMPILER FLAG...: the source is in tests/workloads
compile() {
	local output=$1 source=$2
	shift 2
	need "$1"
	"$@" -O2 -D_GNU_SOURCE -pthread -o "$output" "$WORKLOADS/$source"
}

# Writes the stacks of the recording to the file `stacks`, without the kernel's frames
fold() {
	sampletop report --format folded --weight samples --no-inline |
		sed -E 's/;[^;]*_\[k\]//g' >stacks
}

# profile ARGUMENT...: records, and folds
profile() {
	need_profiling
	sampletop record "$@" >out 2>err || fail "record failed: $(cat err)"
	fold
}

# address_of FILE SYMBOL: in hex
address_of() { nm "$1" | awk -v name="$2" '$3 == name { sub(/^0+/, "", $1); print $1 }'; }

need_x86_64() { [ "$(uname -m)" = x86_64 ] || skip "this needs x86-64"; }
