#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The screen on fixed recordings, without a terminal. `make screens` rewrites what is expected.
# shellcheck source=tests/screen/driver.bash
. "$(dirname "$0")/../screen/driver.bash"

suite_setup() {
	make_fixture "$SUITE_TMP/host.data"
	WAITS=1 make_fixture "$SUITE_TMP/waits.data"
	SEGMENT=1 make_fixture "$SUITE_TMP/seconds.data"
}

expect_every_view() {
	local tab=0 view
	open_replay "$1" "$2"
	for view in functions tree flame processes cpus vms counters health timeline; do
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
	open_replay 80 24 "$SUITE_TMP/waits.data"
	expect_screen off-cpu
	press e
	expect_top_row scan_headers
	press e
	expect_shown 'wall  '
	expect_shown 'running .*scan_headers'
	press e
	expect_top_row '100\.0% .*lock .*flush_log'
}

test_the_callers_of_a_wait_start_outside_the_kernel() {
	open_replay 100 30 "$SUITE_TMP/waits.data"
	press 2 i
	expect_selected '100\.0% .* flush_log '
	expect_not_shown 'schedule|futex_wait'
}

test_waits_without_stacks_are_listed_by_thread() {
	WAITS=bare make_fixture bare.data
	open_replay 100 30 bare.data
	expect_top_row '100\.0% .*logger \(413\)'
	expect_not_shown '\[no stack\]'
	press e
	expect_top_row scan_headers
	press e e
	expect_shown 'the rows are threads'
	press Enter
	expect_shown 'all › thread logger'
}

test_a_flame_graph_has_processes_as_roots_if_there_are_several() {
	open_replay 200 30
	press 3
	expect_match '▏cg.*▏qemu \(900\) +▏webd \(412\)' <(grep -aA1 '▏all' screen)
	press 4 Enter 3
	expect_match '▏_start' <(grep -aA1 '▏all' screen)
}

test_256_cpus_are_as_expected() {
	make_fixture many.data 256 1
	open_replay 80 24 many.data
	expect_screen cpus-256 5
}

test_an_ascii_locale_is_as_expected() {
	SETTINGS='LC_ALL=C NO_COLOR=1' open_replay 80 24
	expect_screen functions-ascii
	: >sent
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
	press j
	expect_shown 'callers of memcpy'
	expect_shown ' 7[45]\.[0-9]% +parse_request'
	expect_shown ' 2[45]\.[0-9]% +render'
	press Left Down Enter
	expect_shown 'callers of render'
	expect_shown '100\.0% +serve .*Template\.fill'
	press Escape
	expect_shown 'callers of memcpy'
}

test_the_selection_stays_on_its_function_through_sorting() {
	open_replay 100 40
	press Down s
	expect_top_row '__libc_start_main|_start|main'
	expect_selected memcpy
	press s S
	expect_shown 'Function▼'
	expect_selected memcpy
}

test_paging_home_and_end() {
	open_replay 80 24
	press End
	expect_selected '_start +qemu'
	press Home PageDown
	expect_selected rock_bottom
	press PageUp
	expect_selected scan_headers
}

test_the_filter_follows_each_letter_and_says_when_nothing_is_left() {
	open_replay 80 24
	press / M E M
	expect_top_row memcpy
	press z
	expect_shown 'No row matches "MEMz"'
	press C-u '.{32767}{32767}'
	expect_shown 'No row matches'
	press C-u '^tcp.*msg$' Enter
	expect_top_row tcp_sendmsg
	press Escape
	expect_top_row scan_headers
	expect_selected tcp_sendmsg
}

test_one_selection_carries_over_and_esc_steps_back() {
	open_replay 120 30
	press 4 Enter 1 Down f
	expect_shown 'all › process webd \(412\) › .*memcpy'
	expect_top_row '100\.0%.*memcpy'
	press 2
	expect_selected memcpy
	press 3
	expect_shown '%.*memcpy +libc\.so\.6, library'
	press 1 Escape
	expect_top_row scan_headers
	expect_not_shown clear_page_erms
	press Escape
	expect_shown clear_page_erms
	expect_not_shown 'all ›'
}

test_enter_on_a_cpu_or_a_vm_narrows_the_functions() {
	open_replay 120 30
	press 6 Enter 1
	expect_top_row clear_page_erms
	press Escape 5 End Enter
	expect_shown 'all › (CPU|cpu) 3'
	press Escape
	expect_shown '^ +0 .*%'
}

test_hiding_gives_the_time_to_the_caller() {
	open_replay 100 30
	press d
	expect_top_row ' 23\.[0-9]%.* parse_request'
	press Escape / m e m c p y Enter D
	expect_shown 'No row matches'
}

