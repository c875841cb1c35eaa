#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The whole system as a target: CPUs, cgroups, containers, hotplug and blocked time.
# guests: 6.12 6.1 sid
# programs: workloads/hopper workloads/contended
# timeout: 600
# clock: slow instructions
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"

CONTAINER=system.slice/docker-$(printf '4f2a91c07b3e5d68%.0s' 1 2 3 4).scope
ONLINE=/sys/devices/system/cpu/cpu1/online
RECORD=(sampletop record -q -F 250 --call-graph none)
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
	cp "$BUILD/workloads/hopper" /tmp/large
	cp "$BUILD/workloads/hopper" /tmp/small
}

cpus_show_their_own_work() {
	spawn taskset -c 1 /tmp/large steady 1000000000000
	"${RECORD[@]}" --backend "$1" -a --duration 8
	end_jobs
	view cpus
	expect_between "$(total cpus.csv @busy_percent '@cpu == 1')" 90 100 "the busy CPU's share"
	expect_equal "$(cells cpus.csv '@top_process @top_function' '@cpu == 1')" "large ($!)steady"
	view counters
	expect_near "$(total counters.csv @ratio '@event == "cpu-clock"')" 2 10 CPUs
	expect_equal "$(cells counters.csv @times_of)" 'cpu cpu cpu cpu'
}

# The profiler can fill an emulated CPU, so it is kept off the one that should idle.
idle_time_shows_only_by_cpu() {
	taskset -pc 1 $BASHPID >/dev/null
	"${RECORD[@]}" --backend "$1" -a --duration 2
	view cpus
	expect_between "$(total cpus.csv @idle_percent '@cpu == 0')" 50 100 "idle time"
	sampletop report --by comm,function --format csv >functions
	expect_no_match 'swapper.*(idle|halt)' functions
}

test_idle_time_through_perf() { idle_time_shows_only_by_cpu perf; }
test_idle_time_through_the_module() { idle_time_shows_only_by_cpu kmod; }
test_cpus_through_perf() { cpus_show_their_own_work perf; }
test_cpus_through_the_module() { cpus_show_their_own_work kmod; }

test_chosen_cpus_leave_out_the_others() {
	spawn taskset -c 0 /tmp/small steady 1000000000000
	spawn taskset -c 1 /tmp/large steady 1000000000000
	"${RECORD[@]}" -C $' 1,\r' --duration 1
	end_jobs
	view cpus
	expect_equal "$(cells cpus.csv @cpu)" 1
	view processes
	expect_match '^large \(' processes.csv
	expect_no_match '^small \(' processes.csv
}

a_cgroup_leaves_out_the_rest() {
	spawn "${JOIN[@]}" other /tmp/small steady 1000000000000
	spawn "${JOIN[@]}" "$CONTAINER" unshare --pid --kill-child /tmp/large steady 1000000000000
	wait_for pgrep -x large
	"${RECORD[@]}" --backend "$1" --cgroup system.slice --duration 1.5
	end_jobs
	view processes --by cgroup
	expect_equal "$(cells processes.csv @process '@kind == "cgroup"')" 'docker 4f2a91c07b3e'
	expect_equal "$(cells processes.csv @inner_pid '@process ~ /^large/')" 1
	expect_between "$(total processes.csv @percent '@process ~ /^large/')" 99 100
	view counters
	expect_between "$(total counters.csv @ratio '@event == "task-clock"')" 0.3 1.05 "its CPUs"
}

test_a_cgroup_through_perf() { a_cgroup_leaves_out_the_rest perf; }
test_a_cgroup_through_the_module() { a_cgroup_leaves_out_the_rest kmod; }

# count_both FLAG...: 12,000 faults in the container, and 4,000 in the other cgroup
count_both() {
	printf '%q ' "${JOIN[@]}" "$CONTAINER" /tmp/large faults 12000 >both
	printf '& %q %q %q other /tmp/small faults 4000; wait' "${JOIN[@]}" >>both
	sampletop stat -e page-faults -o out.csv "$@" -- sh both >cpus
}

