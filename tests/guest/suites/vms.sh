#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# KVM guests whose work is known.
# guests: 6.12 6.1 sid debug
# programs: guest/toyvm workloads/shares
# timeout: 400
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/manual.bash
. "$ROOT/tests/manual.bash"

TOY=$BUILD/guest/toyvm
RECORD=(sampletop record -q -F 499 --call-graph none)
BIG='(.vm | test("^big \\(\\d+\\)$"))'
SMALL='(.vm | test("^small \\(\\d+\\)$"))'

suite_setup() {
	insmod "$GUEST_MODULE"
	modprobe kvm_amd
	cp "$BUILD/workloads/shares" "$SUITE_TMP"
	"$TOY" symbols >/tmp/toy.map
}

# start_vm MODES [WORD...]: all share CPU 1, so that each vCPU gets the same time
start_vm() {
	rm -f ready
	spawn taskset -c 1 "$TOY" "$1" 600 "${@:2}" >ready
	wait_for test -s ready
}

two_vms_get_their_shares() {
	local guest='guest_kernel_ns + .guest_user_ns' hot cold
	start_vm kk -name guest=big,debug-threads=on
	start_vm k --id small
	sed 's/guest_/tiny_/; s/$/\r/; 1i\\r' /tmp/toy.map >small.map
	"${RECORD[@]}" --backend "$1" -a --duration 4 --guest-symbols big=/tmp/toy.map --guest-symbols small=small.map
	view vms
	expect_near "$(total vms.json "$guest" "$BIG")" "$((2 * $(total vms.json "$guest" "$SMALL")))" 10 "the big one's time"
	expect_between "$(total vms.json guest_kernel_percent "$BIG")" 60 100 "its share in the guest"
	expect_equal "$(cells vms.json top_function '.kind == "vm"' | xargs)" 'guest_hot tiny_hot'
	expect_equal "$(cells vms.json vcpu '.kind == "vcpu"' | xargs)" '0 1 0'
	expect_between "$(total vms.json waiting_ns "$SMALL")" 2e9 3.4e9 "its wait for a CPU"
	sampletop report --vm big -o functions.json
	hot=$(total functions.json self_samples '.function == "guest_hot"')
	cold=$(total functions.json self_samples '.function == "guest_cold"')
	expect_between $((100 * hot / (hot + cold))) 68 82 "the share of guest_hot"
	expect_no_match tiny_ functions.json
	view counters --by vm
	expect_near "$(total counters.json scaled '.event == "cpu-clock" and (.scope | test("^big"))')" \
		"$((2 * $(total counters.json scaled '.event == "cpu-clock" and (.scope | test("^small"))')))" 10 "its count"
}

test_two_to_one_through_perf() { two_vms_get_their_shares perf; }
test_two_to_one_through_the_module() { two_vms_get_their_shares kmod; }

test_one_vm_by_name_with_its_modes_and_no_symbols() {
	start_vm k -name small
	start_vm ku -name big
	"${RECORD[@]}" --vm ' BIG ' --duration 2
	view vms
	expect_equal "$(cells vms.json pid '.kind == "vm"')" $!
	expect_between "$(total vms.json guest_kernel_percent '.kind == "vcpu" and .vcpu == 0')" 60 100
	expect_between "$(total vms.json guest_user_percent '.kind == "vcpu" and .vcpu == 1')" 60 100
	expect_match '0x.*ffff8001' <(cells vms.json top_function '.kind == "vcpu" and .vcpu == 0')
	expect_match '[-]-guest-symbols' vms.json
	expect_status 1 sampletop stat --vm bog -- true
	expect_match "no VM 'bog': those running are small \([0-9]+\), big \($!\)" err
}

test_vms_of_one_name_come_and_go_and_never_merge() {
	"${RECORD[@]}" -a -- sh -c '"$0" k 2 -name twin >first & "$0" k 3 -name twin >second; "$0" k 1 >third' "$TOY"
	view vms
	expect_equal "$(cells vms.json 'vm + .state' '.kind == "vm"' | sed 's/([0-9]*)//' | sort | xargs)" \
		'toyvm ended twin ended twin ended'
	# The first few exits of the first VM come before it is found.
	expect_near "$(total vms.json exits '.vm == "io"')" "$(cat first second third | awk '{ all += $1 } END { print all }')" 10 "exits for I/O"
}

test_stat_splits_counts_by_vm() {
	start_vm kk -name big
	start_vm k -name small
	sampletop stat -a --by vm -e cpu-clock --duration 1.5 -o out.json
	expect_equal "$(cells out.json scope | wc -l)" 2
	expect_near "$(total out.json scaled '.scope | test("^big")')" "$((2 * $(total out.json scaled '.scope | test("^small")')))" 10
}

test_the_guide_to_a_noisy_vm() {
	start_vm k -name web
	cp /tmp/toy.map kallsyms
	run_guide 'A NOISY VM'
	expect_match '^web \(' out
	expect_match ' 0 +guest_hot' out
}

run_tests
