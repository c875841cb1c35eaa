#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The names of a kernel module and of a BPF program, both loaded after sampling began.
# guests: 6.12 6.1 sid
# programs: guest/filter
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

test_module_and_bpf_program() {
	sampletop record -F 500 -- sh -c "dd if=/dev/zero of=/dev/null bs=1M count=200 &&
		modprobe brd rd_nr=1 rd_size=65536 && sleep 2 &&
		for i in 1 2 3 4; do dd if=/dev/zero of=/dev/ram0 bs=4k count=4000 oflag=direct; done &&
		$BUILD/guest/filter 4000"
	sampletop report --by module,function --format csv >functions
	expect_match '^\[brd\],brd_' functions
	expect_match '^\[bpf\],bpf_prog_[0-9a-f]+_slow_filter,[0-9]{3}' functions
	sampletop report --comm filter --format folded >stacks
	expect_between "$(folded_share ';main;syscall;.*_sys_bpf.*slow_filter_\[k\]' stacks)" 60 100
}

run_tests
