#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# KVM guests whose work is known.
# guests: 6.12 6.1 sid debug
# programs: guest/toyvm workloads/shares
# clock: instructions
# cpus: 1
# shellcheck disable=SC2016 # the shells that are profiled expand these
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/manual.bash
. "$ROOT/tests/manual.bash"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"

# Samples without stacks cost less, and at 4 ms a round has too few to check its shares.
[ "$GUEST" != debug ] || PERIOD=2000000
RECORD=(sampletop record -q -c "$PERIOD" --call-graph none)

suite_setup() {
	insmod "$GUEST_MODULE"
	modprobe kvm_amd
	"$TOY" symbols >/tmp/toy.map
}

# start_busy_vm MODES [WORD...]: one that runs until the test ends
start_busy_vm() {
	rm -f ready
	mkfifo ready
	spawn "$TOY" "$1" 100000000 "${@:2}" 1<>ready
	read -r _ <ready
}

# scheduler_totals PID: the kernel's own account of its threads: nanoseconds waited for a CPU, and
# context switches
scheduler_totals() {
	awk 'FILENAME ~ /schedstat/ { waited += $2 } /ctxt_switches/ { switches += $2 }
		END { printf "%.0f %d\n", waited, switches }' "/proc/$1/task/"*/{schedstat,status}
}

# Each vCPU does the same work, so the big VM has twice the small one's.
two_vms_get_their_shares() {
	local big small hot before after row='@kind == "vm" && @vm ~ /^big \([0-9]+\)$/'
	start_vm big kk -name guest=big,debug-threads=on
	big=$!
	start_vm small k --id small
	sed 's/guest_/tiny_/; s/$/\r/; 1i\\r' /tmp/toy.map >small.map
	read -ra before < <(scheduler_totals $big)
	"${RECORD[@]}" --backend "$1" -a --guest-symbols big=/tmp/toy.map --guest-symbols small=small.map \
		-- "${RUN_VMS[@]}" big small
	read -ra after < <(scheduler_totals $big)

	view vms
	expect_equal "$(cells vms.csv @top_function '@kind == "vm"')" 'guest_hot tiny_hot'
	expect_equal "$(cells vms.csv @vcpu '@kind == "vcpu"')" '0 1 0'
	expect_equal "$(total vms.csv @guest_user_ns '@kind == "vm"')" 0
	view counters --by vm
	expect_near "$(total vms.csv @waiting_ns "$row")" $((after[0] - before[0])) 0.01 "its wait for a CPU"
	expect_equal "$(total counters.csv @scaled '@event == "context-switches" && (@scope ~ /^big/)')" \
		$((after[1] - before[1]))

	big=$(total vms.csv "@guest_kernel_ns / $PERIOD" "$row")
	small=$(total vms.csv "@guest_kernel_ns / $PERIOD" '@kind == "vm" && @vm ~ /^small/')
	expect_timer_share "$1" "$big" $((big + small)) 66.667 4 "the big VM"
	sampletop report --vm big --format folded --weight samples >stacks
	expect_no_match tiny_ stacks
	hot=$(folded_count guest_hot stacks)
	expect_equal "$(folded_count 'guest_(hot|cold|main)' stacks)" "$big"
	expect_timer_share "$1" "$hot" "$big" 75 4 guest_hot
}

test_two_to_one_through_perf() { two_vms_get_their_shares perf; }
test_statistical_two_to_one_through_the_module() { two_vms_get_their_shares kmod; }

test_one_vm_by_name_with_its_modes_and_no_symbols() {
	start_busy_vm k -name small
	start_busy_vm ku -name big
	"${RECORD[@]}" --vm ' BIG ' --duration 0.2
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

# With no input, a VM runs its round and ends. Each vCPU exits once for I/O.
test_vms_of_one_name_come_and_go_and_never_merge() {
	start_busy_vm '' -name idle # exits are counted from when the first VM is found
	"${RECORD[@]}" -c $((PERIOD * 10)) -a -- sh -c '"$0" k once -name twin & "$0" kk once -name twin; wait
		"$0" k once' "$TOY" </dev/null >printed
	view vms
	expect_equal "$(cells vms.csv @state '@kind == "vm" && @vm ~ /^twin/')" 'ended ended'
	expect_equal "$(cells vms.csv @state '@kind == "vm" && @vm ~ /^toyvm/')" ended
	expect_equal "$(total vms.csv @exits '@vm == "io"')" 4
}

test_stat_splits_counts_by_vm() {
	start_vm big kk -name big
	start_vm small k -name small
	sampletop stat -a --by vm -e kvm:kvm_pio -o out.csv -- "${RUN_VMS[@]}" big small
	expect_equal "$(cells out.csv 'substr(@scope, 1, 3) @scaled')" 'big2 sma1'
}

test_the_guide_to_a_noisy_vm() {
	start_busy_vm k -name web
	cp /tmp/toy.map kallsyms
	run_guide 'A NOISY VM'
	expect_match '^web \(' out
	expect_match ' 0 +guest_hot' out
}

run_tests
