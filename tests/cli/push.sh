#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# record --push, against a stand-in server on the loopback interface.
# needs: libcurl4 openssl python3
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"
# shellcheck source=tests/push/lib.bash
. "$ROOT/tests/push/lib.bash"

FAULTS=(record -e page-faults -c 1)
STACKS='.stacks | to_entries | map("\(.key)=\(.value / 1e6)") | sort | join(" ")'

suite_setup() { compose "$SUITE_TMP/one" '3 main;work' 'sleep 15000'; }

test_each_ten_seconds_of_each_event_is_one_profile() {
	start_server
	compose data '9000 main;first' '2000 main;second;+inner' segment 'wait 10000 main;waiter' \
		'5 main;[kernel]!last' 'sleep 15000'
	expect_status 0 push_recording data 5
	expect_lines err 'sampletop: profiles pushed: 5'
	taken "\"\(.time - $(taken .time | sed -n 1p)) \(.duration / 1e9) \(.types[]) \($STACKS) \(.sample_labels)\"" >got
	expect_lines got \
		'0 10 cpu:nanoseconds main;first=9000 main;second;inner=1000 []' \
		'10000 10 cpu:nanoseconds main;second;inner=1000 []' \
		'10000 10 off_cpu:nanoseconds main;waiter=9000 ["wait"]' \
		'20000 10 cpu:nanoseconds main;last=5 []' \
		'20000 10 off_cpu:nanoseconds main;waiter=1000 ["wait"]'
}

test_memory_in_use_leaves_out_processes_that_have_ended() {
	start_server
	compose data 'events 1' 'alloc 1000000 main;over' exit 'task 20 20 app' 'alloc 2000000 main;held' 'sleep 15000'
	push_recording data 2 >out
	taken "\"\(.types[]) \($STACKS)\"" >got
	expect_lines got 'alloc_space:bytes main;held=2 main;over=1' 'inuse_space:bytes main;held=2'{,}
}

test_series_are_services_and_never_pids() {
	start_server
	compose data 'task 1 1 worker|/system.slice/nginx.service' '20 main' \
		'task 2 2 master|/system.slice/nginx.service' '10 main' 'task 3 3 redis|/lxc.payload.web' '9 main' \
		'task 4 4 cc1|/user.slice/session-41.scope' '4 main' 'task 5 5 cc1|/user.slice/session-42.scope' '4 main' \
		'task 6 6 sshd|/system-sshd.slice/sshd@7-1.2.3.4.service' '7 main' \
		'task 7 7 qemu|/machine.slice/a.scope|db' '6 main' 'task 8 8 kworker/3:1|/' '5 main' \
		'task 9 9 a,b}{%1b%ff' '4 main' 'sleep 15000'
	push_recording data 7 ' region = eu west ' >out
	taken "\"\(.labels | [.service_name, .cgroup, .vm, .region] | join(\"|\")) \($STACKS)\"" >got
	expect_lines got 'nginx|/system.slice/nginx.service||eu west main=30' \
		'lxc web|/lxc.payload.web||eu west main=9' 'cc1|/user.slice||eu west main=8' \
		'sshd|/system-sshd.slice||eu west main=7' 'qemu||db|eu west main=6' 'kworker|/||eu west main=5' \
		'a_b__\x1b\xff|||eu west main=4'
}

test_the_lightest_of_many_services_share_a_series() {
	local i steps=()
	start_server
	for i in {1..60}; do steps+=("task $i $i job$i" "$i main"); done
	compose data "${steps[@]}" 'sleep 15000'
	push_recording data 51 >out
	expect_equal "$(taken .labels.service_name | xargs)" "$(echo job{60..11}) other"
	expect_equal "$(taken "select(.labels.service_name == \"other\") | $STACKS")" main=55
}

test_large_and_deep_profiles_stay_within_the_limits() {
	start_server
	compose data 'period 100000' 'random 17000 9' 'random 1 1200' 'sleep 15000'
	push_recording data 2 >out
	expect_equal "$(jq .status requests | xargs)" '200 200'
	expect_equal "$(taken '.stacks | add' | paste -sd+ | bc)" 1700100000
	expect_equal "$(taken .time | sort -u | wc -l)" 2
	expect_equal "$(taken '.stacks | keys[] | select(startswith("[truncated]")) | split(";") | length')" 1000
}

test_what_can_be_retried_is_and_the_rest_is_counted() {
	start_server 429 503 200 400 401
	compose data '1 main;a' 'sleep 10000' '1 main;b' 'sleep 10000' '1 main;c' 'sleep 10000' '1 main;d' 'sleep 15000'
	expect_status 1 push_recording data 6
	expect_equal "$(jq .status requests | xargs)" '429 503 200 400 401 200'
	expect_equal "$(taken '.stacks // {} | keys[]')" 'main;d'
	expect_match 'pushed: 2; dropped: 2 refused, 0 not delivered$' err
}

