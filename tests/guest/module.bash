# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the module's suites. They source this after tests/lib.sh.

# Fails while anything holds the module, which itself warns of ring pages that it still has.
module_unload() {
	rmmod sampletop
	[ -e /sys/kernel/debug/kmemleak ] || return 0
	# kmemleak reports an object at the second scan that finds it, once it is five seconds old.
	sleep 5
	echo scan >/sys/kernel/debug/kmemleak
	echo scan >/sys/kernel/debug/kmemleak
	cat /sys/kernel/debug/kmemleak >leaks
	[ ! -s leaks ] || fail "$(head -n 60 leaks)"
}

# run_case PROGRAM CASE
run_case() {
	local status=0
	"$BUILD/guest/$1" "$2" >out || status=$?
	[ $status != 77 ] || skip "$(<out)"
	return $status
}

# add_cases PROGRAM: makes a test of each of its cases.
add_cases() {
	local name
	for name in $("$BUILD/guest/$1"); do
		eval "test_$1_$name() { run_case $1 $name; }"
	done
	[ -n "$name" ] || fail "$1 lists no cases"
}
