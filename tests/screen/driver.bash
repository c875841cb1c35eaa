# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Drives the screen without a terminal, through driver.c. After each step, the file `screen` has
# the screen's text, `selected` its highlighted parts, and `sent` all that a terminal would have got.

# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# make_fixture FILE [CPUS [SECONDS [VARIETY]]]: see fixture.c
make_fixture() { "$BUILD/screen/fixture" "$@"; }

# open_screen COLUMNS ROWS ARGUMENT...: runs sampletop, with the words of $SETTINGS as its environment
open_screen() {
	close_screen
	mkfifo script answers
	# shellcheck disable=SC2086
	env TERM=xterm-256color COLUMNS="$1" LINES="$2" ${SETTINGS:-} "$BUILD/screen/driver" "${@:3}" \
		<script >answers &
	DRIVER=$!
	exec {SCRIPT}>script {ANSWERS}<answers
	rm script answers
	# Leaks are found only as the program ends.
	trap close_screen EXIT
	step
}

# Ends the program, which must go well.
close_screen() {
	local driver=${DRIVER:-}
	DRIVER=
	[ -z "$driver" ] || exec {SCRIPT}>&-
	[ -z "$driver" ] || wait "$driver" || fail "the screen ended with status $?"
}

# open_replay COLUMNS ROWS [FILE]
open_replay() { open_screen "$1" "$2" replay "${3:-$SUITE_TMP/host.data}"; }

# step COMMAND...: gives the driver these lines, and looks at the screen
step() {
	printf '%s\n' "$@" look >&"$SCRIPT"
	read -r -u "$ANSWERS" || fail "the screen has closed"
}

declare -gA KEYS=([Up]=$'\eOA' [Down]=$'\eOB' [Right]=$'\eOC' [Left]=$'\eOD' [Home]=$'\eOH'
	[End]=$'\eOF' [PageUp]=$'\e[5~' [PageDown]=$'\e[6~' [Enter]=$'\r' [Escape]=$'\e' [Tab]=$'\t'
	[Space]=' ' [Backspace]=$'\x7f' [C-l]=$'\f' [C-u]=$'\x15' [C-w]=$'\x17')

# press KEY...: one after the other. A word that names no key is typed all at once.
press() {
	local key commands=()
	for key; do commands+=("type ${KEYS["$key"]:-$key}"); done
	step "${commands[@]}"
}

# Presses q, after which the program must end by itself.
quit_screen() {
	printf '%s\n' 'type q' look >&"$SCRIPT"
	! read -r -u "$ANSWERS" || fail "q did not close the screen: $(cat screen)"
	close_screen
}

# pass MILLISECONDS
pass() { step "pass $1"; }

# mouse BUTTON COLUMN ROW [m]: a press, or with `m` a release. Places count from 1.
mouse() { press $'\e'"[<$1;$2;$3${4:-M}"; }

# click COLUMN ROW
click() {
	mouse 0 "$1" "$2"
	mouse 0 "$1" "$2" m
}

# expect_shown REGEX, expect_not_shown REGEX
expect_shown() { expect_match "$1" screen; }
expect_not_shown() { expect_no_match "$1" screen; }

# expect_top_row REGEX: the row under the column titles of the Functions view
expect_top_row() {
	grep -aA1 -m1 -E '^ +(Self|Change)' screen | tail -n 1 | grep -aE -- "$1" >/dev/null ||
		fail "no '$1' in the top row: $(cat screen)"
}

# expect_selected REGEX: the highlighted row
expect_selected() { expect_match "$1" selected; }

EXPECTED=$ROOT/tests/screen/expected

# expect_screen NAME KEY...: the screen after those keys is the stored one
expect_screen() {
	local stored=$EXPECTED/$1.txt
	press "${@:2}"
	[ -z "${REWRITE:-}" ] || cp screen "$stored"
	diff -u "$stored" screen || fail "If that is meant, run: make screens"
}
