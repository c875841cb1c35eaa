#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The Timeline and Latency views, and memory over time, on the recordings of tests/screen/scenes.c.
# shellcheck source=tests/screen/driver.bash
. "$(dirname "$0")/../screen/driver.bash"

suite_setup() {
	"$BUILD/screen/scenes" stall "$SUITE_TMP/stall.data"
	"$BUILD/screen/scenes" build "$SUITE_TMP/build.data"
}

# open_stall [COLUMNS ROWS]: without colours, so that the text tells all
open_stall() { SETTINGS="NO_COLOR=1 ${SETTINGS:-}" open_replay "${1:-100}" "${2:-30}" "$SUITE_TMP/stall.data"; }

# spans FLAG...: the report's first five columns
spans() { sampletop report "$SUITE_TMP/stall.data" --view timeline --format csv "$@" | cut -d, -f1-5; }

test_the_report_joins_slices_and_splits_a_wait_at_its_wakeup() {
	diff - <(spans --tid 102) <<-END
		thread,start_ns,duration_ns,state,function
		first (102),1000000000,910000000,running,compute
		first (102),1910000000,190000000,lock,update
		first (102),2100000000,2000000,runnable,update
		first (102),2102000000,8000000,running,update
		first (102),2110000000,890000000,running,compute
	END
}

test_the_report_is_cut_to_its_window_and_follows_the_filters() {
	diff - <(spans --time 1.0015,1.0135 --tid 100 | tail -n +2) <<-END
		worker (100),1001500000,500000,running,parse
		worker (100),1002000000,10000000,running,rebuild_cache
		worker (100),1012000000,1500000,io,load
	END
	expect_equal "$(spans --wait lock | cut -d, -f4 | tail -n +2 | sort | uniq -c | xargs)" '2 lock 2 runnable'
	expect_equal "$(spans --function rebuild_cache | tail -n +2 | cut -d, -f3 | xargs)" '10000000 10000000'
}

test_the_rows_of_a_thread_cover_its_life_once() {
	spans --tid 100 | awk -F, 'NR > 1 { if ($2 != end + 0) exit 1; end = $2 + $3 } END { exit end != 4e9 }'
}

test_the_report_says_what_it_cannot_know() {
	sampletop report "$SUITE_TMP/build.data" --view timeline --comm ld >text
	expect_match 'ld \(6001\) +15\.2.* 4\.80 s +running +relocate' text
	expect_match 'Without --off-cpu' text
}

test_the_stall_is_as_expected() {
	open_stall 80 24
	expect_screen stall-calls 0
	expect_screen stall-waits m m
	expect_screen stall-timeline Enter
	expect_screen stall-stacks i
	SETTINGS=LC_ALL=C open_stall 80 24
	expect_screen stall-ascii 0 m m Enter
}

test_a_build_of_5000_processes_is_as_expected() {
	SETTINGS=NO_COLOR=1 open_replay 80 24 "$SUITE_TMP/build.data"
	expect_screen build 9
	expect_shown 'CPUs busy.* serial '
	expect_shown 'Without --off-cpu'
	expect_screen build-zoomed z
	press / m a k e Enter
	expect_not_shown 'make ×'
	press Escape m
	expect_shown '^ cc1 \([0-9]+\)'
}

test_one_key_follows_the_chain_of_wakers_and_esc_comes_back() {
	open_stall
	press 0 m m Enter
	expect_shown 'second \(103\) lock 211 ms from 00:01\.900'
	press W
	expect_selected 'first \(102\)'
	expect_shown 'woken by holder \(101\).*pthread_mutex_unlock ‹ reload'
	press W
	expect_shown 'holder \(101\) sleep 190 ms'
	press W
	expect_shown 'The chain ends here: \[timer\]'
	press Escape Escape
	expect_shown 'second \(103\) lock 211 ms'
	press Escape
	expect_shown '► Longest waits'
	expect_shown 'whole run'
}

test_a_chain_ends_at_a_waker_that_did_not_wait() {
	open_stall
	press 0 m m / '^load' Enter W
	expect_shown 'first \(102\) woke it in compute\. The chain ends here'
	expect_selected 'first \(102\)'
	expect_shown 'woken by first \(102\) +write ‹ compute ‹ work'
}

