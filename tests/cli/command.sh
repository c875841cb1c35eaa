#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A launched command behaves as if it ran alone, and signals end a run in good order.
# needs: python3
# shellcheck source=tests/lib.sh disable=SC2016
. "$(dirname "$0")/../lib.sh"

suite_setup() { need_profiling; }

test_record_exits_with_its_status() {
	expect_status 0 sampletop record -- true
	expect_status 7 sampletop record -- sh -c 'exit 7'
	expect_status 139 sampletop record sh -c 'kill -SEGV $$'
	expect_status 7 env --ignore-signal=CHLD "$SAMPLETOP" record -- sh -c 'exit 7'
}

test_it_has_the_same_signals_limits_and_descriptors() {
	local look='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -Sn; nice; ls /proc/self/fd; umask'
	local strange=(env '--ignore-signal=PIPE,HUP' --block-signal=USR1)
	ulimit -Sn 200
	"${strange[@]}" bash -c "$look" >alone 7</dev/null
	"${strange[@]}" "$SAMPLETOP" record -q -- bash -c "$look" >watched 7</dev/null
	diff alone watched
}

test_its_streams_are_its_own() {
	echo in | expect_status 0 sampletop record -q -- sh -c 'cat; echo problem >&2'
	expect_equal "$(cat out)" in
	expect_equal "$(cat err)" problem
}

test_recording_to_stdout_moves_its_output_to_stderr() {
	local name
	for name in - /dev/stdout; do
		expect_status 0 sampletop record -q -o "$name" -- echo hello
		expect_equal "$(cat err)" hello
		sampletop report out >text
		expect_match 'echo \([0-9]+\)' text
	done
}

test_its_flags_are_not_ours() {
	expect_status 0 sampletop record -q sh -c 'echo "$@"' sh --help -o x
	expect_equal "$(cat out)" '--help -o x'
	expect_status 0 sampletop record -q echo -h
	expect_equal "$(cat out)" -h
	expect_status 0 sampletop record -q -o --help true
	[ -s ./--help ]
	expect_status 0 sampletop record -o x -qh
	expect_match '^Usage: sampletop record' out
}

test_a_duration_ends_it() {
	expect_status 0 sampletop record --duration 0.3 -- sh -c 'echo $$ >pid; exec sleep 600'
	expect_status 1 kill -0 "$(cat pid)"
	sampletop report >/dev/null
}

test_a_signal_reaches_it_and_the_file_is_whole() {
	local signal status
	for signal in INT TERM HUP; do
		rm -f ready
		spawn "$SAMPLETOP" record -q -- sh -c \
			'trap "exit 9" INT TERM HUP; : >ready; sleep 600 & wait'
		wait_for test -e ready
		kill -"$signal" $!
		status=0 && wait $! || status=$?
		expect_equal "$status" 9
		expect_status 0 sampletop report
		expect_equal "$(cat err)" ''
	done
}

test_a_signal_leaves_an_attached_process_alone() {
	spawn sleep 600
	local target=$!
	spawn "$SAMPLETOP" record -q -p "$target"
	wait_for test -s sampletop.data
	kill -INT $!
	wait $!
	kill -0 "$target"
}

test_on_a_terminal_it_shows_progress_and_ctrl_c_goes_to_the_command() {
	need tmux
	term_start 100 24 "trap : INT; $SAMPLETOP record -- sleep 600"
	term_wait 'recording [0-9:]+, [0-9,]+ samples'
	term_keys C-c
	term_wait '\[exit 130\]'
	expect_match 'wrote [0-9,]+ samples to sampletop.data' screen
	expect_no_match 'recording 00' screen
}

test_without_a_terminal_top_prints_a_report() {
	expect_status 0 sampletop -e page-faults -c 1 -o live.data -- "$(workload paths)"
	expect_match '%.* 100 .* leaf$' out
	sampletop replay live.data >replayed
	expect_match '%.* 100 .* leaf$' replayed
}

test_ctrl_c_reaches_a_command_that_left_the_process_group() {
	need tmux
	term_start 100 24 "trap : INT; $SAMPLETOP record -- timeout 100 sh -c 'echo ready; exec sleep 100'"
	term_wait ready
	term_keys C-c
	term_wait '\[exit 130\]'
}

# With a pipe of one page, which is full and non-blocking when the recording starts.
test_a_full_pipe_that_does_not_block_is_waited_for() {
	python3 - "$SAMPLETOP" >piped <<-'EOF'
		import fcntl, os, subprocess, sys
		out, into = os.pipe2(os.O_NONBLOCK)
		filler = os.write(into, bytes(fcntl.fcntl(into, fcntl.F_SETPIPE_SZ, 4096)))
		run = subprocess.Popen([sys.argv[1], "record", "-qo-", "true"], stdout=into)
		os.close(into)
		try: sys.exit(f"it did not wait: status {run.wait(1)}")
		except subprocess.TimeoutExpired: os.set_blocking(out, True)
		sys.stdout.buffer.write(open(out, "rb").read()[filler:])
		sys.exit(run.wait())
	EOF
	expect_status 0 sampletop report piped
	expect_equal "$(cat err)" ''
}

has_ended_after_term() { ! kill -TERM "$1" 2>/dev/null; }

test_repeated_signals_end_a_recording_that_nobody_reads() {
	local status=0
	mkfifo pipe
	exec 7<>pipe
	spawn "$SAMPLETOP" record -q -o pipe -- sh -c \
		'dd if=/dev/zero of=pipe bs=1 oflag=nonblock 2>/dev/null; : >ready; exec sleep 600'
	wait_for test -e ready
	wait_for has_ended_after_term $!
	wait $! || status=$?
	expect_equal "$status" 143
}

test_stdio_prints_reports_on_a_terminal() {
	need tmux
	term_start 100 100 "$SAMPLETOP --stdio -o run -- true && $SAMPLETOP replay --stdio -i run"
	term_wait '\[exit 0\]'
	expect_equal "$(grep -c '^Target: *true' screen)" 2
}

test_under_nohup_a_hangup_ends_nothing() {
	expect_status 5 nohup "$SAMPLETOP" record -q -- sh -c 'kill -HUP $PPID; sleep 0.3; exit 5'
	expect_match '"elapsed_ns": ?([3-9][0-9]{8}|[0-9]{10})' <(sampletop report --format json)
}

# asks_for_a_file FLAG...: the command sends SIGUSR2, and waits for an answer in `err`
asks_for_a_file() {
	expect_status 0 sampletop record -q --duration 60 "$@" -- \
		sh -c 'kill -USR2 $PPID; until [ -s err ]; do sleep 0.01; done'
}

test_a_request_for_a_file_that_cannot_be_met_is_answered() {
	asks_for_a_file
	expect_match 'SIGUSR2 does nothing without --keep' err
	asks_for_a_file --keep 50MB -o -
	expect_match 'standard output takes one recording' err
	sampletop report out >text
	expect_match '^Target: +sh ' text
}

run_tests
