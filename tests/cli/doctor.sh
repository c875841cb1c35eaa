#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of doctor that need no guest. tests/guest/suites/doctor.sh has the kernel's faults.
# needs: libc6-dbg
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_the_manual_lists_the_same_checks() {
	need_profiling
	expect_status 0 sampletop doctor
	awk '/^[a-zA-Z-]/ { print $2 }' out >checks
	sed -n '/^.SH DOCTOR/,/^.SH PERM/{/^.TP/{n;s/^.B //p}}' "$ROOT/man/sampletop-install.7" | diff checks -
}

test_names_in_any_case() {
	need_profiling
	expect_status 0 sampletop doctor SAMPLING
	expect_equal "$(grep -c '^[a-zA-Z]' out)" 1
	expect_status 2 sampletop doctor smapling
	expect_match "unknown check 'smapling'; there are: sampling, " err
}

test_debug_info_of_the_c_library() {
	dpkg -s libc6-dbg >/dev/null 2>&1 || skip "libc6-dbg is not installed"
	expect_status 0 sampletop doctor debuginfo
	expect_match '^ok +debuginfo +found line [1-9][0-9]* of version\.c' out
}

# on_terminal VARIABLE=VALUE STATUS REGEX
on_terminal() {
	term_start 100 10 "$1 '$SAMPLETOP' doctor terminal"
	term_wait "exit $2"
	tr -s ' \n' ' ' <screen >line
	expect_match "$3" line
}

test_a_good_terminal() { on_terminal TERM=xterm 0 '^ok terminal TERM=xterm'; }
test_an_unknown_terminal() { on_terminal TERM=nonesuch 1 'nonesuch is unknown.*To mend it, set TERM'; }
test_a_dumb_terminal() { on_terminal TERM=dumb 1 'cannot move the cursor.*To mend it, set TERM'; }
test_an_ascii_locale() { on_terminal LC_ALL=C 1 'not UTF-8.*export LC_ALL=C.UTF-8'; }

test_no_terminal() {
	expect_status 1 sampletop doctor terminal
	expect_match '^limited +terminal' out
}

run_tests
