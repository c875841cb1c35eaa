#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The tests of record --push that wait for a server, or need Go's reader.
# needs: libcurl4 python3 golang-go
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"
# shellcheck source=tests/push/lib.bash
. "$ROOT/tests/push/lib.bash"

suite_setup() { compose "$SUITE_TMP/one" '3 main;work' 'sleep 15000'; }

test_a_server_that_hangs_or_is_absent_costs_no_samples() {
	need_profiling
	start_server hang
	expect_status 3 sampletop record --push "$URL" -o run -- sh -c "$(workload demo) 0.1; exit 3"
	expect_match 'pushed: 0; dropped: 0 refused, [1-9] not delivered; .*did not answer' err
	expect_equal "$(sampletop report run --format json | jq -c '[.event, .lost_samples]')" '["cpu-clock",0]'
	kill %1
	wait %1 || true
	expect_status 1 "$BUILD/push/replay" "$SUITE_TMP/one" "$URL" 1000000 </dev/null
	expect_match "pushed: 0; dropped: 0 refused, 1 not delivered; cannot reach $URL/ingest" err
}

test_go_pprof_reads_each_body() {
	local body
	need go
	start_server
	compose data 'random 17000 9' 'random 1 1200' 'wait 5 main;waiter' 'sleep 15000'
	push_recording data 3 >out
	for body in *.pb.gz; do go tool pprof -top -unit=ms "$body"; done >top 2>err
	expect_equal "$(cat err)" ''
	expect_equal "$(sed -n 's/^Type: //p; s/^Showing.* of \(.*\) total/\1/p' top | xargs)" \
		'cpu 10000ms cpu 7001ms off_cpu 5ms'
}

run_tests
