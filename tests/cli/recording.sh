#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Recordings of real runs, and what becomes of them when things go wrong.
# needs: python3 zstd util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

PHASES_FLAGS=(-e page-faults -c 1)

suite_setup() {
	need_profiling
	record_faults "$SUITE_TMP/whole" "$(workload phases)" 70 30
	compose "$SUITE_TMP/quarters" '1000 main;one' segment '1000 main;two' segment \
		'1000 main;three' segment '1000 main;four'
}

folded() { sampletop report --format folded "$@"; }
second_reader() { python3 "$ROOT/tests/cli/read_recording.py" "$@"; }

# phases_in FOLDED: the samples in early() and in late()
phases_in() { echo "$(folded_count ';main;early ' "$1") $(folded_count ';main;late ' "$1")"; }

# holds FUNCTION RECORDING
holds() { folded "$2" >stacks 2>warnings && grep -q ";main;$1 " stacks; }

# Sets WORKER.
start_phases() {
	spawn "$SUITE_TMP/phases"
	WORKER=$!
	wait_for test "/proc/$WORKER/exe" -ef "$SUITE_TMP/phases"
}

# start_recorder FLAG...: records a new worker to the file `run`, and sets RECORDER
start_recorder() {
	start_phases
	spawn "$SAMPLETOP" record "${PHASES_FLAGS[@]}" -p "$WORKER" -o run "$@" 2>log
	RECORDER=$!
}

test_a_reader_that_follows_the_manual_agrees() {
	second_reader "$SUITE_TMP/whole" | sort >theirs
	# It knows functions by name only, and the loader has a _start too.
	folded "$SUITE_TMP/whole" | python3 "$ROOT/tests/report/read_export.py" folded | sort >ours
	python3 "$ROOT/tests/report/read_export.py" folded <theirs | sort | diff - ours
	expect_equal "$(phases_in theirs)" '70 30'
}

test_the_live_report_equals_that_of_its_recording() {
	sampletop "${PHASES_FLAGS[@]}" -o run -- "$SUITE_TMP/phases" 70 30 >live
	sampletop report run >replayed
	expect_match ' 70 .* early$' live
	diff live replayed
}

test_it_needs_no_other_file() {
	cp "$SUITE_TMP/phases" .
	record_faults sampletop.data ./phases 5 0
	sampletop report --by function,line >before
	rm phases
	sampletop report --by function,line | diff before -
	expect_match 'phases.c:[0-9]+ +early' before
}

test_it_is_private_and_holds_no_secrets() {
	umask 0
	TOKEN=in-the-environment record_faults with "$SUITE_TMP/phases" 5 0 in-an-argument
	expect_equal "$(stat -c %a with)" 600
	second_reader --bytes with >text
	expect_match in-an-argument text
	expect_no_match in-the-environment text
	sampletop record "${PHASES_FLAGS[@]}" --no-args -o - -- "$SUITE_TMP/phases" 5 0 in-an-argument >without
	expect_equal "$(stat -c %a without)" 600
	second_reader --bytes without >text
	expect_match early text
	expect_no_match in-an-argument text
}

has_all_phases() { holds late run && [ "$(phases_in stacks)" = '70 30' ]; }

test_samples_reach_the_file_during_the_run_and_survive_kill_9() {
	spawn "$SAMPLETOP" record "${PHASES_FLAGS[@]}" -o run -- sh -c "$SUITE_TMP/phases 70 30; exec sleep 600"
	wait_for has_all_phases
	kill -9 $!
	wait $! || true
	expect_status 0 folded run
	expect_match 'cut short' err
	expect_equal "$(phases_in out)" '70 30'
}

# Runs in a mount namespace of its own.
record_until_the_disk_is_full() {
	mount -t tmpfs -o size=1m none disk
	"$1" &
	until [ "/proc/$!/exe" -ef "$1" ]; do sleep 0.1; done
	"$SAMPLETOP" record -e page-faults -c 1 -o disk/run -p $! &
	until holds early disk/run; do sleep 0.1; done
	cat /dev/zero >disk/filler 2>/dev/null
	wait $!
	echo $? >status
	cp disk/run .
}

test_a_full_disk_ends_it_with_an_error_and_a_readable_file() {
	unshare -Urm true 2>/dev/null || skip "no mount namespace, so no small disk"
	mkdir disk
	export -f sampletop folded holds record_until_the_disk_is_full
	unshare -Urm bash -c "record_until_the_disk_is_full $SUITE_TMP/phases" 2>log
	expect_equal "$(cat status)" 1
	expect_match 'cannot write disk/run: No space left.*can be read' log
	holds early run
	expect_match 'cut short' warnings
}

