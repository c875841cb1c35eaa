#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Names in a real kernel: its modules, BPF programs, and a System.map that KASLR has left behind.
# guests: 6.12 6.1 sid
# programs: guest/filter symbols/inspect
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

# Both are loaded after sampling began.
test_module_and_bpf_program() {
	sampletop record -F 250 -- sh -c "dd if=/dev/zero of=/dev/null bs=1M count=20 &&
		modprobe brd rd_nr=1 rd_size=65536 && sleep 2 &&
		dd if=/dev/zero of=/dev/ram0 bs=4k count=1000 oflag=direct &&
		$BUILD/guest/filter 3000"
	sampletop report --by module,function --format csv >functions
	expect_match '^\[brd\],brd_' functions
	expect_match '^\[bpf\],bpf_prog_[0-9a-f]+_slow_filter,[0-9]{2}' functions
	sampletop report --comm filter --format folded >stacks
	expect_between "$(folded_share ';main;syscall;.*_sys_bpf.*slow_filter_\[k\]' stacks)" 20 100
}

# This kernel stands in for a guest's. With kallsyms hidden, its samples show their addresses.
test_slide_is_found_from_samples() {
	local text
	grep -v '\[' /proc/kallsyms | grep '^ffffffff.* [tTwW] ' >kallsyms
	text=$(awk '$3 == "_stext" { print substr($1, 9) }' kallsyms)
	[ "$text" != 81000000 ] || skip "this kernel was not moved"
	perl -pe "s/^ffffffff(\\S+)/sprintf 'ffffffff%08x', hex(\$1) - 0x$text + 0x81000000/e" kallsyms >System.map
	echo 2 >/proc/sys/kernel/kptr_restrict
	sampletop record -F 500 --call-graph none -- sh -c 'for i in 1 2 3; do ls -lR /sys/devices/system; done | wc'
	echo 0 >/proc/sys/kernel/kptr_restrict
	sampletop report --format folded | sed -n 's/.*;\[kernel\]+0x\([0-9a-f]*\)_.*/\1/p' >addresses
	expect_between "$(wc -l <addresses)" 100 100000
	"$BUILD/symbols/inspect" guest kallsyms <addresses >true-names
	"$BUILD/symbols/inspect" guest System.map <addresses >names
	expect_between "$(grep -c '+0x' true-names)" 0 20
	cmp true-names names
}

run_tests