test_the_table_groups_by_module_file_and_line() {
	open_replay 100 30
	press m
	expect_top_row webd
	expect_not_shown scan_headers
	press m
	expect_top_row '(http|page)\.c( |$)'
	press m
	expect_top_row '\.c:[0-9]+'
	press m u
	expect_top_row '9\.[0-9]+ s .*scan_headers'
}

test_the_tree_opens_closes_and_folds_recursion() {
	open_replay 120 40
	press 2 / r e n d e r Enter Escape '*'
	expect_shown 'Template\.fill'
	expect_equal "$(grep -c ' walk ' screen)" 4
	press r
	expect_shown 'recursion folded'
	press '*'
	expect_shown ' walk '
	expect_equal "$(grep -c ' walk ' screen)" 1
	press Left
	expect_not_shown ' walk '
}

test_the_flame_graph_zooms_and_searches() {
	open_replay 120 30
	press 3 Down Down Down Down Down Down Enter
	expect_shown zoomed
	expect_shown '%.* parse_request +webd, user'
	expect_not_shown render
	press Escape / m e m c p y Enter
	expect_shown 'matched 11\.4%'
	press N
	expect_shown '^ 8\.[0-9]%.* memcpy'
	press N
	expect_shown '^ 2\.[0-9]%.* memcpy'
}

test_the_mouse_works_on_tabs_rows_titles_and_the_strip() {
	open_replay 120 30
	click 60 6
	expect_selected memcpy
	mouse 65 60 6
	expect_selected Template
	click 5 4
	expect_shown 'Self▲'
	mouse 0 10 2
	mouse 0 30 2 m
	expect_shown 'all › 00:0[0-9.]+–00:[0-9.]+'
	click 24 3
	expect_shown top-down
	click 60 6
	click 60 6
	expect_shown zoomed
}

test_a_press_and_its_release_may_come_together() {
	open_replay 120 30
	press $'\e[<0;60;6M\e[<0;60;6m'
	expect_selected memcpy
	press $'\e[<0;10;2M\e[<0;30;2m'
	expect_shown 'all › 00:0[0-9.]+–00:[0-9.]+'
}

test_other_buttons_do_not_stop_the_screen() {
	local button
	open_replay 120 30
	for button in 1 2 66; do
		press t Space
		cp screen before
		mouse "$button" 60 6
		diff before screen
		pass 1000
		expect_not_shown "$(grep -ao 'playing 00:..' before)"
		press t
		expect_shown 'whole run'
	done
}

test_a_key_that_terminfo_lacks_does_nothing() {
	SETTINGS=TERM=screen-256color open_replay 120 30
	press $'\e[1;5D\e[1;5C\e[FS'
	expect_shown 'Self▲'
	expect_not_shown 'all ›'
}

test_peak_finds_when_a_function_ran() {
	open_replay 100 30
	press / g a r b a g e Enter Escape p
	expect_shown 'all › 00:12\.00–00:12\.50'
	expect_top_row collect_garbage
}

test_space_plays_a_replay_forward() {
	open_replay 100 30
	press Space
	expect_shown 'playing 00:05'
	pass 3000
	expect_shown 'playing 00:08'
	press Space
	pass 3000
	expect_shown 'replay 00:20'
	expect_shown 'all › 00:03\.0–00:08\.0'
}

test_an_export_equals_what_its_command_prints() {
	cp "$SUITE_TMP/host.data" .
	open_replay 200 30 host.data
	press Down f t b '[' m x Tab Enter
	expect_shown 'Wrote sampletop\.csv'
	press x C-u sampletop.csv Enter
	expect_shown 'sampletop\.csv exists'
	press C-u no/such/folder.txt Enter
	expect_shown 'no/such/folder\.txt.*No such file'
	press Escape
	quit_screen
	eval "$(sed -n 's/^Wrote sampletop.csv, as does: //p' sent)" >again.csv
	expect_match '^module,' again.csv
	diff sampletop.csv again.csv
}

test_an_export_replaces_only_a_plain_file() {
	cp "$SUITE_TMP/host.data" .
	mkfifo pipe
	install -m 600 /dev/null private
	ln -s private link
	open_replay 100 30 host.data
	press x C-u Enter
	expect_shown 'Type a name'
	press ./host.data Enter Enter
	expect_shown 'is the recording'
	press C-w C-w pipe Enter Enter
	expect_shown 'not a regular file'
	press C-u linkx Backspace Enter Enter
	expect_shown 'Wrote link'
	cmp host.data "$SUITE_TMP/host.data"
	expect_match scan_headers private
	expect_equal "$(stat -c %a private) $(readlink link)" '600 private'
}

test_w_saves_the_whole_profile() {
	open_replay 100 30
	press w
	expect_shown 'Saved sampletop\.data'
	press w
	expect_shown 'Saved sampletop-2\.data'
	diff <(sampletop report sampletop.data) <(sampletop report "$SUITE_TMP/host.data")
}

