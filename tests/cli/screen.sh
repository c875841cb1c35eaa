#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The screen in a real terminal, on a fixed recording. `make screens` rewrites what is expected.
# shellcheck source=tests/screen/lib.bash
. "$(dirname "$0")/../screen/lib.bash"

EXPECTED=$ROOT/tests/screen/expected

suite_setup() {
	need tmux
	make_fixture "$SUITE_TMP/host.data"
}

screen_equals() { term_screen >screen && cmp -s screen "$1"; }

# expect_screen NAME KEY...: the screen after those keys is the stored one
expect_screen() {
	local stored=$EXPECTED/$1.txt until=$((SECONDS + ${PATIENCE:-20}))
	shift
	[ $# -eq 0 ] || term_keys "$@"
	while [ -n "${REWRITE:-}" ] && term_screen >"$stored" && sleep 1; do
		! screen_equals "$stored" || break
	done
	until screen_equals "$stored"; do
		[ "$SECONDS" -lt "$until" ] ||
			fail "$(diff -u "$stored" screen)"$'\n'"If that is meant, run: make screens"
		sleep 0.05
	done
}

expect_every_view() {
	local tab=0 view
	open_replay "$1" "$2"
	for view in functions tree flame processes cpus vms counters health; do
		expect_screen "$view-$1" $((++tab))
	done
	expect_screen "help-$1" 1 '?'
}

test_every_view_at_80_by_24_is_as_expected() { expect_every_view 80 24; }
test_every_view_at_250_by_70_is_as_expected() { expect_every_view 250 70; }

test_other_screens_are_as_expected() {
	cp "$SUITE_TMP/host.data" .
	open_replay 80 24 host.data
	expect_screen export x
	expect_screen bottom-up Escape 2 i
	expect_screen flame-search 3 / w a l k Enter
	expect_screen baseline Escape 1 g t b '[' '['
	expect_screen baseline-flame 3
}

test_waits_come_first_and_are_as_expected() {
	WAITS=1 make_fixture waits.data
	open_replay 80 24 waits.data
	expect_screen off-cpu
	term_keys e
	wait_for top_row_is scan_headers
	term_keys e
	wait_for top_row_is 'lock .*flush_log'
}

test_256_cpus_are_as_expected() {
	make_fixture many.data 256 1
	open_replay 80 24 many.data
	expect_screen cpus-256 5
}

test_an_ascii_locale_is_as_expected() {
	SETTINGS='LC_ALL=C NO_COLOR=1' open_replay 80 24
	expect_screen functions-ascii
	log_output
	expect_screen flame-ascii 2 4 5 6 7 8 '?' 3
	expect_equal "$(LC_ALL=C tr -d '\0-\177' <sent | wc -c)" 0
}

test_the_manuals_key_list_is_as_expected() {
	local manual=$ROOT/man/sampletop-screen.7
	{
		sed '/^\.\\" keys begin/q' "$manual"
		"$BUILD/screen/keys"
		sed -n '/^\.\\" keys end/,$p' "$manual"
	} >fresh
	[ -z "${REWRITE:-}" ] || cp fresh "$manual"
	diff -u "$manual" fresh
}

test_callers_and_callees_can_be_walked() {
	open_replay 100 30
	term_keys j
	term_wait 'callers of memcpy'
	expect_match ' 7[45]\.[0-9]% +parse_request' screen
	expect_match ' 2[45]\.[0-9]% +render' screen
	term_keys Left Down Enter
	term_wait 'callers of render'
	expect_match '100\.0% +serve .*Template\.fill' screen
	term_keys Escape
	term_wait 'callers of memcpy'
}

test_the_selection_stays_on_its_function_through_sorting() {
	open_replay 100 40
	term_keys Down s
	wait_for top_row_is '__libc_start_main|_start|main'
	selected_row_is memcpy
	term_keys s S
	term_wait 'Function▼'
	selected_row_is memcpy
}

test_paging_home_and_end() {
	open_replay 80 24
	term_keys End
	wait_for selected_row_is '_start +qemu'
	term_keys Home NPage
	wait_for selected_row_is rock_bottom
	term_keys PPage
	wait_for selected_row_is scan_headers
}

test_the_filter_follows_each_letter_and_says_when_nothing_is_left() {
	open_replay 80 24
	term_keys / M E M
	wait_for top_row_is memcpy
	term_keys z
	term_wait 'No row matches "MEMz"'
	term_keys C-u '^tcp.*msg$' Enter
	wait_for top_row_is tcp_sendmsg
	term_keys Escape
	wait_for top_row_is scan_headers
	selected_row_is tcp_sendmsg
}

test_one_selection_carries_over_and_esc_steps_back() {
	open_replay 120 30
	term_keys 4 Enter 1 Down f
	term_wait 'all › process webd \(412\) › .*memcpy'
	top_row_is '100\.0%.*memcpy'
	term_keys 2
	wait_for selected_row_is memcpy
	term_keys 3
	term_wait '%.*memcpy +libc\.so\.6, library'
	term_keys 1 Escape
	wait_for top_row_is scan_headers
	expect_no_match clear_page_erms screen
	term_keys Escape
	term_wait clear_page_erms
	expect_no_match 'all ›' screen
}

test_enter_on_a_cpu_or_a_vm_narrows_the_functions() {
	open_replay 120 30
	term_keys 6 Enter 1
	wait_for top_row_is clear_page_erms
	term_keys Escape 5 End Enter
	term_wait 'all › (CPU|cpu) 3'
	term_keys Escape
	term_wait '^ +0 .*%'
}

test_hiding_gives_the_time_to_the_caller() {
	open_replay 100 30
	term_keys d
	wait_for top_row_is ' 23\.[0-9]%.* parse_request'
	term_keys Escape / m e m c p y Enter D
	term_wait 'No row matches'
}

test_the_table_groups_by_module_file_and_line() {
	open_replay 100 30
	term_keys m
	wait_for top_row_is webd
	expect_no_match scan_headers screen
	term_keys m
	wait_for top_row_is '(http|page)\.c( |$)'
	term_keys m
	wait_for top_row_is '\.c:[0-9]+'
	term_keys m u
	wait_for top_row_is '9\.[0-9]+ s .*scan_headers'
}

test_the_tree_opens_closes_and_folds_recursion() {
	open_replay 120 40
	term_keys 2 / r e n d e r Enter Escape '*'
	term_wait 'Template\.fill'
	expect_equal "$(grep -c ' walk ' screen)" 4
	term_keys r
	term_wait 'recursion folded'
	term_keys '*'
	term_wait ' walk '
	expect_equal "$(grep -c ' walk ' screen)" 1
	term_keys Left
	term_wait_gone ' walk '
}

test_the_flame_graph_zooms_and_searches() {
	open_replay 120 30
	term_keys 3 Down Down Down Down Down Enter
	term_wait zoomed
	expect_match '%.* parse_request +webd, user' screen
	expect_no_match render screen
	term_keys Escape / m e m c p y Enter
	term_wait 'matched 11\.4%'
	term_keys N
	term_wait '^ 8\.[0-9]%.* memcpy'
	term_keys N
	term_wait '^ 2\.[0-9]%.* memcpy'
}

test_the_mouse_works_on_tabs_rows_titles_and_the_strip() {
	SETTINGS=TERM=xterm-256color open_replay 120 30
	click 60 6
	wait_for selected_row_is memcpy
	mouse 65 60 6
	wait_for selected_row_is Template
	click 5 4
	term_wait 'Self▲'
	mouse 0 10 2
	mouse 0 30 2 m
	term_wait 'all › 00:0[0-9.]+–00:[0-9.]+'
	click 24 3
	term_wait top-down
	click 60 6
	click 60 6
	term_wait zoomed
}

test_a_press_and_its_release_may_come_together() {
	SETTINGS=TERM=xterm-256color open_replay 120 30
	term_keys -l $'\e[<0;60;6M\e[<0;60;6m'
	wait_for selected_row_is memcpy
	term_keys -l $'\e[<0;10;2M\e[<0;30;2m'
	term_wait 'all › 00:0[0-9.]+–00:[0-9.]+'
}

test_other_buttons_do_not_stop_the_screen() {
	local button
	SETTINGS=TERM=xterm-256color open_replay 120 30
	for button in 1 2 66; do
		term_keys t Space
		term_wait playing
		mouse "$button" 60 6
		term_wait_gone "$(grep -ao 'playing 00:..' screen)"
		term_keys t
		term_wait 'whole run'
	done
}

test_a_key_that_terminfo_lacks_does_nothing() {
	SETTINGS=TERM=screen-256color open_replay 120 30
	term_keys -l $'\e[1;5D\e[1;5C\e[FS'
	term_wait 'Self▲'
	expect_no_match 'all ›' screen
}

test_peak_finds_when_a_function_ran() {
	open_replay 100 30
	term_keys / g a r b a g e Enter Escape p
	term_wait 'all › 00:12\.00–00:12\.50'
	top_row_is collect_garbage
}

test_space_plays_a_replay_forward() {
	open_replay 100 30
	term_keys Space
	term_wait 'playing 00:0[6-9]|playing 00:1'
	term_keys Space
	term_wait 'replay 00:20'
	expect_match 'all › 00:' screen
}

test_an_export_equals_what_its_command_prints() {
	cp "$SUITE_TMP/host.data" .
	open_replay 200 30 host.data
	term_keys Down f t b '[' m x Tab Enter
	term_wait 'Wrote sampletop\.csv'
	term_keys x C-u sampletop.csv Enter
	term_wait 'sampletop\.csv exists'
	term_keys C-u no/such/folder.txt Enter
	term_wait 'no/such/folder\.txt.*No such file'
	term_keys Escape q
	term_wait '\[exit 0\]'
	eval "$(sed -n 's/^Wrote sampletop.csv, as does: //p' screen)" >again.csv
	expect_match '^module,' again.csv
	diff sampletop.csv again.csv
}

test_an_export_replaces_only_a_plain_file() {
	cp "$SUITE_TMP/host.data" .
	mkfifo pipe
	install -m 600 /dev/null private
	ln -s private link
	open_replay 100 30 host.data
	term_keys x C-u Enter
	term_wait 'Type a name'
	term_keys ./host.data Enter Enter
	term_wait 'is the recording'
	term_keys C-w C-w pipe Enter Enter
	term_wait 'not a regular file'
	term_keys C-u linkx BSpace Enter Enter
	term_wait 'Wrote link'
	cmp host.data "$SUITE_TMP/host.data"
	expect_match scan_headers private
	expect_equal "$(stat -c %a private) $(readlink link)" '600 private'
}

test_w_saves_the_whole_profile_or_says_why_not() {
	mkdir gone
	cd gone
	open_replay 100 30
	cd ..
	term_keys w
	term_wait 'Saved sampletop\.data'
	diff <(sampletop report gone/sampletop.data) <(sampletop report "$SUITE_TMP/host.data")
	rm -r gone
	term_keys w
	term_wait 'cannot .*sampletop\.data'
}

test_diff_opens_the_same_screens() {
	make_fixture before.data 4 10
	open_screen 120 30 "diff before.data '$SUITE_TMP/host.data'"
	term_wait 'against before\.data'
	term_wait collect_garbage
	term_keys 3
	term_wait '\+ more +- less'
}

test_flags_open_as_steps_that_esc_takes_back() {
	open_screen 120 30 "diff '$SUITE_TMP/host.data' '$SUITE_TMP/host.data' --comm webd --time 2,4"
	term_wait '› .*webd.* › 00:02\.0–00:04\.0'
	term_keys Escape
	term_wait_gone '› 00:02'
	term_keys Escape
	term_wait_gone '› .*webd'
}

test_an_event_that_the_old_recording_lacks_is_said_to_be_so() {
	WAITS=1 make_fixture waits.data
	open_screen 120 30 "diff '$SUITE_TMP/host.data' waits.data"
	term_wait Verdict
	term_keys e
	term_wait 'old recording has no off-cpu'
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

test_columns_stay_straight_and_names_stay_text() {
	local name
	open_replay 120 40
	for name in scan_headers 文字列 _e evil; do
		grep -a -m1 "%.*$name.*webd" screen | sed 's/webd.*//' | wc -L
	done >widths
	expect_equal "$(wc -l <widths) $(sort -u widths | wc -l)" '4 1'
	expect_match 'evil\\x1b\]0:owned\\x07' screen
}

test_colours_follow_the_terminal() {
	open_replay 80 24
	term_screen -e >coloured
	expect_match '38;5;' coloured
	SETTINGS=TERM=xterm open_replay 80 24
	term_screen -e >coloured
	expect_match $'\033''\[3[1-6]m' coloured
	expect_no_match '[34]8;5;' coloured
	SETTINGS=NO_COLOR=1 open_replay 80 24
	term_screen -e >coloured
	expect_no_match $'\033''\[[34][0-8]' coloured
	expect_match '\[1 Functions\]' screen
}

test_nothing_is_sent_while_nothing_changes() {
	open_replay 80 24
	term_keys Down
	term_wait 'callers of memcpy'
	log_output
	term_keys 1 z
	sleep 1.5
	expect_equal "$(wc -c <sent)" 0
	term_keys Down
	wait_for grep -aq clear_page_erms sent
	expect_between "$(wc -c <sent)" 1 1500 'the bytes for one move'
}

test_it_follows_any_size() {
	open_replay 80 24
	term resize-window -x 1 -y 1
	term_keys 3 2 1
	term resize-window -x 30 -y 6
	term_wait '^ +2[0-9]\.[0-9]%'
	term resize-window -x 250 -y 70
	term_wait 'heaviest stack'
}

test_long_work_shows_progress_and_can_be_cancelled() {
	make_fixture large.data 16 30 100000
	open_replay 100 30 large.data
	term_wait 'callers of'
	term_keys 3 Escape
	term_wait Cancelled
	log_output
	term_keys C-l
	term_wait 'top-down'
	expect_match 'Working… +[0-9]+%' sent
	mkdir exports
	echo earlier >exports/old.svg
	term_keys x C-u exports/old.svg Enter Enter Escape x C-u exports/new.svg Enter Escape q
	term_wait '\[exit 0\]'
	expect_equal "$(ls exports) $(cat exports/old.svg)" 'old.svg earlier'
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