test_a_waker_that_the_filters_leave_out_is_named() {
	open_stall
	press 0 m m Enter Enter W
	expect_shown 'first \(102\) woke it, and the filters leave that out'
}

test_waits_have_a_pane_of_wakers() {
	open_stall 120 30
	press / l o o k u p Enter
	expect_shown 'wakers of lookup'
	expect_shown '│.*100\.0%.* update'
	press Escape 0 m m m
	expect_shown '190 ms .*\[timer\]|\[timer\].* 190 ms'
}

test_keys_zoom_to_single_samples() {
	open_stall
	press 0 Enter Enter
	expect_shown 'worker \(100\) call 16\.0 ms from 00:01\.000'
	press Up + +
	expect_shown 'A+•A+•A+•'
	press . l
	expect_shown 'running sample at 00:01\.0(09|10)000'
	expect_shown '^ rebuild_cache ‹ handle ‹ serve ‹ main'
	press + + + + + + + + + + +
	expect_shown '^ rebuild_cache ‹ handle'
	press - - - - - - - - - - - - - - - - - -
	expect_shown 'whole run'
}

test_the_cursor_pans_the_window_at_its_edge() {
	open_screen 80 24 replay "$SUITE_TMP/stall.data" --time 1.2,1.26
	press 9 . . l
	expect_shown '› 00:01\.2[1-9][0-9]–'
}

test_a_selection_narrows_the_other_views() {
	open_stall 80 24
	press e 9 l l l l l l l l v l l l l l v 1
	expect_shown 'all › 00:02\.46–00:02\.86'
	press / f i l l Enter
	expect_top_row '4[0-9]\.[0-9]%.* fill_cache'
	press Escape 9 Enter 1
	expect_shown '› thread (first|second)'
	expect_not_shown render
}

test_the_mouse_points_selects_zooms_and_pans() {
	open_stall 80 24
	press 9
	click 30 9
	expect_selected 'worker \(100\)'
	expect_shown '^ 00:00\.70'
	mouse 0 35 11
	mouse 0 49 11 m
	expect_shown 'all › 00:01\.0–00:02\.0'
	mouse 0 50 6
	mouse 0 20 6 m
	expect_shown 'all › 00:01\.5–00:02\.5'
	mouse 64 20 12
	expect_shown 'all › 00:01\.50–00:02\.00'
}

test_slow_calls_can_be_kept_alone_and_compared() {
	open_stall 120 30
	press 0 c
	expect_shown 'all › .*handle.*p99'
	expect_top_row '62\.5%.* rebuild_cache'
	press C
	expect_shown '› against the fast calls'
	expect_top_row 'rebuild_cache'
	press Escape Escape
	expect_not_shown 'all ›'
}

test_one_key_asks_a_live_run_to_time_a_function() {
	SETTINGS=LIVE=1 open_stall
	pass 2500
	press / s e r v e Enter T
	expect_equal "$(cat timed)" app:serve
	press 9
	expect_shown 'worker \(100\)'
	pass 5000
	press T
	expect_shown 'Only a live run'
}

test_memory_shows_in_the_strip_and_one_key_finds_its_peak() {
	open_stall
	press M
	expect_shown '▃▄▅.*▇▆▄.*memory to 400 MiB'
	press P
	expect_shown 'ends at the peak: 400 MiB resident at 00:03\.0'
	press t t M e e e e u
	expect_top_row '100 MiB .*fill_cache'
	press P
	expect_shown '300 MiB live at 00:03\.000'
	expect_top_row '300 MiB .*fill_cache'
	press 3
	expect_shown '100\.0% 300 MiB'
	press Escape 4
	expect_shown '200 MiB .*400 MiB'
}

test_an_export_of_each_list_equals_what_its_command_prints() {
	local keys name=0
	cp "$SUITE_TMP/stall.data" .
	open_replay 200 30 stall.data
	for keys in 9 0 m m m '1 C'; do
		# shellcheck disable=SC2086
		press $keys x Tab C-u "$((++name)).csv" Enter
	done
	quit_screen
	for ((; name; name--)); do
		diff "$name.csv" <(eval "$(sed -n "s/^Wrote $name.csv, as does: //p" sent)")
	done
}

run_tests
