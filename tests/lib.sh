# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the shell tests share. A suite sources this file, defines test_* functions and ends with
# run_tests. Each test runs under `set -e -o pipefail` in an empty folder of its own, for at most
# $TIME_LIMIT seconds. $SUITE_TMP lasts for the whole suite; an optional suite_setup fills it.
#
# With pipefail, `sampletop report | head -1` fails by chance, when head is first to end. Write to a
# file instead, or use a reader that takes all its input, such as `sed -n 1p`.
# needs: tmux jq bc util-linux

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
SAMPLETOP=${SAMPLETOP:-$BUILD/san/sampletop}
export ROOT BUILD SAMPLETOP SHELL=/bin/sh DEBUGINFOD_URLS='' LC_ALL=C.UTF-8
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
	[ -z "${GUEST:-}" ] || [ -x "$program" ] || cp "$BUILD/workloads/$1" "$program" || return
	[ -x "$program" ] || "${CC:-cc}" -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread \
		-o "$program" "$ROOT/tests/workloads/$1.c" -lm || return
	echo "$program"
}

# The first CPU that this process may run on.
first_cpu() { sed -n 's/^Cpus_allowed_list:[[:space:]]*\([0-9]*\).*/\1/p' /proc/self/status; }

# record_faults FILE COMMAND...: a sample at each page fault, for a workload that uses faults.h
record_faults() { sampletop record -q -e page-faults -c 1 -o "$1" -- "${@:2}"; }

# spawn COMMAND...: runs it in the background until the test ends; its pid is in $!
spawn() {
	# The shell makes a background command ignore SIGINT and SIGQUIT.
	if declare -F "$1" >/dev/null; then "$@" & else env --default-signal "$@" & fi
}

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

# expect_share HITS SAMPLES PERCENT [WHAT]: HITS of the SAMPLES fell where PERCENT of the time went.
# The bound is Bernstein's for a binomial count, and chance exceeds it once in a million times at
# most. It is refused where the samples are too few for it to be within 15 points.
expect_share() {
	local why
	why=$(awk -v hits="$1" -v n="$2" -v percent="$3" 'BEGIN {
		p = percent / 100
		l = log(2 / 1e-6)
		bound = l / 3 + sqrt(l * l / 9 + 2 * l * n * p * (1 - p))
		if (hits == "" || bound > 0.15 * n)
			printf "\"%s\" of %d samples is too little to judge", hits, n
		else if (hits < n * p - bound || hits > n * p + bound)
			printf "%d of %d samples is %.1f%%, not %s%% within %.1f points", hits, n,
				100 * hits / n, percent, 100 * bound / n
	}')
	[ -z "$why" ] || fail "${4:-share}: $why"
}

# folded_count REGEX FILE: the sum of the counts in folded stacks whose line matches
folded_count() {
	PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { hit += $NF } END { printf "%.0f\n", hit }' "$2"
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

# For scripts that use this file without run_tests: ends their terminal and background commands.
end_script() {
	local pid
	[ ! -S "$TEST_TMP.tmux" ] || term kill-server 2>/dev/null || true
	for pid in $(jobs -p); do kill -9 "$pid" 2>/dev/null || true; done
}

# end_test PID: ends the test's process group, and whatever has left it but has its environment
end_test() {
	local file
	kill -9 -- "-$1"
	grep -lzxF "TEST_TMP=$TEST_TMP" /proc/[0-9]*/environ | while read -r file; do
		kill -9 "${file//[^0-9]/}"
	done
} 2>/dev/null

# start_test NAME: the body of the subshell that a test runs in
start_test() {
	set -eE -o pipefail
	trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
	cd "$TEST_TMP"
	# A sanitizer's report goes to a file, so that it is seen whatever the test does with the status.
	local common=log_path=$TEST_TMP.findings/report:exitcode=99
	export TEST_TMP HOME=$SUITE_TMP/home UBSAN_OPTIONS=$common:print_stacktrace=1:abort_on_error=1 \
		ASAN_OPTIONS=$common:handle_abort=1${GUEST:+:detect_leaks=0}
	"$1"
}

# run_one NAME SUITE
run_one() {
	local name=$1 suite=$2 limit=${TIME_LIMIT:-$((${PATIENCE:-60} * 3))} status
	TEST_TMP=$SUITE_TMP/$name.d
	mkdir -m 777 "$TEST_TMP" "$TEST_TMP.findings"
	set -m # each of the two gets a process group
	(start_test "$name") </dev/null >"$TEST_TMP.log" 2>&1 &
	TEST_PID=$!
	(sleep "$limit" && echo "still running after $limit s" >"$TEST_TMP.findings/timeout" &&
		kill -9 -- "-$TEST_PID") &>/dev/null &
	TEST_TIMER=$!
	set +m
	disown "$TEST_TIMER"
	wait "$TEST_PID" 2>/dev/null
	status=$?
	kill -9 -- "-$TEST_TIMER" 2>/dev/null
	end_test "$TEST_PID"
	TEST_PID=

	local findings=("$TEST_TMP.findings"/*)
	if [ -e "${findings[0]:-}" ]; then
		cat "${findings[@]}" >>"$TEST_TMP.log"
		status=1
	fi
	if [ "$status" -ne 0 ]; then
		echo "not ok $suite: ${name#test_}"
		failures=$((failures + 1))
	elif [ -e "$TEST_TMP.skip" ]; then
		echo "ok $suite: ${name#test_} # SKIP $(cat "$TEST_TMP.skip")"
	else
		echo "ok $suite: ${name#test_}"
	fi
	if [ "$status" -ne 0 ] || [ -n "${VERBOSE:-}" ]; then sed 's/^/#   /' "$TEST_TMP.log"; fi
}

end_suite() {
	if [ -n "${TEST_PID:-}" ]; then
		kill -9 -- "-$TEST_TIMER"
		end_test "$TEST_PID"
	fi
	rm -rf "$SUITE_TMP"
}

run_tests() {
	local name suite failures=0
	suite=$(basename "$0" .sh)
	SUITE_TMP=$(mktemp -d) && chmod 755 "$SUITE_TMP" && mkdir "$SUITE_TMP/home" || exit 1
	trap end_suite EXIT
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
