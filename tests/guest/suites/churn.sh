#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# guests: all
# programs: guest/churn
# timeout: 900
# clock: instructions
# append: kmemleak=on rcupdate.rcu_expedited=1
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/module.bash
. "$ROOT/tests/guest/module.bash"

GROUP=/sys/fs/cgroup/churn

# The kernel memory charged to the group, which has all that the module allocates for it.
charged() {
	echo 2 >/proc/sys/vm/drop_caches
	awk '$1 == "kernel" { print $2 }' $GROUP/memory.stat
}

churn() { (echo 0 >$GROUP/cgroup.procs && exec "$BUILD/guest/churn" module.ko "$1"); }

# Freeing waits for RCU, and the statistics for a periodic flush.
charge_is_below() { [ "$(charged)" -lt "$1" ]; }

test_200_rounds_leak_nothing() {
	cp "$GUEST_MODULE" module.ko
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $GROUP
	churn 200
	echo "$SECONDS s, charged $(charged)"
	# The smallest thing to leak, a context or a ring's head, would add 200 times 64 bytes.
	PATIENCE=30 wait_for charge_is_below 12800
	expect_no_match 'sampletop|on_timer' /proc/timer_list
	insmod module.ko
	module_unload
}

run_tests
