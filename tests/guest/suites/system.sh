#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The whole system as a target: CPUs, cgroups, containers, hotplug and blocked time.
# guests: 6.12 6.1 sid
# programs: guest/known workloads/hopper workloads/contended
# clock: instructions
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"

CONTAINER=system.slice/docker-$(printf '4f2a91c07b3e5d68%.0s' 1 2 3 4).scope
ONLINE=/sys/devices/system/cpu/cpu1/online
RECORD=(sampletop record -q -F 250 --call-graph none)
FOR_EVER=(steady 1000000000 100000000)
# Runs the rest of its words in a cgroup.
JOIN=(sh -c 'echo $$ >"/sys/fs/cgroup/$0/cgroup.procs" && exec "$@"')

suite_setup() {
	insmod "$GUEST_MODULE"
	mkdir -p "/sys/fs/cgroup/$CONTAINER" /sys/fs/cgroup/other
	# Cgroups get the perf_event controller only once any controller has been enabled.
	if ! sampletop stat --cgroup other -- true 2>err; then
		bash -c "$(sed -n 's/.*run: //; s/sudo //p' err)"
		sampletop stat --cgroup other -- true
	fi
	cp "$KNOWN" /tmp/large
	cp "$KNOWN" /tmp/small
	mkdir /tmp/hopper
	cp "$BUILD/workloads/hopper" /tmp/hopper/large
	cp "$BUILD/workloads/hopper" /tmp/hopper/small
}

has_spun() { awk '{ exit $14 < 10 }' "/proc/$(pgrep -x "$1")/stat"; }

# wait_spinning NAME...: until it is in its loop. Before that it may wait for a file from the host,
# which can take any amount of the guest's time.
wait_spinning() {
	local name
	for name; do
		wait_for pgrep -x "$name"
		wait_for has_spun "$name"
	done
}

# CPU 1 is busy all the time. The profiler is kept there too, so that CPU 0 idles, and the
# workload's priority keeps it ahead of the profiler while that reads its symbols.
cpus_show_their_work_and_idle_time() {
	taskset -pc 1 $BASHPID >/dev/null
	spawn nice -n -6 /tmp/large "${FOR_EVER[@]}"
	wait_spinning large
	"${RECORD[@]}" --backend "$1" -a --duration 1
	end_jobs
	view cpus
	view counters
	expect_equal "$(total cpus.csv @busy_percent '@cpu == 1')" 100
	expect_equal "$(cells cpus.csv '@top_process @top_function' '@cpu == 1')" "large ($!)burn"
	expect_equal "$(total cpus.csv '@idle_percent > @busy_percent' '@cpu == 0')" 1
	sampletop report --by comm,function --format csv >functions
	expect_no_match 'swapper.*(idle|halt)' functions
	expect_equal "$(cells counters.csv 'sprintf("%.1f", @ratio)' '@event == "cpu-clock"')" 2.0
	expect_equal "$(cells counters.csv @times_of)" 'cpu cpu cpu cpu'
}

test_cpus_through_perf() { cpus_show_their_work_and_idle_time perf; }
test_cpus_through_the_module() { cpus_show_their_work_and_idle_time kmod; }

test_chosen_cpus_leave_out_the_others() {
	spawn taskset -c 0 /tmp/small "${FOR_EVER[@]}"
	spawn taskset -c 1 /tmp/large "${FOR_EVER[@]}"
	wait_spinning small large
	"${RECORD[@]}" -e cpu-clock:u -C $' 1,\r' --duration 0.2
	end_jobs
	view cpus
	expect_equal "$(cells cpus.csv @cpu)" 1
	view processes
	expect_match '^large \(' processes.csv
	expect_no_match '^small \(' processes.csv
}

a_cgroup_leaves_out_the_rest() {
	taskset -pc 0 $BASHPID >/dev/null # the container has CPU 1 to itself
	spawn "${JOIN[@]}" other /tmp/small "${FOR_EVER[@]}"
	spawn "${JOIN[@]}" "$CONTAINER" taskset -c 1 unshare --pid --kill-child /tmp/large "${FOR_EVER[@]}"
	wait_spinning small large
	"${RECORD[@]}" --backend "$1" -e cpu-clock:u --cgroup system.slice --duration 1
	end_jobs
	view processes --by cgroup
	expect_equal "$(cells processes.csv @process '@kind == "cgroup"')" 'docker 4f2a91c07b3e'
	expect_equal "$(cells processes.csv @inner_pid '@process ~ /^large/')" 1
	expect_equal "$(total processes.csv @percent '@process ~ /^large/')" 100
	view counters
	expect_equal "$(cells counters.csv 'sprintf("%.1f", @ratio)' '@event == "task-clock"')" 1.0
}

test_a_cgroup_through_perf() { a_cgroup_leaves_out_the_rest perf; }
test_a_cgroup_through_the_module() { a_cgroup_leaves_out_the_rest kmod; }

