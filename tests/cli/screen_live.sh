#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What takes a real terminal or a real program: signals, terminal modes, resizing and live runs.
# shellcheck source=tests/screen/lib.bash
. "$(dirname "$0")/../screen/lib.bash"

suite_setup() {
	need tmux
	make_fixture "$SUITE_TMP/host.data" 1
	workload waiting
}

is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }
target_pid() { sed -n '1s/^ sampletop  [a-z]* (\([0-9]*\)).*/\1/p' screen; }

# open_waiting [FLAG...]: launches a program that takes 40 faults in steady(), and then waits
open_waiting() {
	need_profiling
	open_screen 130 30 "-e page-faults -c 1 $* -- '$SUITE_TMP/waiting'"
	term_wait ' steady '
}

test_statistical_every_view_is_live() {
	need_profiling
	open_screen 130 30 "-- '$SUITE_TMP/waiting' 400"
	term_wait 'live 00:'
	term_keys o
	term_wait '^ the work is over$'
	term_keys Escape / '^busy$' Enter
	term_wait 'callers of busy'
	expect_match 'waiting \([0-9]+\) .* Hz +(perf|kmod) +● live 00:.* stacks [0-9.]+% complete +lost [0-9]' screen
	term_wait '100\.0% +serve'
	term_wait 'cores busy: .* user, .* kernel|mostly blocked'
	term_keys a
	term_wait 'BURN\(milliseconds\)'
	term_keys Escape Escape 2
	term_wait '[▾▸] serve'
	term_keys 3
	term_wait '▏busy'
	term_keys 4
	term_wait 'waiting \([0-9]+\) .*100\.0%'
	term_keys 5
	term_wait '^ +[0-9]+ .*%.* busy'
	term_keys 6
	term_wait 'No (VM|virtual machine|KVM)'
	term_keys 7
	term_wait 'task-clock +~?[0-9]'
	term_keys 8
	term_wait 'Complete stacks'
	term_keys 9
	term_wait 'Without --off-cpu, a gap'
	term_keys 0
	term_wait 'Nothing is timed'
	term_keys w
	term_wait 'Saved sampletop\.data'
	sampletop report sampletop.data --format folded >stacks
	expect_match ';main;serve;busy' stacks
}

test_off_cpu_opens_on_the_waits_of_a_live_run() {
	need_profiling
	open_screen 120 30 "--off-cpu -- '$SUITE_TMP/waiting'"
	term_wait 'off-cpu.*live 00:'
	term_wait '%.* (sleep .* serve |waiting \()' # by function, or without stacks by thread
}

test_q_asks_before_it_ends_a_command() {
	local pid
	open_waiting -o run.data
	pid=$(target_pid)
	term_keys q
	term_wait 'still running'
	term_keys n
	term_wait 'q quit'
	kill -0 "$pid"
	term_keys o
	term_wait 'the work is over'
	term_keys q y
	term_wait '\[exit 0\]'
	expect_match '%.* steady' screen
	is_gone "$pid"
	expect_status 0 sampletop report run.data --format folded
	expect_equal "$(folded_count ';steady [0-9]+$' out) $(cat err)" '40 '
}

test_a_command_that_ignores_sigterm_is_ended_too() {
	need_profiling
	open_screen 100 30 "-- sh -c 'trap \"\" TERM; echo \$\$ >pid; exec sleep 300'"
	term_wait 'mostly blocked: use --off-cpu'
	wait_for test -s pid
	term_keys q y
	term_wait '\[exit 0\]'
	wait_for is_gone "$(cat pid)"
}

test_an_attached_process_is_left_alone() {
	need_profiling
	spawn sleep 300
	open_screen 100 30 "-p $!"
	term_wait 'last 10 s'
	term_keys q
	term_wait '\[exit 0\]'
	kill -0 $!
}

