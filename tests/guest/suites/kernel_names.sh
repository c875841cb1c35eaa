#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Names in a real kernel: its modules, BPF programs, and a System.map that KASLR has left behind.
# guests: 6.12 6.1 sid
# programs: guest/filter symbols/inspect
# clock: instructions
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

# Both are loaded after sampling began.
test_module_and_bpf_program() {
	sampletop record -F 2000 -- sh -c "dd if=/dev/zero of=/dev/null bs=1M count=20 &&
		modprobe brd rd_nr=1 rd_size=65536 && sleep 2 &&
		dd if=/dev/zero of=/dev/ram0 bs=1M count=24 oflag=direct &&
		$BUILD/guest/filter 50"
	sampletop report --by module,function --format csv >functions
	expect_match '^\[brd\],brd_' functions
	expect_match '^\[bpf\],bpf_prog_[0-9a-f]+_slow_filter,[0-9]{2}' functions
	sampletop report --comm filter --format folded >stacks
	expect_match ';main;syscall;.*_sys_bpf.*slow_filter_\[k\]' stacks
}

# This kernel stands in for a guest's. With kallsyms hidden, its samples show their addresses.
test_slide_is_found_from_samples() {
	local text
	grep '^ffffffff.* [tTwW] [^[]*$' /proc/kallsyms >kallsyms
	text=$(grep -m1 ' _stext$' kallsyms | cut -c9-11)
	# The map is of the same kernel at another address. Addresses are moved in steps of 2 MiB.
	awk -v by=$((0x$text == 0x810 ? 2 : 0x810 - 0x$text)) 'BEGIN { for (i = 2048; i < 4096; i++)
		moved[sprintf("%x", i)] = sprintf("ffffffff%x", i + by) }
		{ print moved[substr($0, 9, 3)] substr($0, 12) }' kallsyms >System.map
	echo 2 >/proc/sys/kernel/kptr_restrict
	sampletop record -e cpu-clock:k -c 100000 --call-graph none -- ls -lR /sys/devices/system >listing
	echo 0 >/proc/sys/kernel/kptr_restrict
	sampletop report --format folded | sed -n 's/.*;\[kernel\]+0x\([0-9a-f]*\)_.*/\1/p' >addresses
	"$BUILD/symbols/inspect" guest kallsyms <addresses >true-names
	"$BUILD/symbols/inspect" guest System.map <addresses >names
	expect_match 'kernfs_' true-names
	cmp true-names names
}

run_tests