# count_both FLAG...: 120 calls of madvise in the container and 40 in the other cgroup, of which
# three quarters are on CPU 0. hopper makes one for each 64 faults.
count_both() {
	printf '%q ' "${JOIN[@]}" "$CONTAINER" /tmp/hopper/large faults 7680 >both
	printf '& %q %q %q other /tmp/hopper/small faults 2560; wait' "${JOIN[@]}" >>both
	sampletop stat -e syscalls:sys_enter_madvise -o out.csv "$@" -- sh both >cpus
}

test_counts_by_process_cgroup_and_cpu() {
	count_both -a --by process
	expect_equal "$(cells out.csv @scaled '@scope ~ /^(large|small)/')" '120 40'
	count_both --by process
	expect_equal "$(cells out.csv 'substr(@scope, 1, 2) @scaled')" 'la120 sm40 sh0'
	count_both -a --by cgroup
	expect_equal "$(total out.csv @scaled "@scope == \"/$CONTAINER\"")" 120
	count_both --cgroup other --by cpu
	expect_equal "$(cells out.csv '@scope ":" @scaled')" '0:30 1:10'
}

test_a_setuid_program_keeps_its_arguments() {
	install -o 65534 -m 4755 /tmp/large priv
	"${RECORD[@]}" -e cpu-clock:u -a -- sh -c './priv steady 1000000 1500; true' >/dev/null
	view processes
	expect_equal "$(cells processes.csv @arguments '@process ~ /^priv/')" './priv steady 1000000 1500'
}

test_tracepoints_are_counted() {
	sampletop stat -e 'sched:sched_process_exec,syscalls:sys_enter_madv*' -o out.csv -- \
		sh -c '/tmp/hopper/small faults 2560; true' >cpus
	expect_equal "$(cells out.csv @scaled)" '2 40'
}

test_a_sampled_group_gives_columns_or_says_why_not() {
	"${RECORD[@]}" -e '{cpu-clock:u,page-faults:u}' -- /tmp/large steady 1000000 50 2>err
	sampletop report --limit 5 >out 2>>err
	if [ "$GUEST" = 6.1 ]; then
		expect_match 'sampled separately' err
	else
		expect_match 'page-faults.* Function' out
	fi
}

test_counting_goes_on_after_hotplug() {
	echo 0 >$ONLINE
	taskset -pc 0 $BASHPID >/dev/null # the profiler has calls of its own
	sampletop stat -a --by cpu -I 100 -e syscalls:sys_enter_madvise -o out.csv -- sh -c '
		for _ in 1 2; do
			echo 1 >$0; sleep 1; taskset -c 1 /tmp/hopper/large faults 2560; echo 0 >$0
		done; echo 1 >$0' $ONLINE >cpus
	expect_equal "$(total out.csv @scaled '@scope == "1"')" 80
}

test_a_cpu_that_goes_offline_says_so() {
	"${RECORD[@]}" -e cpu-clock:u -a -- sh -c 'sleep 1; echo 0 >$0' $ONLINE
	expect_status 1 sampletop stat -C 1 -- true
	echo 1 >$ONLINE
	expect_match 'CPU 1 is offline' err
	view cpus
	expect_equal "$(cells cpus.csv @state)" ' offline'
}

the_lock_comes_first() {
	local posting auditing
	sampletop record -q -F 250 --backend "$1" --off-cpu -- "$BUILD/workloads/contended" 3 >waited
	read -r posting auditing <waited
	# The program reads its clock just outside each wait, which lasts 100 million instructions.
	sampletop report --event off-cpu --format folded >stacks
	expect_near "$(awk '/;post_entry;/ { all += $NF } END { print all }' stacks)" "$posting" 1 post_entry
	expect_near "$(awk '/;audit_ledger;/ { all += $NF } END { print all }' stacks)" "$auditing" 1 audit_ledger
	expect_match ';pool_wait_for_work;' stacks
	sampletop report --event off-cpu --limit 2 -o ranking.csv
	expect_equal "$(cells ranking.csv @function)" 'post_entry audit_ledger'
	sampletop report --event off-cpu --limit 1 >out
	expect_match 'lock .* contended +post_entry' out
}

test_a_contended_lock_through_perf() { the_lock_comes_first perf; }
test_a_contended_lock_through_the_module() { the_lock_comes_first kmod; }

test_with_no_target_it_takes_what_it_may_and_says_which() {
	set_kernel perf_event_paranoid=2
	spawn /tmp/small "${FOR_EVER[@]}"
	spawn setpriv --reuid=65534 --regid=65534 --clear-groups /tmp/large "${FOR_EVER[@]}"
	wait_spinning small large
	"${RECORD[@]}" -e cpu-clock:u --duration 0.2
	as_nobody "$SAMPLETOP" record -q -F 250 --duration 0.2 -o own.data
	end_jobs
	sampletop report --view processes >out
	expect_match 'whole system' out
	expect_match 'small \(' out
	sampletop report own.data --view processes >out
	expect_match 'your own processes' out
	expect_match 'large \(' out
	expect_no_match 'small \(' out
}

run_tests
