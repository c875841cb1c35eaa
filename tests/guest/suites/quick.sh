#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The main cases of the module and of KVM guests, for `make check`. The other suites go deeper.
# programs: guest/known guest/toyvm guest/guest_state workloads/convoy
# clock: instructions
# cpus: 1
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"
# shellcheck source=tests/guest/wakers.bash
. "$ROOT/tests/guest/wakers.bash"

suite_setup() { insmod "$GUEST_MODULE"; }

test_the_module_samples_each_fault_with_its_stack() {
	start_faults 40
	sampletop record --backend kmod -e page-faults:u -c 1 -p $! -- "${RUN_FAULTS[@]}" $! 2>summary
	expect_match 'Samples: +40 of .*\(kmod\), stacks 100\.0% complete' summary
	sampletop report --format folded --weight samples --no-inline | sed 's/;_start;.*;main;/;_start;main;/' | sort >stacks
	diff stacks - <<-'END'
		known;_start;main;run_faults;often;touch 30
		known;_start;main;run_faults;seldom;touch 10
	END
}

# Each leaf runs for four periods, and no interval of the timer is longer than one and a half.
test_the_module_copies_large_stacks_whole() {
	sampletop record -q --backend kmod -e cpu-clock:u -c 5000000 -- "$KNOWN" stacks 5000000 4
	sampletop report --format folded --weight samples --no-inline >stacks
	expect_whole_large_stacks stacks
}

test_the_module_names_the_holder_of_a_lock() { the_holder_of_a_lock_ends_the_longest_wait kmod; }

test_the_module_reads_a_guests_stacks_and_task() {
	modprobe kvm_amd
	"$BUILD/guest/guest_state" an_exception_in_an_interrupt_in_a_task
	"$BUILD/guest/guest_state" user_mode_shows_its_task_and_nothing_else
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
	sampletop report --format folded --weight samples >stacks
	big=$(total vms.csv "@guest_kernel_ns / $PERIOD" '@kind == "vm" && @vm ~ /^big/')
	hot=$(folded_count guest_hot stacks) cold=$(folded_count guest_cold stacks)
	expect_timer_share kmod "$big" $((hot + cold)) 66.667 4 "the big VM"
	expect_timer_share kmod "$hot" $((hot + cold)) 75 7 guest_hot
}

test_doctor_finds_the_module() {
	expect_status 0 sampletop doctor module
	expect_match '^ok +module +opened /dev/sampletop' out
}

# Such a kernel has no /proc/modules, and here neither the module nor KVM.
test_doctor_advises_no_module_on_a_kernel_without_modules() {
	mkdir real
	# shellcheck disable=SC2016 # the inner shell expands them
	expect_status 1 unshare --mount sh -ec 'mount -t proc proc real
		for folder in /proc /dev /sys/module /sys/class/misc; do mount -n -t tmpfs none $folder; done
		ln -s "$PWD/real/self" "$PWD/real/sys" /proc
		exec "$0" doctor module kvm' "$SAMPLETOP"
	tr -s ' \n' ' ' <out >line
	expect_match 'module .*cannot load modules.*CONFIG_MODULES.* kvm .*CONFIG_KVM' line
	expect_no_match 'modprobe|insmod|make kmod' line
}

run_tests
