#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the module reads of a KVM guest, and the time and address of its exits.
# guests: 6.12 6.1 sid debug
# programs: guest/guest_state guest/toyvm
# clock: instructions
# cpus: 1
# needs: strace util-linux
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/cases.bash
. "$ROOT/tests/guest/cases.bash"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"

suite_setup() {
	insmod "$GUEST_MODULE"
	modprobe kvm_amd
}

add_cases guest_state

# exits_have_time_and_function COMMAND...: it starts a recording, and PID stands for the VM's
exits_have_time_and_function() {
	local paused took
	"$TOY" symbols >toy.map
	start_vm toy p
	"${@/#PID/$!}" -q --guest-symbols toy.map --call-graph none -- \
		sh -c 'echo >toy.in; read -r line <toy.out; echo "$line"' >printed
	read -r _ paused took <printed
	view vms
	expect_equal "$(cells vms.csv '@top_function ":" @exits' '@vm == "io"')" guest_port:5
	expect_between "$(total vms.csv @exit_ns '@vm == "io"')" "$paused" "$took" "the exits' time"
}

test_exits_through_the_module() { exits_have_time_and_function sampletop record --backend kmod -a; }

test_exits_of_one_process_through_perf_and_no_event_on_whole_cpus() {
	exits_have_time_and_function strace -f --seccomp-bpf -e trace=perf_event_open -o calls \
		"$SAMPLETOP" record --backend perf -p PID
	expect_match TRACEPOINT calls
	expect_no_match '}, -1, ' calls
}

# notices COMMAND...: those of a recording with --guest-stacks that are about them
notices() {
	"$@" --guest-stacks -q -- true
	sampletop report --view health | tr -s ' \n' ' ' | grep -o 'no callers or process: [^.;,]*' || true
}

test_one_notice_says_why_guests_have_no_stacks() {
	local why='no callers or process:'
	expect_equal "$(notices sampletop record --backend perf)" "$why perf_event_open gives only a guest's address"
	if [ "$GUEST" = sid ]; then
		expect_equal "$(notices sampletop record --backend kmod)" "$why from Linux 6"
		return
	fi
	expect_equal "$(notices sampletop record --backend kmod)" ''
	rm sampletop.data
	set_kernel perf_event_paranoid=2
	expect_equal "$(notices as_nobody_with perfmon sampletop record --backend kmod)" \
		"$why the module shows them only with CAP_SYSLOG"
}

run_tests
