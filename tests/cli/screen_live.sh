#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The screen in a real terminal, on programs that are running.
# shellcheck source=tests/screen/lib.bash
. "$(dirname "$0")/../screen/lib.bash"

suite_setup() {
	need tmux
	need_profiling
	workload spike
}

is_gone() { ! kill -0 "$1" 2>/dev/null; }
target_pid() { sed -n '1s/^ sampletop  [a-z]* (\([0-9]*\)).*/\1/p' screen; }

# The clock in the header, in seconds.
live_seconds() { term_screen | awk 'match($0, /live [0-9:]+/) {
	print substr($0, RSTART + 5, 2) * 60 + substr($0, RSTART + 8, 2) }'; }

clock_has_passed() { [ "$(live_seconds)" -gt "$1" ] 2>/dev/null; }

test_every_view_is_live() {
	open_screen 130 30 "-- '$SUITE_TMP/spike'"
	term_wait 'callers of steady'
	expect_match 'spike \([0-9]+\) .* Hz +(perf|kmod) +● live 00:.* stacks [0-9.]+% complete +lost [0-9]' screen
	term_wait '100\.0% +serve'
	term_wait 'cores busy: .* user, .* kernel'
	term_keys 2
	term_wait '▾ serve'
	term_keys 3
	term_wait '▏steady'
	term_keys 4
	term_wait 'spike \([0-9]+\) +100\.0%'
	term_keys 5
	term_wait '^ +[0-9]+ .*%.* (steady|sudden)'
	term_keys 6
	term_wait 'No (VM|virtual machine|KVM)'
	term_keys 7
	term_wait 'task-clock +~?[0-9]'
	term_keys 8
	term_wait 'Complete stacks'
	term_keys 1 g a
	term_wait 'BURN\(seconds, 1\)'
	term_keys Escape w
	term_wait 'Saved sampletop\.data'
	term_keys w
	term_wait 'Saved sampletop-2\.data'
	sampletop report sampletop.data --format folded >stacks
	expect_match ';main;serve;steady' stacks
}

test_rewinding_finds_a_past_spike() {
	open_screen 120 30 "-- '$SUITE_TMP/spike'"
	term_keys o
	term_wait '^ the spike is over$'
	term_keys Escape
	term_wait '%.* sudden '
	wait_for top_row_is steady
	term_keys t
	term_wait 'last 10 s'
	until grep -qE 'last 0\.[125] s' screen; do
		cp screen before
		term_keys +
		term_wait_gone "$(grep -om1 'last [0-9.]* s' before)"
	done
	until top_row_is sudden; do
		expect_no_match '› 00:00\.00–' screen
		cp screen before
		term_keys '['
		term_wait_gone "$(grep -m1 '^ all ›' before)"
	done
	term_keys n
	wait_for top_row_is steady
}

test_pause_freezes_the_screen_while_capture_goes_on() {
	local paused_at
	open_screen 120 30 "-- '$SUITE_TMP/spike'"
	term_wait 'callers of'
	paused_at=$(live_seconds)
	term_keys Space
	term_wait paused
	log_output
	sleep 2.5
	expect_equal "$(wc -c <sent)" 0
	term_keys Space
	wait_for clock_has_passed $((paused_at + 1))
}

test_off_cpu_opens_on_the_callers_of_a_lock() {
	open_screen 120 30 "--off-cpu -- '$(workload contended)' 100000"
	term_wait 'off-cpu.*live 00:0[2-9]|off-cpu.*live 00:[1-5]'
	wait_for top_row_is 'lock .*post_entry'
	term_keys e
	term_wait ' Hz .*live'
}

test_q_asks_before_it_ends_a_command() {
	local pid
	open_screen 100 30 "-o run.data -- '$SUITE_TMP/spike'"
	term_wait 'callers of steady'
	pid=$(target_pid)
	term_keys q
	term_wait 'still running'
	term_keys n
	term_wait 'q quit'
	kill -0 "$pid"
	term_keys q y
	term_wait '\[exit 0\]'
	expect_match '%.* steady' screen
	is_gone "$pid"
	expect_status 0 sampletop report run.data
	expect_equal "$(cat err)" ''
}

test_a_command_that_ignores_sigterm_is_ended_too() {
	open_screen 100 30 "-- sh -c 'trap \"\" TERM; echo \$\$ >pid; exec sleep 300'"
	term_wait 'mostly blocked: use --off-cpu'
	term_keys q y
	term_wait '\[exit 0\]'
	is_gone "$(cat pid)"
}

test_an_attached_process_is_left_alone() {
	spawn "$SUITE_TMP/spike" >/dev/null
	open_screen 100 30 "-p $!"
	term_wait 'callers of (steady|sudden)'
	expect_match 'last 10 s' screen
	term_keys q
	term_wait '\[exit 0\]'
	kill -0 $!
}

test_the_profile_stays_when_the_command_ends() {
	open_screen 100 30 "-- sh -c 'cat; printf \"50%%\\\\rdone\\\\n\"; echo oops >&2; exit 3'"
	term_wait 'ended [0-9:]+, status 3'
	term_keys o
	term_wait '^ oops'
	expect_match '^ done$' screen
	term_keys q
	term_wait '\[exit'
}

test_closing_the_terminal_ends_the_command_and_finishes_the_recording() {
	local pid
	open_screen 100 30 "-o run.data -- '$SUITE_TMP/spike'"
	term_wait 'callers of steady'
	pid=$(target_pid)
	term kill-server
	wait_for is_gone "$pid"
	wait_for sh -c "'$SAMPLETOP' report run.data 2>&1 >out | wc -c | grep -qx 0"
	expect_match steady out
}

run_tests
