#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# KVM guests whose work is known.
# guests: 6.12 6.1 sid debug
# programs: guest/toyvm workloads/shares
# timeout: 400
# clock: slow instructions
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/manual.bash
. "$ROOT/tests/manual.bash"

TOY=$BUILD/guest/toyvm
RECORD=(sampletop record -q -F 331 --call-graph none)
BIG='(@vm ~ /^big \([0-9]+\)$/)'
SMALL='(@vm ~ /^small \([0-9]+\)$/)'

suite_setup() {
	insmod "$GUEST_MODULE"
	modprobe kvm_amd
	"$TOY" symbols >/tmp/toy.map
}

# start_vm MODES [WORD...]: all share CPU 1, so that each vCPU gets the same time
start_vm() {
	rm -f ready
	spawn taskset -c 1 "$TOY" "$1" 600 "${@:2}" >ready
	wait_for test -s ready
}

two_vms_get_their_shares() {
	local guest='@guest_kernel_ns + @guest_user_ns' big small hot cold
	start_vm kk -name guest=big,debug-threads=on
	start_vm k --id small
	sed 's/guest_/tiny_/; s/$/\r/; 1i\\r' /tmp/toy.map >small.map
	"${RECORD[@]}" --backend "$1" -a --duration 5 --guest-symbols big=/tmp/toy.map --guest-symbols small=small.map
	end_jobs
	view vms
	big=$(total vms.csv "$guest" "$BIG") small=$(total vms.csv "$guest" "$SMALL")
	echo "time in the guests: $big and $small"
	expect_between $((100 * big / (big + small))) 60 73 "the big one's share"
	expect_between "$(total vms.csv @guest_kernel_percent "$BIG")" 20 100 "its share in the guest"
	expect_equal "$(cells vms.csv @top_function '@kind == "vm"')" 'guest_hot tiny_hot'
	expect_equal "$(cells vms.csv @vcpu '@kind == "vcpu"')" '0 1 0'
	expect_near "$(total vms.csv @waiting_ns "$BIG")" "$((2 * $(total vms.csv @waiting_ns "$SMALL")))" 15 "its wait for a CPU"
	sampletop report --vm big -o functions.csv
	hot=$(total functions.csv @self_samples '@function == "guest_hot"')
	cold=$(total functions.csv @self_samples '@function == "guest_cold"')
	expect_between $((100 * hot / (hot + cold))) 62 88 "the share of guest_hot"
	expect_no_match tiny_ functions.csv
	view counters --by vm
	expect_near "$(total counters.csv @scaled '@event == "cpu-clock" && (@scope ~ /^big/)')" \
		"$((2 * $(total counters.csv @scaled '@event == "cpu-clock" && (@scope ~ /^small/)')))" 10 "its count"
}

test_two_to_one_through_perf() { two_vms_get_their_shares perf; }
test_two_to_one_through_the_module() { two_vms_get_their_shares kmod; }

test_one_vm_by_name_with_its_modes_and_no_symbols() {
	start_vm k -name small
	start_vm ku -name big
	"${RECORD[@]}" --vm ' BIG ' --duration 2
	expect_status 1 sampletop stat --vm bog -- true
	end_jobs
	view vms
	expect_equal "$(cells vms.csv @pid '@kind == "vm"')" $!
	expect_equal "$(cells vms.csv '(@guest_kernel_ns > 0) (@guest_user_ns > 0)' '@kind == "vcpu"')" '10 01'
	expect_match '0x.*ffff8001' <(cells vms.csv @top_function '@kind == "vcpu" && @vcpu == 0')
	sampletop report --view vms >out
	expect_match '[-]-guest-symbols' out
	expect_match "no VM 'bog': those running are small \([0-9]+\), big \([0-9]+\)" err
}

test_vms_of_one_name_come_and_go_and_never_merge() {
	local made
	start_vm '' -name idle # exits are counted from when the first VM is found
	"${RECORD[@]}" -a -- sh -c '"$0" k 2 -name twin >first & "$0" k 3 -name twin >second; "$0" k 1 >third' "$TOY"
	view vms
	expect_equal "$(cells vms.csv @state '@kind == "vm" && @vm ~ /^twin/')" 'ended ended'
	expect_equal "$(cells vms.csv @state '@kind == "vm" && @vm ~ /^toyvm/')" ended
	made=$(($(tail -qn 1 first second third | paste -sd+)))
	expect_between "$(total vms.csv @exits '@vm == "io"')" "$made" $((made * 11 / 10 + 10)) "exits for I/O"
}

test_stat_splits_counts_by_vm() {
	start_vm kk -name big
	start_vm k -name small
	sampletop stat -a --by vm -e cpu-clock --duration 3 -o out.csv
	end_jobs
	expect_equal "$(total out.csv 1)" 2
	expect_near "$(total out.csv @scaled '@scope ~ /^big/')" "$((2 * $(total out.csv @scaled '@scope ~ /^small/')))" 15
}

test_the_guide_to_a_noisy_vm() {
	start_vm k -name web
	cp /tmp/toy.map kallsyms
	run_guide 'A NOISY VM'
	expect_match '^web \(' out
	expect_match ' 0 +guest_hot' out
}

run_tests
