#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Recordings of real runs, and what becomes of them when things go wrong.
# needs: python3 zstd util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

set -o pipefail

suite_setup() {
	need_profiling
	cat >"$SUITE_TMP/phases.c" <<-'END'
		#include <signal.h>
		#include <stdlib.h>
		#include <string.h>
		#include <time.h>
		static volatile sig_atomic_t moved_on;
		static volatile unsigned sink;
		static void move_on(int signal) { moved_on = signal; }
		__attribute__((noinline)) void early(void) { for (int i = 0; i < 999999; i++) sink++; }
		__attribute__((noinline)) void late(void) { for (int i = 0; i < 999999; i++) sink--; }
		/* Runs early() until SIGUSR1 and then late(), for argv[1] seconds of CPU time. */
		int main(int argc, char **argv)
		{
			volatile char on_stack[64] = "";
			if (getenv("TOKEN"))
				strncpy((char *)on_stack, getenv("TOKEN"), sizeof(on_stack) - 1);
			signal(SIGUSR1, move_on);
			while (argc > 1 && clock() < atof(argv[1]) * CLOCKS_PER_SEC)
				moved_on ? late() : early();
			return on_stack[63];
		}
	END
	"${CC:-cc}" -O1 -g -o "$SUITE_TMP/phases" "$SUITE_TMP/phases.c"
	sampletop record -o "$SUITE_TMP/whole" -- "$SUITE_TMP/phases" 2.5
}

folded() { sampletop report --format folded "$@"; }
samples_in() { folded "$@" 2>/dev/null | awk '{ n += $NF } END { print n + 0 }'; }
has_samples() { [ "$(samples_in "${@:2}")" -ge "$1" ]; }
seconds_in() { sampletop report "$1" --format json 2>/dev/null | jq '.elapsed_ns / 1e9'; }
second_reader() { python3 "$ROOT/tests/cli/read_recording.py" "$@"; }

# Sets WORKER.
start_phases() {
	spawn "$SUITE_TMP/phases" 100
	WORKER=$!
}

test_a_reader_that_follows_the_manual_agrees() {
	second_reader "$SUITE_TMP/whole" | sort >theirs
	folded "$SUITE_TMP/whole" | sort | diff theirs -
	expect_between "$(folded_share ';main;early' theirs)" 95 100
}

test_the_live_report_equals_that_of_its_recording() {
	sampletop -o run -- "$SUITE_TMP/phases" 0.5 >live
	sampletop report run >replayed
	expect_match ' early$' live
	diff live replayed
}

test_it_needs_no_other_file() {
	cp "$SUITE_TMP/phases" .
	sampletop record -- ./phases 0.2
	sampletop report --by function,line >before
	rm phases
	sampletop report --by function,line | diff before -
	expect_match 'phases.c:[0-9]+ +early' before
}

test_it_is_private_and_holds_no_secrets() {
	umask 0
	TOKEN=in-the-environment sampletop record -o with -- "$SUITE_TMP/phases" 0.2 in-an-argument
	expect_equal "$(stat -c %a with)" 600
	second_reader --bytes with >text
	expect_match in-an-argument text
	expect_no_match in-the-environment text
	sampletop record --no-args -o - -- "$SUITE_TMP/phases" 0.2 in-an-argument >without
	expect_equal "$(stat -c %a without)" 600
	second_reader --bytes without >text
	expect_match early text
	expect_no_match in-an-argument text
}

test_kill_9_leaves_all_but_the_last_second_with_names() {
	start_phases
	spawn "$SAMPLETOP" record -p "$WORKER" -o run
	local recorder=$! held seen killed
	wait_for has_samples 1 run
	held=$(seconds_in run) seen=$EPOCHREALTIME
	sleep 2.3
	killed=$EPOCHREALTIME
	kill -9 "$recorder"
	wait "$recorder" || true
	expect_status 0 folded run
	expect_match 'cut short' err
	expect_between "$(folded_share ';main;early' out)" 95 100
	expect_between "$(seconds_in run)" "$(awk "BEGIN { print $held + $killed - $seen - 1 }")" 100
}

