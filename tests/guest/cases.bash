# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites whose tests are the cases of a program that uses programs/device.h.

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
