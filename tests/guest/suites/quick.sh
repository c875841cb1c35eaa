#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The main cases of the module and of KVM guests, for `make check`. The other suites go deeper.
# programs: guest/known guest/toyvm
# clock: instructions
# cpus: 1
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"

suite_setup() { insmod "$GUEST_MODULE"; }

test_the_module_gives_each_fault_its_whole_stack() {
	sampletop record --backend kmod -e page-faults:u -c 1 -- "$KNOWN" stacks 0 3 2>summary
	expect_match 'Samples:.*\(kmod\)' summary
	sampletop report --format folded --no-inline >folded
	leaf_stacks folded >stacks
	cat stacks
	grep -E '(deep|sparse)_leaf' stacks | diff - <(sort <<<"${LARGE_STACKS//_leaf/_leaf 3}")
	expect_equal "$(folded_count 'coroutine;coroutine_leaf ' stacks)" 3
	expect_equal "$(folded_count 'handler;handler_leaf ' stacks)" 3
}

# Each vCPU does the same work. Time is sampled by the module, which is chosen because it is loaded.
test_statistical_two_kvm_guests() {
	local big small hot cold
	modprobe kvm_amd
	"$TOY" symbols >toy.map
	start_vm big kk -name guest=big
	big=$!
	start_vm small k -name small
	small=$!
	sampletop record -c "$PERIOD" --call-graph none -a --guest-symbols toy.map -- \
		"${RUN_VMS[@]}" big small 2>summary
	expect_match 'Samples:.*\(kmod\)' summary
	view vms
	expect_equal "$(cells vms.csv '@vm ":" @top_function' '@kind == "vm"')" \
		"big ($big):guest_hot small ($small):guest_hot"
	expect_equal "$(total vms.csv @exits '@vm == "io"')" 3
	sampletop report --format folded >stacks
	big=$(total vms.csv "@guest_kernel_ns / $PERIOD" '@kind == "vm" && @vm ~ /^big/')
	hot=$(folded_count guest_hot stacks) cold=$(folded_count guest_cold stacks)
	expect_timer_share kmod "$big" $((hot + cold)) 66.667 4 "the big VM"
	expect_timer_share kmod "$hot" $((hot + cold)) 75 7 guest_hot
}

test_doctor_finds_the_module() {
	expect_status 0 sampletop doctor module
	expect_match '^ok +module +opened /dev/sampletop' out
}

run_tests
