#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Python's frames where a guest is needed: the module's copy of them, and Yama.
# guests: x86-64
# programs: guest/lists
# shellcheck source=tests/symbols/python.bash
. "$(dirname "$0")/../../symbols/python.bash"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"

suite_setup() { insmod "$GUEST_MODULE"; }

test_lists_end() { "$BUILD/guest/lists" a_list_ends_at_null_at_a_bad_pointer_or_at_the_limit; }
test_bad_lists() { "$BUILD/guest/lists" bad_lists_and_unprivileged_callers_are_refused; }

# Each wait is over, and its frames are gone, long before its record is unwound.
test_frames_that_are_gone_are_named() {
	sampletop record -q --backend kmod --off-cpu -o naps.rec -- \
		/usr/bin/python3 -S "$PROGRAMS/naps.py" "$TEST_TMP/go" &
	wait_for has_copies naps.rec
	touch go
	wait $!
	sampletop report naps.rec --event off-cpu --wait sleep --frames runtime --format folded |
		grep -F measured | sed -E 's/_\[j\]//g; s/.*;measured/measured/; s/ [0-9]+$//' | sort -u >stacks
	printf '%s\n' 'measured;first;nap' 'measured;second;nap' | diff - stacks
}

# The recording shows a Python frame only after the module has been told of the thread.
has_copies() {
	sampletop report "$1" --event off-cpu --format folded >so_far 2>/dev/null &&
		grep -qF 'warm_up_[j]' so_far
}

# until_named ARGUMENT...: records as nobody, until the report has a match for $WANTED
until_named() {
	rm -f run.rec
	spawn setpriv --reuid=65534 --regid=65534 --clear-groups \
		sampletop record -q -F 99 --backend perf -o run.rec "$@"
	wait_for is_named
	kill $!
	wait $! || true
}

is_named() {
	sampletop report run.rec --format folded >so_far 2>&1 || true
	grep -qE "$WANTED" so_far
}

test_yama_refuses_attaching_with_a_remedy_and_allows_launching() {
	local program=(/usr/bin/python3 -S -c $'def spin():\n while True: pass\nspin()') pid
	[ -e /proc/sys/kernel/yama ] || skip "this kernel has no Yama"
	set_kernel perf_event_paranoid=2 yama.ptrace_scope=1
	WANTED=';spin_\[j\];' until_named -- "${program[@]}"

	spawn setpriv --reuid=65534 --regid=65534 --clear-groups "${program[@]}"
	pid=$!
	wait_for grep -q python "/proc/$pid/comm"
	WANTED='Python functions are missing.*ptrace_scope is 1' until_named -p "$pid"
	expect_no_match '_\[j\]' so_far
	bash -c "$(sed -n 's/.*or run sudo \(.*\)\.$/\1/p' so_far)"
	WANTED=';spin_\[j\];' until_named -p "$pid"
}

run_tests
