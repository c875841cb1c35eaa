#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The module copies Python's frames at the sample.
# guests: x86-64
# programs: guest/lists
# shellcheck source=tests/symbols/python.bash
. "$(dirname "$0")/../../symbols/python.bash"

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

run_tests