test_a_full_disk_ends_it_with_an_error_and_a_readable_file() {
	unshare -Urm true 2>/dev/null || skip "no mount namespace, so no small disk"
	mkdir disk
	# shellcheck disable=SC2016 # the inner shell expands it
	expect_status 1 unshare -Urm sh -c 'mount -t tmpfs -o size=16k none disk &&
		"$0" record -F 5000 --duration 50 -o disk/run -- "$1" 3; status=$?; cp disk/run .; exit $status' \
		"$SAMPLETOP" "$SUITE_TMP/phases"
	expect_match 'cannot write disk/run: No space left.*can be read' err
	expect_status 0 folded run
	expect_match 'cut short' err
	expect_match ';main;early' out
}

test_a_limit_on_file_size_does_the_same() {
	start_phases
	expect_status 1 prlimit --fsize=16384 "$SAMPLETOP" record -F 5000 -p "$WORKER" -o run
	expect_match 'cannot write run: File too large' err
	has_samples 100 run
}

test_an_output_that_cannot_be_written_fails_before_the_command_runs() {
	expect_status 1 sampletop record -o no/such/folder -- touch ran
	expect_match 'cannot write no/such/folder: No such file' err
	expect_status 1 sampletop record -o /dev/full -- touch ran
	expect_match 'No space left' err
	[ ! -e ran ]
}

test_the_earlier_recording_is_kept() {
	cp "$SUITE_TMP/whole" run
	expect_status 0 sampletop record -o run -- "$SUITE_TMP/phases" 0.05
	expect_match 'run\.old' err
	cmp run.old "$SUITE_TMP/whole"
}

test_cut_and_damaged_files_give_the_rest_and_say_so() {
	local whole=$SUITE_TMP/whole size all sixteenths
	size=$(stat -c %s "$whole") all=$(samples_in "$whole")
	# The end of a file may hold only names and code.
	for sixteenths in {12..4}; do
		head -c $((size * sixteenths / 16)) "$whole" >half
		expect_status 0 folded half
		expect_match 'cut short' err
		[ "$(samples_in half)" = "$all" ] || break
	done
	expect_between "$(samples_in half)" 1 $((all - 1))
	cp "$whole" holed
	printf XXXX | dd of=holed bs=1 seek=$((size * 3 / 4)) conv=notrunc status=none
	expect_status 0 folded holed
	expect_match 'damaged: [0-9,]+ bytes in 1 place' err
	expect_between "$(samples_in holed)" $((all / 2)) "$all"
	sampletop convert holed -o mended
	expect_status 0 folded mended
	expect_match damaged err
	head -c 40 "$whole" >start
	expect_status 1 folded start
	expect_match 'no sample in it is intact' err
}

test_other_files_are_refused_by_name() {
	: >empty
	expect_status 1 folded empty
	expect_match 'empty is empty' err
	expect_status 1 folded "$SUITE_TMP/phases"
	expect_match 'neither a recording nor a perf.data' err
	expect_status 1 folded .
	expect_match 'it is a folder' err
	expect_status 1 folded
	expect_match 'sampletop.data: No such file' err
}

test_a_pipe_to_report() {
	sampletop record -o - -- sh -c "echo spoken; exec $SUITE_TMP/phases 0.3" 2>said | tee copy |
		folded - >piped
	expect_match '^spoken$' said
	expect_between "$(folded_share ';main;early' piped)" 90 100
	folded copy | diff piped -
}

test_a_reader_that_leaves_ends_the_recording() {
	start_phases
	{ sampletop record -p "$WORKER" -o - 2>err || echo $? >status; } | head -c 20 >/dev/null
	expect_equal "$(cat status)" 1
	expect_match 'its reader has gone' err
}

test_a_pipe_to_replay_is_a_live_view() {
	start_phases
	term_start 120 30 "$SAMPLETOP record -p $WORKER -o - 2>/dev/null | $SAMPLETOP replay -"
	term_wait ' early '
	kill -USR1 "$WORKER"
	term_wait ' late '
	term_keys q
	term_wait '\[exit 0\]'
}

test_replay_follows_a_growing_file() {
	start_phases
	spawn "$SAMPLETOP" record -p "$WORKER" -o run
	wait_for has_samples 1 run
	expect_status 0 folded run
	expect_match 'still being written' err
	expect_status 1 sampletop record -o run -- true
	expect_match 'another recording is going there' err
	term_start 120 30 "$SAMPLETOP replay run"
	term_wait ' early '
	kill -USR1 "$WORKER"
	term_wait ' late '
}