# The queue has room for one profile. The first request may take any of the ten.
test_a_full_queue_drops_the_oldest() {
	local i steps=()
	start_server
	for i in {0..9}; do steps+=("1 main;f$i" 'sleep 10000'); done
	compose data "${steps[@]}" 'sleep 15000'
	kill -STOP $!
	mkfifo go
	# shellcheck disable=SC2016 # the inner shell expands them
	spawn sh -c 'exec "$0" data "$1" 16 <go >out 2>err' "$BUILD/push/replay" "$URL"
	exec 3>go
	wait_for grep -q queued out
	kill -CONT %1
	wait_for grep -q 'main;f9' requests
	exec 3>&-
	wait $! || true
	i=$(wc -l <requests)
	((i <= 2)) || fail "$i profiles were kept"
	expect_match "pushed: $i; dropped: 0 refused, $((10 - i)) not delivered" err
}

test_a_live_run_pushes_what_it_records_and_keeps_credentials_to_itself() {
	need_profiling
	start_server
	export SAMPLETOP_PUSH_USER=alice SAMPLETOP_PUSH_PASSWORD=hunter2 SAMPLETOP_PUSH_TENANT=team-7
	expect_status 0 sampletop "${FAULTS[@]}" --push "$URL/" --label service_name=shop -o run -- env
	expect_no_match 'alice|hunter2|team-7' out
	expect_no_match 'alice|hunter2|team-7' err
	sampletop report run --format json >report.json
	expect_no_match 'alice|hunter2|team-7' report.json
	sampletop report run --format folded >stacks
	expect_equal "$(taken '.stacks | add' | paste -sd+ | bc)" "$(folded_count . stacks)"
	expect_equal "$(taken '"\(.auth) \(.tenant) \(.types[]) \(.labels.service_name) \(.labels.host)"' | sort -u)" \
		"Basic $(printf alice:hunter2 | base64) team-7 page_faults:count shop $(uname -n)"
}

test_settings_come_from_a_file_and_no_recording_is_written() {
	need_profiling
	start_server echo
	printf '\xef\xbb\xbf# ours\r\n\r\nexport sampletop_push_token = "s3cret"\r\n' >config
	export SAMPLETOP_PUSH_USER=alice SAMPLETOP_PUSH_PASSWORD=overruled
	expect_status 0 sampletop "${FAULTS[@]}" --push "$URL" --push-config config -- true
	expect_equal "$(jq -r .auth requests | sort -u)" 'Bearer s3cret'
	expect_match '1 refused' err
	expect_no_match s3cret err
	expect_equal "$(echo *.data)" '*.data'
}

test_certificates_are_verified() {
	need openssl
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate 2>log
	cat key certificate >both
	start_server --tls both
	expect_status 1 push_recording "$SUITE_TMP/one" 0
	expect_match 'cannot verify the certificate' err
	expect_equal "$(cat requests)" ''
	SAMPLETOP_PUSH_CA_FILE=certificate push_recording "$SUITE_TMP/one" 1 >out
	expect_equal "$(taken "$STACKS")" 'main;work=3'
}

test_mistakes_are_refused_before_the_command_runs() {
	local url=http://127.0.0.1:1 run=(-- touch ran)
	refused 2 'no user, password or query' sampletop record --push http://me:hunter2@127.0.0.1:1 "${run[@]}"
	expect_no_match hunter2 err
	refused 2 'takes a URL such as' sampletop record --push file:///dev/null "${run[@]}"
	refused 2 'go with --push' sampletop record --label a=b "${run[@]}"
	refused 2 'takes KEY=VALUE' sampletop record --push $url --label a "${run[@]}"
	refused 2 'a key has letters' sampletop record --push $url --label a-b=c "${run[@]}"
	refused 2 'a comma or a brace' sampletop record --push $url --label a=b,c=d "${run[@]}"
	refused 2 'that key is taken' sampletop record --push $url --label wait=b "${run[@]}"
	refused 2 'a is given twice' sampletop record --push $url --label a=b --label a=c "${run[@]}"
	refused 2 '16 times at most' sampletop record --push $url --label=k{0..16}=v "${run[@]}"
	refused 2 'one of --push and --keep' sampletop record --push $url --keep 1m "${run[@]}"
	echo hunter2 >config
	refused 1 'config, line 1: expected' sampletop record --push $url --push-config config "${run[@]}"
	expect_no_match hunter2 err
	SAMPLETOP_PUSH_USER=me refused 1 'set both' sampletop record --push $url "${run[@]}"
	[ ! -e ran ] || fail "the command ran"
}

run_tests
