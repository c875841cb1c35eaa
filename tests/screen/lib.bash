# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the screen's suites share.

# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# make_fixture FILE [CPUS [SECONDS [VARIETY]]]: see fixture.c
make_fixture() { "$BUILD/screen/fixture" "$@"; }

# open_screen COLUMNS ROWS ARGUMENTS: runs sampletop, with $SETTINGS in its environment
open_screen() {
	[ ! -S "$TEST_TMP.tmux" ] || term rename-session "old$RANDOM"
	term_start "$1" "$2" "TERM=tmux-256color ${SETTINGS:-} '$SAMPLETOP' $3"
}

# open_replay COLUMNS ROWS [FILE]: waits until it is all loaded
open_replay() {
	open_screen "$1" "$2" "replay '${3:-$SUITE_TMP/host.data}'"
	term_wait 'replay [0-9]'
}

screen_lacks() { term_capture && ! grep -aqE -- "$1" screen; }

# term_wait_gone REGEX
term_wait_gone() { wait_for screen_lacks "$1"; }

# The row under the column titles of the Functions view, in the file `screen`.
top_row() { grep -aA1 -m1 -E '^ +(Self|Change)' screen | tail -n 1; }

top_row_is() { term_capture && top_row | grep -aqE -- "$1"; }

# The highlighted row of a table.
selected_row() {
	term_screen -e | tail -n +4 | grep -aF '48;5;25m' | grep -av '8.* Health' | head -n 1 |
		sed 's/\x1b\[[0-9;]*m//g'
}

selected_row_is() { selected_row | grep -aqE -- "$1"; }

# mouse BUTTON COLUMN ROW [m]: a press, or with `m` a release. Places count from 1.
mouse() { term_keys -l "$(printf '\033[<%s;%s;%s%s' "$1" "$2" "$3" "${4:-M}")"; }

click() {
	mouse 0 "$1" "$2"
	mouse 0 "$1" "$2" m
}

# Copies all that the program sends from now on to the file `sent`.
log_output() {
	: >sent
	term pipe-pane "cat >>'$TEST_TMP/sent'"
}
