#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A real Linux guest, of the same kernel as its host, with no file or flag that names its symbols.
# tests/guest/kernels/6.12.sh runs it on 6.12 too.
# guests: 6.1 sid
# programs: guest/guest_leaves
# memory: 1536
# timeout: 1800
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"
# shellcheck source=tests/guest/linux_guest.bash
. "$ROOT/tests/guest/linux_guest.bash"

INNER=/tmp/inner
RECORD=(sampletop record -q -F 200 --vm web)

TIME_LIMIT=900

suite_setup() {
	cd $INNER || return
	until grep -qs working console; do sleep 1; done
	linux_guest_kallsyms >kallsyms
}

# check_names KALLSYMS: of the samples in the guest's kernel, prints how many have a name that the
# file has for their address, how many have another, and how many have none.
check_names() {
	"$BUILD/guest/guest_leaves" sampletop.data | sed 's/ / ~ /' | LC_ALL=C sort |
		LC_ALL=C sort -m -s -k1,1 "$1" - | awk '
			$2 != "~" { names = ($1 "" == at ? names : " ") $3 " "; at = $1 ""; next }
			$3 ~ /^\[guest\]/ { none++; next }
			index(names, " " $3 " ") { right++; next }
			{ wrong++ }
			END { print right + 0, wrong + 0, none + 0 }'
}

functions_are_named() {
	local right wrong none
	"${RECORD[@]}" --backend "$1" --duration 5
	read -r right wrong none < <(check_names $INNER/kallsyms)
	echo "$right named as in its kallsyms, $wrong otherwise, $none not at all"
	expect_equal "$wrong" 0
	expect_between $((100 * right / (right + none))) 99 100 "the percentage that is named"
	view vms
	expect_equal "$(cells vms.csv @vm '@kind == "vm"')" "web ($VMM)"
	expect_match ';chacha' <(sampletop report --format folded)
	expect_between "$(total vms.csv @exits '@kind == "vm"')" 1 1e9 exits
}

test_its_kernels_functions_are_named_through_perf() { functions_are_named perf; }
test_its_kernels_functions_are_named_through_the_module() { functions_are_named kmod; }

# The nanoseconds that the guest has counted for its reader and its spinner.
guest_accounts() { sed -n 's/.* used \(.*\) \..*/\1/p' $INNER/console | tail -n 1; }

test_statistical_stacks_and_processes() {
	local reader spinner before after share ours row all whole
	read -r reader spinner _ < <(sed -n 's/.* working //p' $INNER/console)
	read -ra before < <(guest_accounts)
	"${RECORD[@]}" --backend kmod --guest-stacks --duration 30
	read -ra after < <(guest_accounts)
	cp sampletop.data /out/stacks.data
	if [ "$GUEST" = sid ]; then # its KVM gives other modules no registers
		expect_match 'no callers or process' <(sampletop report --view health)
		return
	fi

	view vms
	expect_equal "$(cells vms.csv @vm "@guest_pid == $reader")" "dd ($reader)"
	expect_equal "$(cells vms.csv @vm "@guest_pid == $spinner")" "spinner ($spinner)"
	expect_equal "$(cells vms.csv @top_function "@guest_pid == $spinner")" '[guest user code]'
	# Both sides give shares of what these two used.
	all=$(total vms.csv @samples "@guest_pid == $reader || @guest_pid == $spinner")
	for row in 0:"$reader" 1:"$spinner"; do
		share=$((100 * (after[${row%:*}] - before[${row%:*}]) /
			(after[0] - before[0] + after[1] - before[1])))
		ours=$(total vms.csv "100 * @samples / $all" "@guest_pid == ${row#*:}")
		echo "pid ${row#*:} has $ours% of $all samples, and $share% by the guest's own accounts"
		expect_between "$ours" $((share - 10)) $((share + 10)) "its share"
	done

	sampletop report --guest-process "$reader" --format folded --weight samples |
		grep -vF '[guest user code]' >stacks
	all=$(folded_count . stacks)
	whole=$(folded_count entry_SYSCALL_64 stacks)
	echo "$whole of the reader's $all kernel stacks reach the system call's entry"
	expect_between $((100 * whole / all)) 90 100 "that percentage"
	expect_match "web[^;]*;dd \($reader\)[^;]*;entry_SYSCALL_64[^;]*;do_syscall_64[^;]*;.*vfs_read" stacks

	expect_between "$(total vms.csv @exit_ns '@kind == "vm"')" 1 1e12 "the time of its exits"
	expect_match '[a-z]_[a-z]' <(cells vms.csv @top_function '@kind == "exit"')
}

# This one comes last. A reset clears no memory, so the first kernel is still there when the second one runs.
test_when_it_is_reset_it_gets_the_new_kernels_names_and_no_stale_ones() {
	local first second
	"${RECORD[@]}" -F 50 --backend kmod --call-graph none -- sh -c "
		sleep 5
		echo system_reset >$INNER/monitor.in
		until [ \$(grep -c working $INNER/console) = 2 ]; do sleep 1; done
		sleep 5"
	(cd $INNER && linux_guest_kallsyms) >kallsyms
	read -ra first < <(check_names $INNER/kallsyms)
	read -ra second < <(check_names kallsyms)
	echo "named by the first kernel: ${first[0]}; by the second: ${second[0]}; by neither: ${first[2]}"
	expect_between "${first[0]}" 1 1e9 "the first kernel's samples"
	expect_between "${second[0]}" 1 1e9 "the second kernel's samples"
	expect_between $((first[0] + second[0])) $((first[0] + first[1])) 1e9 "the names that are right"
	expect_match 'VM web: it rebooted' <(sampletop report --view vms)
}

insmod "$GUEST_MODULE" && modprobe kvm_amd && mkdir $INNER || exit
(cd $INNER && linux_guest_run web pti=on) &
VMM=$!
trap 'kill "$VMM"' EXIT
(run_tests)
