#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Who ended each wait, through both back ends.
# guests: 6.12 6.1 sid debug
# programs: guest/waking workloads/convoy
# clock: instructions
# cpus: 1
# needs: strace util-linux busybox-static
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"
# shellcheck source=tests/guest/wakers.bash
. "$ROOT/tests/guest/wakers.bash"

# A copy, so that no page of it is waited for.
WAKING=/tmp/waking

suite_setup() {
	insmod "$GUEST_MODULE"
	cp "$BUILD/guest/waking" $WAKING
}

# five TEXT: as `wakers` prints it for five waits
five() { echo "$1 $1 $1 $1 $1"; }

test_a_lock_through_the_module() { the_holder_of_a_lock_ends_the_longest_wait kmod; }
test_a_lock_through_perf() { the_holder_of_a_lock_ends_the_longest_wait perf; }

a_timer_is_not_the_task_that_it_interrupted() {
	record_waits "$@" -- $WAKING timer
	expect_equal "$(wakers nap '@waker @waker_thread')" "$(five '[timer]')"
	wakers nap @waker_stack >stacks
	expect_match hrtimer_wakeup stacks
	expect_no_match 'main|spin;' stacks
}

test_a_timer_through_the_module() { a_timer_is_not_the_task_that_it_interrupted --backend kmod; }
test_a_timer_through_perf() { a_timer_is_not_the_task_that_it_interrupted --backend perf -a; }

# Not through perf_event_open, which never reports the wake-ups that perf itself makes.
test_an_interrupt_is_not_the_task_that_it_interrupted() {
	sampletop record -q --off-cpu -F 10 --backend kmod -- sh -c 'echo $$ >pid; exec $0 interrupt' $WAKING
	# A thread that only polls counts as idle, and its waits show only if it is chosen.
	view longest --tid "$(<pid)"
	expect_equal "$(wakers await_samples '@waker @waker_thread')" "$(five '[interrupt]')"
	wakers await_samples @waker_stack >stacks
	expect_match irq_work stacks
	expect_no_match 'main|spin;' stacks
}

test_the_sender_over_the_loopback_is_the_waker() {
	local backend
	[ -e /proc/net/tcp ] || skip "this kernel has no TCP"
	/bin/busybox ip link set lo up
	for backend in kmod perf; do
		record_waits --backend $backend -- $WAKING loopback
		expect_equal "$(wakers await_byte @waker)" "$(five send_byte)"
	done
}

# wake_from_outside COMMAND...: records a reader whose writer is root's, and not in the target. The
# writer starts once the reader waits.
wake_from_outside() {
	mkfifo -m 666 fifo started
	spawn sh -c 'read -r pid <started; until grep -q "(waking) S" /proc/$pid/stat; do sleep 0.01; done
		exec $0 write >fifo' $WAKING
	"$@" -q --off-cpu -F 10 -- sh -c 'exec <>fifo; echo $$ >started; exec $0 read' $WAKING
	view longest
}

test_a_waker_outside_the_target_has_a_name_and_no_stack() {
	wake_from_outside sampletop record --backend kmod
	expect_equal "$(wakers await_byte @waker)" "$(five '[courier]')"
	expect_no_match ';' <(wakers await_byte @waker_stack)
	expect_no_match courier <(sampletop report --view processes)
}

test_a_plain_user_of_the_module_gets_no_stack_of_another_user() {
	set_kernel perf_event_paranoid=2
	wake_from_outside as_nobody_with perfmon sampletop record --backend kmod
	expect_equal "$(wakers await_byte @waker)" "$(five '[courier]')"
	expect_no_match ';' <(wakers await_byte @waker_stack)
	as_nobody_with perfmon sampletop record -q --backend kmod --off-cpu -F 10 -- $WAKING pipe
	view longest
	expect_equal "$(wakers await_byte @waker)" "$(five send_byte)"
	expect_equal "$(wakers nap @waker)" "$(five '[timer]')"
}

# Some kernels report such a waker to the woken task's events, and some do not.
test_perf_opens_no_event_on_whole_cpus_and_says_what_it_misses() {
	wake_from_outside strace -f --seccomp-bpf -e trace=perf_event_open -o calls "$SAMPLETOP" record --backend perf
	expect_match TRACEPOINT calls
	expect_no_match '}, -1, ' calls
	wakers await_byte @waker >found
	[ "$(<found)" = "$(five '[courier]')" ] || expect_equal "$(<found)" "$(five '[unknown]')"
	expect_match 'may have no waker' <(sampletop report --view health | tr -s ' \n' ' ')
}

# why_no_wakers COMMAND...: it runs the program
why_no_wakers() {
	rm -f sampletop.data
	"$@" "$SAMPLETOP" record -q --backend perf --off-cpu --call-graph none -- true
	sampletop report --view health | tr -s ' \n' ' ' | grep -o 'Wakers are not recorded: .*'
}

test_a_notice_says_why_there_are_no_wakers() {
	set_kernel perf_event_paranoid=2
	expect_match 'paranoid' <(why_no_wakers as_nobody)
	expect_match 'pid namespace' <(why_no_wakers unshare --pid --fork --mount-proc)
}

test_perf_has_wakers_where_tracefs_is_not_mounted() {
	unshare --mount sh -c 'mount -t tmpfs none /sys/kernel; exec "$@"' sh \
		"$SAMPLETOP" record -q --backend perf --off-cpu -F 10 -- $WAKING pipe
	view longest
	expect_equal "$(wakers await_byte @waker)" "$(five send_byte)"
}

test_the_module_has_wakers_in_a_pid_namespace() {
	unshare --pid --fork --mount-proc "$SAMPLETOP" record -q --backend kmod --off-cpu -F 10 -- $WAKING pipe
	view longest
	expect_equal "$(wakers await_byte @waker)" "$(five send_byte)"
}

run_tests
