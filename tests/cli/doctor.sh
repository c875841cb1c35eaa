#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of doctor that need no guest. tests/guest/suites/doctor.sh tests the kernel's
# refusals.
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
	expect_equal "$(<out)" 'ok       sampling  took a sample of this process in user mode'
	expect_status 2 sampletop doctor smapling
	expect_match "unknown check 'smapling'; there are: sampling, " err
}

test_debug_info_of_the_c_library() {
	dpkg -s libc6-dbg >/dev/null 2>&1 || skip "libc6-dbg is not installed"
	expect_status 0 sampletop doctor debuginfo
	expect_match '^ok +debuginfo +found line [1-9][0-9]* of version\.c' out
}

# on_terminal VARIABLE=VALUE STATUS TEXT: the whole finding, with its lines joined
on_terminal() {
	term_start 100 10 "$1 '$SAMPLETOP' doctor terminal"
	term_wait "exit $2"
	expect_equal "$(tr -s ' \n' ' ' <screen)" "$3 [exit $2] "
}

LIMITED='limited terminal A limited screen, or none:'
SET_TERM="To fix it, set TERM to your terminal's type, such as xterm-256color, or pipe the output for plain text"

test_a_good_terminal() { on_terminal TERM=xterm 0 'ok terminal TERM=xterm can show the screen, in UTF-8'; }

test_an_unknown_terminal() {
	on_terminal TERM=nonesuch 1 "$LIMITED cannot open the screen: TERM=nonesuch is unknown here. $SET_TERM"
}

test_a_dumb_terminal() {
	on_terminal TERM=dumb 1 "$LIMITED cannot open the screen: TERM=dumb cannot move the cursor. $SET_TERM"
}

test_an_ascii_locale() {
	on_terminal 'TERM=xterm LC_ALL=C' 1 \
		"$LIMITED the locale is not UTF-8, so bars are ASCII. To fix it, run: export LC_ALL=C.UTF-8"
}

test_no_terminal() {
	expect_status 1 sampletop doctor terminal
	expect_match "^$LIMITED .*the output is not a terminal" <(tr -s ' \n' ' ' <out)
}

run_tests