test_counts_by_process_cgroup_and_cpu() {
	count_both -a --by process
	expect_between "$(total out.csv @scaled '@scope ~ /^large/')" 12000 12240 large
	expect_between "$(total out.csv @scaled '@scope ~ /^small/')" 4000 4240 small
	count_both --by process
	expect_between "$(total out.csv @scaled '@scope ~ /^large/')" 12000 12240 "large, launched"
	expect_equal "$(cells out.csv 'substr(@scope, 1, 2)')" 'la sm sh'
	count_both -a --by cgroup
	expect_near "$(total out.csv @scaled "@scope == \"/$CONTAINER\"")" 12000 2 "the container's"
	count_both --cgroup other --by cpu
	expect_between "$(total out.csv @scaled '@scope == "0"')" 3000 3150 "CPU 0's"
	expect_between "$(total out.csv @scaled '@scope == "1"')" 1000 1150 "CPU 1's"
}

test_a_setuid_program_keeps_its_arguments() {
	install -o 65534 -m 4755 /tmp/large priv
	"${RECORD[@]}" -a -- sh -c './priv spin 1500; true' >/dev/null
	view processes
	expect_equal "$(cells processes.csv @arguments '@process ~ /^priv/')" './priv spin 1500'
}

test_tracepoints_are_counted() {
	sampletop stat -e 'sched:sched_process_exec,syscalls:sys_enter_madv*' -o out.csv -- \
		sh -c '/tmp/small faults 2560; true' >cpus
	expect_equal "$(cells out.csv @scaled)" '2 40'
}

test_a_sampled_group_gives_columns_or_says_why_not() {
	"${RECORD[@]}" -e '{cpu-clock,page-faults}' -- /tmp/large faults 20000 >cpus 2>err
	sampletop report --limit 5 >out 2>>err
	if [ "$GUEST" = 6.1 ]; then
		expect_match 'sampled separately' err
	else
		expect_match 'page-faults.* Function' out
	fi
}

test_counting_goes_on_after_hotplug() {
	echo 0 >$ONLINE
	sampletop stat -a --by cpu -I 100 -e page-faults -o out.csv -- sh -c '
		for _ in 1 2; do
			echo 1 >$0; sleep 1; taskset -c 1 /tmp/large faults 12000; echo 0 >$0
		done; echo 1 >$0' $ONLINE >cpus
	expect_between "$(total out.csv @scaled '@scope == "1"')" 24000 25500 "CPU 1's faults"
}

test_a_cpu_that_goes_offline_says_so() {
	"${RECORD[@]}" -a -- sh -c 'sleep 1; echo 0 >$0' $ONLINE
	expect_status 1 sampletop stat -C 1 -- true
	echo 1 >$ONLINE
	expect_match 'CPU 1 is offline' err
	view cpus
	expect_equal "$(cells cpus.csv @state)" ' offline'
}

the_lock_comes_first() {
	local posting auditing
	sampletop record -q -F 250 --backend "$1" --off-cpu -- "$BUILD/workloads/contended" 10 >waited
	read -r posting auditing <waited
	sampletop report --event off-cpu --format folded >stacks
	expect_near "$(awk '/;post_entry;/ { all += $NF } END { print all }' stacks)" "$posting" 10 post_entry
	expect_near "$(awk '/;audit_ledger;/ { all += $NF } END { print all }' stacks)" "$auditing" 10 audit_ledger
	expect_match ';pool_wait_for_work;' stacks
	sampletop report --event off-cpu --limit 2 -o ranking.csv
	expect_equal "$(cells ranking.csv @function)" 'post_entry audit_ledger'
	sampletop report --event off-cpu --limit 1 >out
	expect_match 'lock +contended +post_entry' out
}

test_a_contended_lock_through_perf() { the_lock_comes_first perf; }
test_a_contended_lock_through_the_module() { the_lock_comes_first kmod; }

test_with_no_target_it_takes_what_it_may_and_says_which() {
	set_kernel perf_event_paranoid=2
	spawn /tmp/small steady 1000000000000
	spawn setpriv --reuid=65534 --regid=65534 --clear-groups /tmp/large steady 1000000000000
	wait_for pgrep -x large
	"${RECORD[@]}" --duration 1
	as_nobody "$SAMPLETOP" record -q -F 250 --duration 1 -o own.data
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