test_diff_opens_the_same_screens() {
	make_fixture before.data 4 10
	open_screen 120 30 diff before.data "$SUITE_TMP/host.data"
	expect_shown 'against before\.data'
	expect_shown collect_garbage
	press 3
	expect_shown '\+ more +- less'
}

test_flags_open_as_steps_that_esc_takes_back() {
	open_screen 120 30 diff "$SUITE_TMP/host.data" "$SUITE_TMP/host.data" --comm webd --time 2,4
	expect_shown '› .*webd.* › 00:02\.0–00:04\.0'
	press Escape
	expect_not_shown '› 00:02'
	press Escape
	expect_not_shown '› .*webd'
}

test_an_event_that_the_old_recording_lacks_is_said_to_be_so() {
	open_screen 120 30 diff "$SUITE_TMP/host.data" "$SUITE_TMP/waits.data"
	expect_shown Verdict
	press e e
	expect_shown 'old recording has no off-cpu'
}

test_columns_stay_straight_and_names_stay_text() {
	local name
	open_replay 120 40
	for name in scan_headers 文字列 _e evil; do
		grep -a -m1 "%.*$name.*webd" screen | sed 's/webd.*//' | wc -L
	done >widths
	expect_equal "$(wc -l <widths) $(sort -u widths | wc -l)" '4 1'
	expect_shown 'evil\\x1b\]0:owned\\x07'
}

test_colours_follow_the_terminal() {
	open_replay 80 24
	expect_match '38;5;' sent
	SETTINGS=TERM=xterm open_replay 80 24
	expect_match $'\033''\[3[1-6]m' sent
	expect_no_match '[34]8;5;' sent
	SETTINGS=NO_COLOR=1 open_replay 80 24
	expect_no_match $'\033''\[[34][0-8][m;]' sent
	expect_shown '\[1 Functions\]'
}

test_nothing_is_sent_while_nothing_changes() {
	open_replay 80 24
	press Down
	: >sent
	press 1 z
	pass 60000
	expect_equal "$(wc -c <sent)" 0
	press Down
	expect_match clear_page_erms sent
	expect_no_match 'scan_headers|Template' sent
}

test_it_follows_any_size() {
	open_replay 80 24
	step 'size 1 1'
	press 3 2 1
	step 'size 30 6'
	expect_top_row '^ +23\.4%'
	step 'size 250 70'
	diff -u "$EXPECTED/functions-250.txt" screen
}

test_long_work_shows_progress_and_can_be_cancelled() {
	SETTINGS=SLOW=1 open_replay 100 30
	press $'3\e'
	expect_shown Cancelled
	: >sent
	press C-l
	expect_shown 'top-down'
	expect_match 'Working….* [0-9]+%' sent
	mkdir exports
	echo earlier >exports/old.svg
	press x C-u exports/old.svg Enter $'\r\e' x C-u exports/new.svg $'\r\e'
	quit_screen
	expect_equal "$(ls exports) $(cat exports/old.svg)" 'old.svg earlier'
}

# The columns that the time strip takes.
strip_width() { sed -n '3s/  last.*//p' screen | wc -L; }

test_warnings_leave_the_strip_its_width() {
	local width
	open_replay 80 24
	press t + + + + + + +
	expect_not_shown ' ! '
	width=$(strip_width)
	make_fixture quiet.data 1 2
	open_replay 80 24 quiet.data
	press t + + + + + + +
	expect_match '^  ! few samples' <(sed -n 4p screen)
	expect_equal "$(strip_width)" "$width"
}

# A run in which the fixture's 20 seconds arrive one by one.
open_live() { SETTINGS=LIVE=1 open_replay 120 30 "$SUITE_TMP/seconds.data"; }

test_a_live_run_shows_its_last_ten_seconds() {
	open_live
	pass 12500
	expect_shown '● live 00:12'
	expect_shown 'last 10 s'
	expect_not_shown collect_garbage
	pass 1000
	expect_shown '● live 00:13'
	expect_shown collect_garbage
	pass 7000
	expect_shown '■ ended 00:20'
}

test_rewinding_finds_a_past_spike() {
	open_live
	pass 15500
	press + + + +
	expect_shown 'last 0\.5 s'
	expect_top_row scan_headers
	press '[' '[' '[' '[' '[' '[' '[' '[' '[' '['
	expect_shown 'all › 00:12\.00–00:12\.50'
	expect_top_row collect_garbage
	pass 2000
	expect_shown 'all › 00:12\.00–00:12\.50'
	press n
	expect_shown 'live 00:17'
	expect_top_row scan_headers
}

test_pause_freezes_the_screen_while_capture_goes_on() {
	open_live
	pass 5500
	press Space
	expect_shown 'paused 00:05'
	: >sent
	pass 3000
	expect_equal "$(wc -c <sent)" 0
	press Space
	expect_shown 'live 00:08'
}

run_tests
