# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the shell tests share. A suite sources this file, defines test_* functions and ends with
# run_tests. Each test runs under `set -e` in an empty folder of its own; $SUITE_TMP lasts for the
# whole suite, and an optional suite_setup function fills it.
# needs: tmux jq bc

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
SAMPLETOP=${SAMPLETOP:-$BUILD/sampletop}
export ROOT BUILD SAMPLETOP DEBUGINFOD_URLS='' LC_ALL=C.UTF-8
unset NO_COLOR

sampletop() { "$SAMPLETOP" "$@"; }

fail() {
	echo "$*" >&2
	exit 1
}

# skip REASON
skip() {
	echo "$*" >"$TEST_TMP.skip"
	exit 0
}

# need COMMAND...: skips the test unless they are installed
need() {
	local name
	for name; do command -v "$name" >/dev/null || skip "$name is not installed"; done
}

# Skips the test where this user may not profile even their own programs.
need_profiling() {
	[ "$(id -u)" -eq 0 ] || [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] ||
		skip "perf_event_paranoid forbids profiling to this user"
}

# workload NAME: builds tests/workloads/NAME.c without frame pointers, and prints its path
workload() {
	local program=$SUITE_TMP/$1
	# Guests are given their programs ready built.
	[ -z "${GUEST:-}" ] || program=$BUILD/workloads/$1
	[ -x "$program" ] || "${CC:-cc}" -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread \
		-o "$program" "$ROOT/tests/workloads/$1.c" -lm || return
	echo "$program"
}

# spawn COMMAND...: runs it in the background until the test ends; its pid is in $!
spawn() { "$@" & }

# wait_for COMMAND...: until it succeeds, for at most $PATIENCE seconds
wait_for() {
	local until=$((SECONDS + ${PATIENCE:-60}))
	until "$@"; do
		[ "$SECONDS" -lt "$until" ] || fail "timed out waiting for: $*"
		sleep 0.05
	done
}

# expect_status STATUS COMMAND...: leaves its output in the files `out` and `err`
expect_status() {
	local want=$1 got=0
	shift
	"$@" >out 2>err || got=$?
	[ "$got" -eq "$want" ] || fail "status $got, not $want, from: $* -- $(head -c 2000 err)"
}

# expect_equal GOT WANT
expect_equal() { [ "$1" = "$2" ] || fail "got '$1', not '$2'"; }

# expect_match REGEX FILE
expect_match() { grep -aqE -- "$1" "$2" || fail "no '$1' in $2: $(head -c 4000 "$2")"; }

# expect_no_match REGEX FILE
expect_no_match() {
	[ -e "$2" ] || fail "$2 does not exist"
	! grep -aE -m3 -- "$1" "$2" || fail "found '$1' in $2"
}

# expect_between VALUE LOW HIGH [WHAT]
expect_between() {
	awk -v v="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(v != "" && v >= low && v <= high) }' ||
		fail "${4:-value} is '$1', not between $2 and $3"
}

# folded_share REGEX FILE: the percentage of the samples in folded stacks whose line matches
folded_share() {
	PATTERN=$1 awk '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { hit += $NF }
		END { if (all) printf "%.3f\n", 100 * hit / all }' "$2"
}

# A real terminal: a tmux server that belongs to this test alone.
term() { tmux -u -f /dev/null -S "$TEST_TMP.tmux" "$@"; }

# term_start COLUMNS ROWS SHELL_COMMAND: the screen stays when the command ends
term_start() { term new-session -d -x "$1" -y "$2" "$3; echo \"[exit \$?]\"; exec sleep 600"; }
term_keys() { term send-keys "$@"; }
# shellcheck disable=SC2120
term_screen() { term capture-pane -p "$@"; }

# Puts the screen in the file `screen`, once it stands still: tmux may be amid a frame.
term_capture() {
	term_screen >screen || return
	for _ in 1 2 3 4 5; do
		mv screen screen.earlier
		sleep 0.02
		term_screen >screen || return
		! cmp -s screen screen.earlier || break
	done
}

# term_wait REGEX: until the screen shows it, which is then in the file `screen`
term_wait() {
	local until=$((SECONDS + ${PATIENCE:-60}))
	until term_capture && grep -aqE -- "$1" screen; do
		[ "$SECONDS" -lt "$until" ] || fail "no '$1' on the screen:"$'\n'"$(cat screen)"
		sleep 0.05
	done
}

# Ends the children of the test that are still there.
end_test() {
	local pid
	[ ! -S "$TEST_TMP.tmux" ] || term kill-server 2>/dev/null || true
	for pid in $(jobs -p); do kill -9 "$pid" 2>/dev/null || true; done
}

run_one() {
	local name=$1 suite=$2
	TEST_TMP=$SUITE_TMP/$name.d
	mkdir -m 777 "$TEST_TMP"
	(
		set -eE
		trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
		trap end_test EXIT
		cd "$TEST_TMP"
		"$name"
	) >"$TEST_TMP.log" 2>&1
	local status=$?
	if [ -e "$TEST_TMP.skip" ]; then
		echo "ok $suite: ${name#test_} # SKIP $(cat "$TEST_TMP.skip")"
	elif [ "$status" -eq 0 ]; then
		echo "ok $suite: ${name#test_}"
	else
		echo "not ok $suite: ${name#test_}"
		failures=$((failures + 1))
	fi
	if [ "$status" -ne 0 ] || [ -n "${VERBOSE:-}" ]; then sed 's/^/#   /' "$TEST_TMP.log"; fi
}

run_tests() {
	local name suite failures=0
	suite=$(basename "$0" .sh)
	SUITE_TMP=$(mktemp -d) && chmod 755 "$SUITE_TMP" || exit 1
	trap 'rm -rf "$SUITE_TMP"' EXIT
	if declare -F suite_setup >/dev/null; then
		run_one suite_setup "$suite" >"$SUITE_TMP/setup.out"
		if grep -qE '^not ok|# SKIP' "$SUITE_TMP/setup.out"; then
			cat "$SUITE_TMP/setup.out"
			exit "$failures"
		fi
	fi
	for name in $(compgen -A function test_); do
		[[ ! $name =~ ${ONLY:-.} ]] || run_one "$name" "$suite"
	done
	[ "$failures" -eq 0 ]
}