test_the_profile_stays_when_the_command_ends() {
	need_profiling
	open_screen 100 30 "-- sh -c 'cat; printf \"50%%\\\\rdone\\\\n\"; echo oops >&2; exit 3'"
	term_wait 'ended [0-9:]+, status 3'
	term_keys o
	term_wait '^ oops'
	expect_match '^ done$' screen
	term_keys q
	term_wait '\[exit 0\]'
}

is_finished() { sampletop report "$1" >out 2>err && [ ! -s err ]; }

test_closing_the_terminal_ends_the_command_and_finishes_the_recording() {
	local pid
	open_waiting -o run.data
	pid=$(target_pid)
	term kill-server
	wait_for is_gone "$pid"
	wait_for is_finished run.data
	expect_match steady out
}

test_it_follows_the_size_of_the_terminal() {
	open_replay 80 24
	term resize-window -x 250 -y 70
	term_wait 'heaviest stack'
}

test_a_limit_on_file_size_fails_a_save_or_an_export_and_not_the_screen() {
	term_start 120 30 "ulimit -f 1; TERM=tmux-256color '$SAMPLETOP' replay '$SUITE_TMP/host.data'"
	term_wait 'replay [0-9]'
	term_keys w
	term_wait 'cannot write sampletop.data: File too large'
	term_keys x Enter
	term_wait 'cannot write sampletop.txt: File too large'
	term_keys Escape q
	term_wait '\[exit 0\]'
	expect_equal "$(compgen -G 'sampletop*' || true)" ''
}

test_a_recording_can_come_through_a_pipe() {
	term_start 80 24 "cat '$SUITE_TMP/host.data' | TERM=xterm '$SAMPLETOP' replay -"
	term_wait 'replay 00:20'
	term_keys q
	term_wait '\[exit 0\]'
}

test_an_unusable_terminal_is_refused_with_its_remedy() {
	local type
	for type in dumb no-such-terminal ''; do
		SETTINGS=TERM=$type open_screen 200 10 "-- touch launched"
		term_wait '\[exit 1\]'
		expect_match 'cannot open the screen: TERM.*set TERM to' screen
	done
	[ ! -e launched ] || fail "the command was launched"
}

# The terminal's modes are those from before, and the screen is the ordinary one.
expect_restored() {
	expect_equal "$(term display -p '#{alternate_on} #{cursor_flag} #{mouse_any_flag}')" '0 1 0'
	expect_equal "$(stty -g <"$(term display -p '#{pane_tty}')")" "$(cat modes)"
}

test_every_way_out_restores_the_terminal() {
	local way
	# The program must handle a crash itself.
	ASAN_OPTIONS+=:handle_segv=0:handle_abort=0
	for way in q C-c TERM INT HUP QUIT SEGV ABRT; do
		[ ! -S "$TEST_TMP.tmux" ] || term rename-session "before$way"
		term_start 100 30 "ulimit -c 0; stty -g >modes; TERM=xterm-256color \
			sh -c 'echo \$\$ >pid; exec \"$SAMPLETOP\" replay \"$SUITE_TMP/host.data\"'"
		term_wait 'replay 00:20'
		expect_equal "$(term display -p '#{alternate_on}')" 1
		case $way in
		q | C-c) term_keys "$way" ;;
		*) kill -s "$way" "$(cat pid)" ;;
		esac
		term_wait '\[exit'
		expect_restored
		[[ $way =~ QUIT|SEGV|ABRT ]] || expect_equal "$(grep -acE '^ ?[0-9.]+% ' screen)" 10
	done
}

test_ctrl_z_gives_the_terminal_back_until_fg() {
	term_start 100 30 "TERM=xterm-256color sh -i"
	term_keys "stty -g >modes; '$SAMPLETOP' replay '$SUITE_TMP/host.data'" Enter
	term_wait 'replay 00:20'
	term_keys C-z
	term_wait Stopped
	expect_restored
	term_keys fg Enter
	term_wait 'replay 00:20'
	term_keys Down
	term_wait 'callers of memcpy'
}

run_tests
