# shellcheck shell=bash disable=SC2153,SC2120,SC2119,SC2094
# SPDX-License-Identifier: GPL-2.0-or-later
# What the two suites named capture.sh share.

# shellcheck disable=SC2034 # the suites read it
FAULTS=(record -q -e page-faults -c 1)

suite_setup() {
	need_profiling
	# A plain user may not be able to reach the source tree.
	cp "$SAMPLETOP" "$SUITE_TMP/sampletop"
	printf '#include "faults.h"\nvoid late_library(void) { FAULT(16); }\n' |
		"${CC:-cc}" -O2 -shared -fPIC -Wl,-Bsymbolic -I"$ROOT/tests/workloads" -o "$SUITE_TMP/late.so" -x c -
}

fold() { sampletop report --format folded "$@" >folded; }
need_root() { [ "$(id -u)" -eq 0 ] || skip "only root may $1"; }

# with_small_rings COMMAND...: it may lock one small ring a CPU. The kernel adds an allowance of
# about as much, but a user's processes share that, so another test's profiler may be holding it.
with_small_rings() {
	local bytes=$(($(getconf _NPROCESSORS_CONF) * 600 * 1024)) most
	most=$(prlimit --memlock --output HARD --noheadings)
	[[ $most == *unlimited* ]] || ((bytes <= most)) || bytes=$((most))
	prlimit --memlock="$bytes:" "$@"
}

# plain_user ARGUMENT...: sampletop with small rings, as this user or in place of root as nobody
plain_user() {
	local become=()
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -eq 2 ] || skip "perf_event_paranoid is not 2"
	[ "$(id -u)" -ne 0 ] || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	with_small_rings "${become[@]}" "$SUITE_TMP/sampletop" "$@"
}

# counts REGEX...: the samples in the file `folded` for each
counts() {
	local pattern
	for pattern; do folded_count "$pattern" folded; done | xargs
}

# shows REGEX ARGUMENT...: whether a report on the recording, which may be growing, has it
shows() {
	sampletop report "${@:2}" >shown 2>&1 || true
	grep -qE "$1" shown
}

expect_known_paths() {
	local root='^paths;_start;.*;main' nests
	nests=$(printf 'nest;%.0s' {1..200})
	fold
	expect_equal "$(counts "$root;large;leaf " "$root;medium;folded_in_.i.;leaf " "$root;${nests}leaf ")" \
		'60 30 10'
}

# samples_of EVENT FILE
samples_of() {
	sampletop report "$2" --comm naps --by event --format csv |
		awk -F, -v event="$1" '$1 == event { n = $2 } END { print n + 0 }'
}
