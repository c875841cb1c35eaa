#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Loads, uses and unloads the module many times, amid forks and CPU hotplug, and looks for leaks.
# guests: all
# programs: guest/churn
# timeout: 900
# clock: instructions
# order: last
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

GROUP=/sys/fs/cgroup/churn

# The kernel memory charged to the group, which has all that the module allocates for it.
charged() {
	echo 2 >/proc/sys/vm/drop_caches
	awk '$1 == "kernel" { print $2 }' $GROUP/memory.stat
}

churn() { (echo 0 >$GROUP/cgroup.procs && exec "$BUILD/guest/churn" module.ko "$1"); }

# Freeing waits for RCU, and the statistics for a periodic flush.
charge_is_below() { [ "$(charged)" -lt "$1" ]; }

# A round takes up to a second, so the full 200 are left to `make check-kernels`.
case $GUEST in
6.12 | arm64 | debug) ROUNDS=20 ;;
*) ROUNDS=200 ;;
esac

test_rounds_of_load_kill_and_unload_leak_nothing() {
	cp "$GUEST_MODULE" module.ko
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $GROUP
	churn $ROUNDS
	# The smallest thing to leak, the head of a ring, would add 64 bytes several times a round.
	wait_for charge_is_below 12800
	expect_no_match 'sampletop|on_timer' /proc/timer_list
}

run_tests