test_a_limit_on_file_size_does_the_same() {
	start_recorder
	wait_for holds early run
	prlimit --pid "$RECORDER" --fsize="$(stat -c %s run)"
	expect_status 1 wait "$RECORDER"
	expect_match 'cannot write run: File too large' log
	holds early run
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
	expect_status 0 sampletop record -o run -- true
	expect_match 'run\.old' err
	cmp run.old "$SUITE_TMP/whole"
}

# block_offset FILE N: where its Nth block starts
block_offset() { LC_ALL=C grep -obUaP '\xf5STB' "$1" | cut -d: -f1 | sed -n "$2p"; }

test_a_cut_file_gives_the_rest_and_says_so() {
	local whole=$SUITE_TMP/quarters
	head -c $(($(block_offset "$whole" 4) - 1)) "$whole" >half
	expect_status 0 folded half
	expect_match 'cut short: whatever followed its first 2.00 s is missing' err
	expect_lines out 'app;main;one 1000' 'app;main;two 1000'
	head -c 40 "$whole" >start
	expect_status 1 folded start
	expect_match 'no sample in it is intact' err
}

test_a_damaged_file_gives_the_rest_and_says_so() {
	local from to file
	cp "$SUITE_TMP/quarters" holed
	from=$(block_offset holed 2) to=$(block_offset holed 3)
	printf XXXX | dd of=holed bs=1 seek=$((from + 40)) conv=notrunc status=none
	sampletop convert holed -o converted
	for file in holed converted; do
		expect_status 0 folded "$file"
		expect_match "damaged: $((to - from)) bytes in 1 place between 1.00 s and 3.00 s" err
		expect_lines out 'app;main;four 1000' 'app;main;one 1000' 'app;main;three 1000'
	done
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
	record_faults - sh -c "echo spoken; exec $SUITE_TMP/phases 70 30" 2>said | tee copy | folded - >piped
	expect_match '^spoken$' said
	expect_equal "$(phases_in piped)" '70 30'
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
	term_start 120 30 "$SAMPLETOP record ${PHASES_FLAGS[*]} -p $WORKER -o - 2>/dev/null | $SAMPLETOP replay -"
	term_wait ' early '
	kill -USR1 "$WORKER"
	term_wait ' late '
	term_keys q
	term_wait '\[exit 0\]'
}

test_replay_follows_a_growing_file() {
	start_recorder
	wait_for holds early run
	expect_match 'still being written' warnings
	sampletop report run --view health >out 2>&1
	expect_no_match '[Dd]amaged|cut short' out
	expect_status 1 sampletop record -o run -- true
	expect_match 'another recording is going there' err
	term_start 120 30 "$SAMPLETOP replay run"
	term_wait ' early '
	kill -USR1 "$WORKER"
	term_wait ' late '
}

takes_usr2() { grep -qE '^Sig(Blk|Cgt):.*[89a-f]..$' "/proc/$1/status" && [ "/proc/$1/exe" -ef "$SAMPLETOP" ]; }

# saves_only FUNCTION OTHER: asks the recorder for its file, which must hold one and not the other
saves_only() {
	kill -USR2 "$RECORDER"
	sleep 0.3
	holds "$1" run && ! grep -q ";$2" stacks
}

test_keep_holds_the_latest_stretch_and_writes_it_when_asked_and_at_exit() {
	start_recorder --keep 1s
	wait_for takes_usr2 "$RECORDER"
	wait_for saves_only early late
	kill -USR1 "$WORKER"
	wait_for saves_only late early
	rm run
	kill -INT "$RECORDER"
	wait "$RECORDER"
	holds late run
	expect_no_match ';early' stacks
	expect_no_match 'cut short|damaged' warnings
	expect_equal "$(sampletop report run --format json | jq '.elapsed_ns >= 1e9')" true
	expect_equal "$(stat -c %a run)" 600
}

test_a_stretch_of_time_reads_the_same_with_the_index_and_without() {
	folded "$SUITE_TMP/quarters" --time 1.5,2.25 >indexed
	expect_lines indexed 'app;main;three 250' 'app;main;two 500'
	dd if="$SUITE_TMP/quarters" status=none | folded - --time 1.5,2.25 | diff indexed -
}

test_a_terminal_is_refused_as_the_output() {
	need tmux
	term_start 160 10 "'$SAMPLETOP' record -o - -- touch launched"
	term_wait '\[exit 2\]'
	expect_match 'to a terminal; send it to a file or a pipe' screen
	[ ! -e launched ] || fail "the command was launched"
}

run_tests
