#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Xen's dom0 and two PV domains. In `busy`, dd reads /dev/urandom and ash spins; it is kept paused
# between tests, to spare the host.
# guests: xen
# timeout: 1800
# shellcheck disable=SC2016 # the inner shells expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/xen.bash
. "$ROOT/tests/guest/xen.bash"

PATIENCE=600 # a domain boots slowly on a busy host
BUSY='@kind == "vm" && @vm == "busy (domain 1)"'
IDLE='@kind == "vm" && @vm == "idle (domain 2)"'

suite_setup() {
	xen_start
	domain_create busy pv 1
	domain_run busy 'grep chacha /proc/kallsyms; cp /busybox /ash'
	# Until the generator is seeded, a reader gathers entropy and runs no chacha.
	domain_run busy 'dd if=/dev/random of=/dev/null count=1'
	domain_run busy 'dd if=/dev/urandom of=/dev/null bs=1M & /ash -c "while :; do :; done" & true'
	xl pause busy
	domain_create idle pv 1
}

# xentop_seconds NAME: its CPU time, rounded down
xentop_seconds() { xentop -b -i 1 | awk -v name="$1" '$1 == name { print $3 }'; }
domain_state() { xl list "$1" | awk 'NR == 2 { print $5 }'; }

# work_for SECONDS: lets `busy` use at least that much CPU time
work_for() {
	local until=$(($(xentop_seconds busy) + $1 + 1))
	xl unpause busy
	while (($(xentop_seconds busy) < until)); do sleep 1; done
	xl pause busy
}
export -f xentop_seconds work_for

# The domain runs only inside the recording, so xentop's rounding is all that can differ.
test_domains_are_listed_with_the_times_of_xentop() {
	local busy idle
	busy=$(xentop_seconds busy) idle=$(xentop_seconds idle)
	sampletop record -q -a -F 19 --call-graph none -- bash -c 'work_for 11'
	busy=$(($(xentop_seconds busy) - busy)) idle=$(($(xentop_seconds idle) - idle))
	view vms
	expect_near "$(total vms.csv '@running_ns / 1e9' "$BUSY")" $busy 10 "the busy domain's time"
	expect_between "$(total vms.csv '@running_ns / 1e9' "$IDLE")" 0 $((idle + 1)) "the idle one's"
	expect_between "$(total vms.csv @blocked_ns "$IDLE")" 1 1e15 'its blocked time'
	expect_equal "$(cells vms.csv @vcpu '@kind == "vcpu" && @domain == 2')" 0
	expect_match '^Domain-0 \(domain 0\),' vms.csv
	expect_no_match 'paused by sampletop' vms.csv
	# dom0's own profile has its processes and its kernel's names, and no domain among them.
	view processes
	expect_match '^xentop ' processes.csv
	expect_no_match '\(domain ' processes.csv
	view functions
	expect_match 'xen_[a-z_]+' functions.csv
}

test_a_domains_kernel_functions_are_named() {
	sampletop record -q --vm busy -- bash -c 'work_for 5'
	sampletop report --format folded >stacks
	expect_no_match '\+0xffff' stacks
	view vms
	expect_between "$(total vms.csv @exit_ns "$BUSY")" 1 1e15 'the time for which it was paused'
	view functions
	expect_match " [tT] $(cells functions.csv @function '@function ~ /^chacha/ && !seen++')"$'\r?$' \
		"$(domain_console busy)"
}

test_statistical_a_domains_stacks_reach_the_system_call_and_name_its_processes() {
	sampletop record -q --vm 1 --guest-stacks -F 49 -- bash -c 'work_for 8'
	sampletop report --format folded >stacks
	sampletop report --by guest-process --format csv >processes
	expect_match '(^|,)dd\b' processes
	expect_match '(^|,)ash\b' processes
	grep chacha stacks >reader
	expect_between "$(folded_share 'entry_SYSCALL_64.*;vfs_read.*;chacha' reader)" 90 100 'whole stacks'
}

# Once it has left its cgroup, it is out of reach of a kill by name too.
has_pauser() { grep -qsx 0::/ "/proc/$(pgrep -xf xen-pauser)/cgroup"; }
has_no_pauser() { ! pgrep -x -r R,S,D xen-pauser; }

# At this rate the domain is paused for much of the time. The unit tests kill it amid a pause.
test_no_kill_leaves_a_domain_paused() {
	local round pid
	mkdir /sys/fs/cgroup/doomed
	xl unpause busy
	for round in process cgroup; do
		spawn sh -c 'echo 0 >/sys/fs/cgroup/doomed/cgroup.procs && exec "$@"' sh \
			"$SAMPLETOP" record -q --vm busy --guest-stacks -F max
		pid=$!
		wait_for has_pauser
		sleep 1
		if [ $round = process ]; then kill -9 $pid; else echo 1 >/sys/fs/cgroup/doomed/cgroup.kill; fi
		wait $pid || true
		wait_for has_no_pauser
		expect_no_match p <(domain_state busy)
	done
	xl pause busy
}

test_an_operators_pause_stays() {
	sampletop record -q --vm busy --guest-stacks -F max -- sh -c 'xl unpause busy; sleep 1; xl pause busy'
	expect_match p <(domain_state busy)
}

test_doctor_says_what_is_missing() {
	expect_status 0 sampletop doctor xen
	expect_status 1 setpriv --reuid=65534 --regid=65534 --clear-groups "$SAMPLETOP" doctor xen
	expect_match 'privcmd: Permission denied. To fix it, run with sudo' <(tr -s ' \n' ' ' <out)
	expect_status 1 sampletop record --vm mail
	expect_match "no VM 'mail': the Xen domains are busy \(1\)" err
	# An empty file hides the library.
	mkdir hidden
	touch hidden/libxenstore.so.4
	LD_LIBRARY_PATH=$PWD/hidden expect_status 1 sampletop doctor xen
	expect_match 'libxenstore.so.4 is missing.*apt-get install' <(tr -s ' \n' ' ' <out)
	LD_LIBRARY_PATH=$PWD/hidden expect_status 0 sampletop record -a -F 19 --call-graph none -- true
	expect_match "Xen's domains are not listed" err
}

test_the_run_ends_with_its_domain() {
	spawn sampletop record --vm idle -o sampletop.data
	wait_for test -s sampletop.data
	xl destroy idle
	wait $!
	expect_no_match 'idle|null' <(xl list)
	view vms
	expect_equal "$(cells vms.csv @state "$IDLE")" ended
}

run_tests
