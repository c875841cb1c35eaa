#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How the program chooses the module, and what it says when it cannot use all of it.
# guests: x86-64
# programs: guest/known
# clock: instructions
# cpus: 1
# needs: procps util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"

suite_setup() { insmod "$GUEST_MODULE"; }

# The first row is touch, and the pane below lists its callers.
test_the_live_view_shows_the_modules_samples() {
	start_faults 100
	term_start 130 40 "$SAMPLETOP --backend kmod -e page-faults:u -c 1 -p $! -- ${RUN_FAULTS[*]@Q} $!"
	term_wait ' ended [0-9]'
	term_wait 'callers of touch'
	expect_match ' kmod ' <(sed -n 1p screen)
	expect_match '^ *75\.0%  often ' screen
	expect_match '^ *25\.0%  seldom ' screen
}

# The OOM killer picks `sleep`, which has the highest score.
test_running_out_of_memory_pauses_the_module_and_says_so() {
	[ -e /proc/sysrq-trigger ] || skip "this kernel has no SysRq to call the OOM killer with"
	spawn choom -n 1000 -- sleep infinity
	wait_for grep -q 1000 "/proc/$!/oom_score_adj"
	sampletop record --backend kmod -e cpu-clock:u -c "$PERIOD" -- sh -c \
		"echo f >/proc/sysrq-trigger; sleep 6; exec $KNOWN steady $PERIOD 10"
	sampletop report --view health | tr -s ' \n' ' ' >sheet
	expect_match 'ran out of memory: sampling paused.*resumed after [34]' sheet
	sampletop report --format folded >stacks
	expect_match ';burn' stacks
}

# backend_of FLAG...: the one that a recording names
backend_of() { sampletop record "$@" -- true 2>&1 | sed -nE 's/^Samples:.*\((kmod|perf)\).*/\1/p'; }

test_auto_chooses_and_kmod_never_falls_back() {
	expect_equal "$(backend_of)" kmod
	expect_equal "$(backend_of -e page-faults:u)" perf
	expect_status 2 sampletop record --backend kmod -e cpu-clock,page-faults -- true
	expect_match 'one event.*--backend perf' err
	expect_status 1 sampletop record --backend kmod -F 60000 -- true
	expect_match '50000 Hz at most' err
	rmmod sampletop
	expect_status 1 sampletop record --backend kmod -- touch ran
	mv err refusal
	backend_of >chosen
	insmod "$GUEST_MODULE"
	expect_match 'module is not loaded.*make kmod' refusal
	expect_equal "$(<chosen)" perf
	[ ! -e ran ] || fail "the command ran"
}

test_a_plain_user_is_told_of_paranoid_3() {
	set_kernel perf_event_paranoid=3
	expect_status 1 as_nobody_with perfmon sampletop record -- true
	expect_match 'paranoid is 3.*even with CAP_PERFMON' err
	expect_status 1 as_nobody sampletop record -- touch ran
	expect_match 'perf_event_paranoid is 3.*sudo' err
	expect_equal "$(echo *)" 'err out'
	follow_advice err
	as_nobody sampletop record -- true
	expect_status 1 as_nobody sampletop record --backend kmod -- true
	expect_match 'CAP_PERFMON.*run with sudo' err
}

test_kernel_time_without_its_addresses() {
	set_kernel perf_event_paranoid=2
	as_nobody_with perfmon sampletop record --backend kmod -c "$PERIOD" -- "$KNOWN" shares "$PERIOD" 10
	sampletop report --format folded >stacks
	expect_match ';read_random;.*_\[k\] [0-9]' stacks
	expect_no_match 'vfs_read' stacks
	sampletop report --view health >sheet
	expect_match CAP_SYSLOG sheet
}

run_tests
