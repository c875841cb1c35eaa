#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The interface of sampletop(4), without the program.
# guests: all
# programs: guest/control guest/records
# clock: instructions
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/cases.bash
. "$ROOT/tests/guest/cases.bash"

suite_setup() { insmod "$GUEST_MODULE"; }

add_cases control
add_cases records

# Most memory is first set aside as huge pages, which takes no time, so that little is left to fill.
test_control_running_out_of_memory_pauses_it() {
	local pages=/proc/sys/vm/nr_hugepages status=0
	[ ! -e $pages ] || awk '/^MemFree:/ { print int(($2 - 100000) / 2048) }' /proc/meminfo >$pages
	run_case control running_out_of_memory_pauses_it || status=$?
	[ ! -e $pages ] || echo 0 >$pages
	return $status
}

# Last by name. It fails if anything still holds the module, and the module warns of leaked pages.
test_unloading_leaves_nothing() { rmmod sampletop; }

run_tests
