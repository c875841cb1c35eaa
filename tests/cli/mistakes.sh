#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Each mistake gets one message and the right status, before any command runs or file changes.
# needs: util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

suite_setup() { need_profiling; }

# refused STATUS REGEX FLAG...: with a command that must not run
refused() {
	echo precious >sampletop.data
	expect_status "$1" sampletop record "${@:3}" -- touch ran
	expect_match "^sampletop: .*$2" err
	expect_equal "$(wc -l <err) $(wc -c <out) $(cat sampletop.data)" '1 0 precious'
	expect_equal "$(echo ran* ./*.old)" 'ran* ./*.old'
}

# shortest_start FLAG FLAGS: the least of it that no other flag starts with
shortest_start() {
	local length=1 others=" $2 "
	others=${others/ $1 / }
	while [[ $length -lt ${#1} && $others == *" ${1:0:length}"* ]]; do ((length++)); done
	echo "${1:0:length}"
}

test_the_flags_of_version_1_0_and_their_abbreviations_still_work() {
	local command flags flag start
	while read -r command flags; do
		for flag in $flags; do
			start=$(shortest_start "$flag" "$flags")
			if sampletop "$command" "--$start=1" --stop-here 2>err; then fail "it ran"; fi
			expect_no_match "unknown flag --$start;" err
		done
	done <"$ROOT/tests/fixtures/flags-1.0"
}

test_wrong_usage() {
	refused 2 'unknown flag --duraton; did you mean --duration' --duraton 3
	refused 2 'did you mean --tid' --tids 3
	refused 2 '--no-args takes no value' --no-args=1
	refused 2 'for a period, use -c 1000' --count 1000
	refused 2 "-c.*'max'" -c max
	refused 2 'unknown flag -Z' -Z
	refused 2 "-F.*'fast'" -F fast
	refused 2 '-F' -F 0
	refused 2 '-F and -c' -F 99 -c 1000
	refused 2 "-t.*'12x'" -t 12x
	refused 2 "-p.*'-12'" -p -12
	refused 2 '--descendants goes with -p' --descendants
	refused 2 'one target' -p 1 -t 1
	# Should one of these be taken, the unknown flag still stops the run.
	refused 2 '--cgroup needs a path' --cgroup '' -Z
	refused 2 '--cgroup takes one' --cgroup a --cgroup b -Z
	refused 2 '--vm takes one' --vm a --vm b -Z
	refused 2 '-C needs CPUs' -C , -Z
	refused 2 '-C: .*not a list of CPUs' -C all -Z
	refused 2 '-p needs at least one' -p '' -Z
	refused 2 'one target of -p and --vm' --vm absent -p $$
	refused 2 '--duration' --duration -1
	refused 2 "dwarf, fp or none, not 'lbr'" --call-graph lbr
	refused 2 'auto, kmod or perf' --backend bpf
	refused 2 '--keep' --keep soon
	refused 2 '--memory' --memory 1k
	expect_status 2 sampletop recrod
	expect_match "did you mean 'record'" err
	expect_status 2 sampletop stop
	expect_match "did you mean 'top'" err
	expect_status 2 sampletop record -F
	expect_match 'needs a value' err
}

test_targets_that_do_not_exist() {
	refused 1 'pid 4194305: no such process' -p 4194305
	refused 1 'thread 4194305: no such process' -t 4194305
	refused 1 "absent$$: no process has that name" -p "absent$$"
	refused 1 'no CPU 8000' -C 8000
	refused 1 'cgroup /no/such' --cgroup /no/such
	refused 1 'cgroup /no/such' --cgroup /no/such -a
}

test_a_process_that_has_ended() {
	mkfifo gate
	spawn sh -c ': <gate & echo $! >pid; exec sleep 600'
	# The shell would reap its child; sleep does not.
	wait_for grep -qx sleep "/proc/$!/comm"
	: >gate
	wait_for grep -q zombie "/proc/$(cat pid)/status"
	refused 1 'already ended' -p "$(cat pid)"
}

test_a_process_of_someone_else() {
	[ "$(id -u)" -eq 0 ] || skip "only root can become the user nobody"
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "nobody may profile nothing"
	cp "$SAMPLETOP" sampletop
	spawn sleep 600
	expect_status 1 setpriv --reuid=65534 --regid=65534 --clear-groups ./sampletop record -p $!
	expect_equal "$(cat err)" "sampletop: cannot profile pid $!: it belongs to root; run with sudo"
}

test_a_rate_above_the_limit() {
	refused 1 'limit is [0-9]+ Hz.*perf_event_max_sample_rate' --backend perf -F 9000000
	refused 1 'limit is [0-9]+ Hz' --backend perf -e cpu-clock -c 10
}

test_events_that_cannot_be_sampled() {
	refused 2 'more than 63 events' --backend perf -e "$(printf 'faults,%.0s' {1..64})"
	refused 1 'cannot sample software/config=999/: this kernel does not have it' \
		--backend perf -e software/config=999/
}

test_an_output_that_cannot_be_written() {
	refused 1 'no/such/file' -o no/such/file
	cp /bin/true program
	expect_status 2 sampletop record -o program -- ./program
	cmp /bin/true program
	refused 1 'no/such/file' --keep 10m -o no/such/file
}

test_commands_that_cannot_run() {
	local command
	echo precious >sampletop.data
	echo 'echo' >plain
	printf '#!/no/such/shell\n' >orphan && chmod +x orphan
	for command in 'no-such-command:no such command' './plain:is it executable' \
		'./orphan:interpreter' 'orphan:use \./orphan' '/tmp:directory'; do
		expect_status 1 sampletop record -- "${command%%:*}"
		expect_match "${command#*:}" err
		expect_equal "$(wc -l <err) $(cat sampletop.data)" '1 precious'
	done
}

test_too_few_descriptors() {
	mkfifo input
	"$(workload latecomers)" none <>input >tid &
	wait_for test -s tid
	(ulimit -Sn 20 && sampletop record -q -p $! --duration 0.1)
	expect_status 1 prlimit --nofile=16 "$SAMPLETOP" record -p $! --duration 0.1
	expect_match 'descriptor.*the limit is 16' err
}

test_an_unusable_terminal() {
	need tmux
	local name
	for name in no-such-terminal dumb; do
		term_start 200 24 "TERM=$name $SAMPLETOP -- touch ran"
		term_wait '\[exit 1\]'
		expect_match "TERM.*$name|$name.*TERM" screen
		[ ! -e ran ] || fail "the command ran"
		term kill-server
		wait_for test ! -S "$TEST_TMP.tmux" -o -z "$(term list-sessions 2>/dev/null)"
	done
}

# misused REGEX ARGUMENT...
misused() {
	expect_status 2 sampletop "${@:2}"
	expect_match "^sampletop: .*$1" err
	expect_equal "$(wc -l <err) $(wc -c <out)" '1 0'
}

test_wrong_usage_of_the_other_subcommands() {
	misused 'to profile a program, run: sampletop -- python3' python3
	misused "unexpected 'b'; usage: sampletop list" list a b
	misused "unknown check 'wifi'; there are: sampling" doctor wifi
	misused 'sampletop record -o -' top -o - -- true
	misused '--keep must be above 0' record --keep 0MB -- true
	misused '--keep takes a size' record --keep 5GHz -- true
	misused 'both a and b were given' replay -i a b
	misused 'convert reads one file' convert -i a b -o c
	misused 'convert needs both files' convert a
	misused 'use .sampletop diff.' report a b
	misused 'cannot be above 100' report --percent-limit 101
	misused 'samples or period' report --weight heavy
	misused "--time takes a time.*'soon'" report --time soon,
	misused 'holds one event' report --by event --format folded
	misused 'the cpus view cannot compare' report --baseline 0,1 --view cpus
	misused 'a comparison is of one event' diff a b --by event
	misused 'only one of the recordings' diff - -
}

test_recordings_of_different_events_do_not_compare() {
	sampletop record -q -e faults -c 1 -o faults.data -- true
	sampletop record -q -e cpu-clock -o time.data -- "$(workload shares)" 0.05
	expect_status 1 sampletop diff faults.data time.data
	expect_match 'cannot compare with faults.data: .*in the same way' err
}

test_a_terminal_neither_gives_nor_takes_binary_data() {
	need tmux
	term_start 200 24 "$SAMPLETOP report -; $SAMPLETOP report --format pprof"
	term_wait '\[exit 2\]'
	expect_match 'standard input: it is a terminal' screen
	expect_match 'pprof is binary' screen
}

run_tests
