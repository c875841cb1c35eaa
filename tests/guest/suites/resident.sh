#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The memory of the whole system and of a cgroup: peaks from exit records, limits and OOM kills.
# guests: 6.12 6.1 sid
# programs: workloads/resident
# clock: instructions
# shellcheck disable=SC2016 # the shell that joins the cgroup expands these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"

RECORD=(sampletop record -q -F 19 -e cpu-clock:u --call-graph none --no-source)
RESIDENT=$BUILD/workloads/resident

test_every_process_has_its_exact_peak_however_brief() {
	"${RECORD[@]}" -a -- "$RESIDENT" child anonymous 40 free peak >maxrss
	view processes --comm resident
	expect_equal "$(cells processes.csv @peak_is_lower_bound)" '0 0'
	expect_near "$(total processes.csv @peak_rss_bytes '@peak_rss_bytes > 20e6')" "$(<maxrss)" 5 "the child's peak"
	view memory
	expect_equal "$(cells memory.csv @limit_bytes '@kind == "system" && !seen++')" \
		$(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) * 1024))
}

test_a_cgroup_has_its_parents_limit_and_its_oom_kill() {
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p /sys/fs/cgroup/tight/inner
	echo +memory >/sys/fs/cgroup/tight/cgroup.subtree_control
	echo 24M >/sys/fs/cgroup/tight/memory.max
	dmesg -n 1 # the kernel's report of the kill has a stack trace
	"${RECORD[@]}" --cgroup tight/inner -- sh -c '
		(echo 0 >/sys/fs/cgroup/tight/inner/cgroup.procs && exec "$0" anonymous 40) || true' "$RESIDENT"
	dmesg -n 5
	view memory
	expect_equal "$(total memory.csv @oom_kills '@kind == "cgroup"')" 1
	expect_equal "$(cells memory.csv @limit_bytes '@kind == "cgroup" && !seen++')" $((24 << 20))
	sampletop report --view processes >text 2>&1
	expect_match '^Cgroup memory: .* of 24.0 MiB used, .*1 OOM kill\.' text
	rmdir /sys/fs/cgroup/tight/inner /sys/fs/cgroup/tight
	echo -memory >/sys/fs/cgroup/cgroup.subtree_control
}

run_tests
