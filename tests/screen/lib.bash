# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the screen in a real terminal. Most tests need none, and use driver.bash.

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