takes_usr2() { grep -qE '^Sig(Blk|Cgt):.*[89a-f]..$' "/proc/$1/status" && [ "/proc/$1/exe" -ef "$SAMPLETOP" ]; }

# Asks the recorder for its file, and succeeds if that holds FUNCTION and not OTHER.
saves_only() {
	kill -USR2 "$1"
	sleep 0.2
	folded run >stacks 2>warnings && grep -q ";$2" stacks && ! grep -q ";$3" stacks
}

test_keep_holds_the_latest_stretch_and_writes_it_when_asked_and_at_exit() {
	start_phases
	spawn "$SAMPLETOP" record -p "$WORKER" --keep 1s -o run 2>log
	local recorder=$!
	wait_for takes_usr2 "$recorder"
	wait_for saves_only "$recorder" early late
	kill -USR1 "$WORKER"
	wait_for saves_only "$recorder" late early
	expect_no_match 'cut short|damaged' warnings
	expect_between "$(seconds_in run)" 1 2.5
	rm run
	kill -INT "$recorder"
	wait "$recorder"
	expect_status 0 folded run
	expect_between "$(folded_share ';main;late' out)" 95 100
	expect_equal "$(stat -c %a run)" 600
}

test_a_stretch_of_time_reads_the_same_with_the_index_and_without() {
	local whole=$SUITE_TMP/whole
	folded "$whole" --time 1,2 >indexed
	dd if="$whole" status=none | folded - --time 1,2 | diff indexed -
	expect_match early indexed
}

# claim KIND: a small file with right checksums that claims too much.
claim() {
	PYTHONPATH=$ROOT/tests/cli python3 -B - "$1" <<-'END'
		import struct, subprocess, sys
		from read_recording import checksum
		def varints(*numbers):
		    return b"".join(bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varints(n >> 7)
		                    for n in numbers)
		def table(number, first, count, columns):
		    return varints(0, 1, number, first, count, len(columns)) + columns
		def pack(plain):
		    return subprocess.check_output(["zstd", "-q", f"--stream-size={len(plain)}"], input=plain)
		def sealed(head):
		    return head + struct.pack("<I", checksum(head))
		plain, copies = {
		    "chunk": lambda: (bytes(17 << 20), 1),
		    "rows": lambda: (table(14, 0, 1 << 40, b""), 1),
		    "name": lambda: (table(0, 1, 70001, b"\5" + b"x" * 70000 + b"\0"), 1),
		    "stack": lambda: (table(11, 32, 40000, b"\4" + b"\2" * 40000), 1),
		    "expansion": lambda: (table(14, 0, 130000, b""), 2000),
		}[sys.argv[1]]()
		out, payload = sealed(b"SAMPLTOP\1\0\0\0"), pack(plain)
		for segment in range(copies):
		    out += sealed(struct.pack("<4sIQ3I", b"\xf5STB", 1, len(out), segment, len(payload),
		                              checksum(payload))) + payload
		sys.stdout.buffer.write(out)
	END
}

test_claims_past_the_limits_are_refused_within_a_second_and_a_gibibyte() {
	local kind
	for kind in chunk rows name stack expansion; do
		claim "$kind" >"$kind.data"
		expect_status 1 prlimit --as=$((1 << 30)) --cpu=1 "$SAMPLETOP" report "$kind.data"
		expect_match "cannot read $kind.data: .*limit" err
	done
}

test_odd_places_for_the_output_are_refused_and_lose_nothing() {
	echo earlier >data
	mkdir data.old
	expect_status 1 sampletop record -o data -- true
	expect_match 'data.old: that is a folder' err
	expect_equal "$(cat data)" earlier
	ln -s nowhere/file dangling
	expect_status 1 sampletop record -o dangling -- true
	expect_match 'a link that leads nowhere' err
}

test_a_run_that_never_starts_puts_both_earlier_files_back() {
	echo newer >data
	echo older >data.old
	sampletop record -o data -- ./absent 2>err && fail "it ran"
	expect_equal "$(echo data*) $(cat data data.old | xargs)" 'data data.old newer older'
}

test_a_terminal_is_refused_as_the_output() {
	need tmux
	term_start 160 10 "'$SAMPLETOP' record -o - -- touch launched"
	term_wait '\[exit 2\]'
	expect_match 'to a terminal; send it to a file or a pipe' screen
	[ ! -e launched ] || fail "the command was launched"
}

run_tests
