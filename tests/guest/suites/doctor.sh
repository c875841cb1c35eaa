#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Causes each problem that doctor knows, and checks that the command it prints fixes it.
# guests: x86-64
# programs: guest/confine guest/next_abi
# order: last
# needs: libc6-dbg procps util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"

# finds VERDICT CHECK REGEX [WRAPPER...]
finds() {
	expect_status "$([ "$1" = ok ] && echo 0 || echo 1)" "${@:4}" sampletop doctor "$2"
	tr -s ' \n' ' ' <out >line
	expect_match "^$1 $2 .*$3" line
}

# fixes VERDICT CHECK REGEX [WRAPPER...]
fixes() {
	finds "$@"
	follow_advice out
	finds ok "$2" '' "${@:4}"
}

# hiding FOLDER COMMAND...
hiding() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -ec 'mount -t tmpfs none "$0"; exec "$@"' "$@"
}

test_root_may_do_everything() {
	set_kernel perf_event_paranoid=3 kptr_restrict=0
	expect_status 0 sampletop doctor sampling kernel system symbols memory
	expect_equal "$(grep -c '^ok ' out)" 5
}

test_changes_nothing() {
	state() { grep -rs . /proc/sys/kernel/{perf_event_{paranoid,mlock_kb},kptr_restrict} /proc/{modules,mounts}; }
	state >before
	mkdir home
	HOME=$PWD/home DEBUGINFOD_URLS=file://$PWD/none expect_status 0 sampletop doctor
	state | diff before -
	expect_equal "$(ls -A home)" ''
}

test_paranoid_levels_one_by_one() {
	set_kernel perf_event_paranoid=3
	expect_status 1 as_nobody sampletop doctor
	expect_match '^- +pmu +not tried' out
	fixes FAILED sampling 'paranoid is 3' as_nobody
	fixes limited kernel 'paranoid is 2' as_nobody
	fixes limited system 'paranoid is 1' as_nobody
}

test_capabilities() {
	set_kernel perf_event_paranoid=3
	finds FAILED sampling 'even with CAP_PERFMON' as_nobody_with perfmon
	finds ok sampling '' as_nobody_with sys_admin
	finds FAILED sampling 'root lacks CAP_SYS_ADMIN' setpriv --bounding-set=-all
	finds FAILED sampling 'root lacks CAP_SYS_ADMIN' unshare --map-root-user
	set_kernel perf_event_paranoid=2
	finds ok system '' as_nobody_with perfmon
	finds limited system 'paranoid is 2' unshare --map-root-user
}

test_seccomp() {
	local answer
	for answer in EPERM ENOSYS kill; do
		finds FAILED sampling 'seccomp.*--cap-add' "$BUILD/guest/confine" $answer
	done
	expect_status 1 "$BUILD/guest/confine" kill sampletop doctor
}

test_a_harmless_filter_is_not_reported() {
	set_kernel perf_event_paranoid=3
	finds FAILED sampling 'paranoid is 3' as_nobody "$BUILD/guest/confine" allow
}

test_kernel_symbols() {
	set_kernel perf_event_paranoid=2 kptr_restrict=2
	fixes limited symbols 'kptr_restrict is 2' env
	fixes limited symbols 'from this user' as_nobody
}

test_locked_memory() {
	set_kernel perf_event_paranoid=2 perf_event_mlock_kb=0
	finds FAILED sampling 'may lock only 0 B' as_nobody prlimit --memlock=0
	set_kernel perf_event_mlock_kb=516
	fixes limited memory '516 KiB a CPU, plus 64' as_nobody prlimit --memlock=65536
	set_kernel perf_event_mlock_kb=516
}

test_no_pmu() {
	finds limited pmu 'no hardware counters'
}

test_kvm() {
	[ "$GUEST" != 6.12-rt ] || skip "KVM does not load on this kernel under emulation"
	set_kernel perf_event_paranoid=2
	fixes limited kvm 'KVM is not running'
	finds limited kvm 'may not read.*sudo' as_nobody
	umount /sys/kernel/tracing
	finds ok kvm 'opened the tracepoint'
	fixes limited kvm 'tracefs is not mounted' setpriv --bounding-set -sys_admin
}

test_module() {
	finds limited module 'not loaded.*modprobe sampletop'
	insmod "$GUEST_MODULE"
	finds ok module 'ABI is 1'
	finds limited module 'CAP_PERFMON.*sudo' as_nobody
	finds ok module '' as_nobody_with perfmon
	finds limited module 'loaded, but /dev/sampletop is missing.*--device' hiding /dev
	rmmod sampletop
}

test_module_of_another_release() {
	insmod "$GUEST_MODULE"
	finds limited module 'has ABI 2, and this program needs 1' "$BUILD/guest/next_abi"
	rmmod sampletop
}

test_debug_info() {
	finds limited debuginfo 'not installed.*libc6-dbg' hiding /usr/lib/debug
	finds ok debuginfo 'found line'
}

# advice_of FILE: the command in a message or a finding.
advice_of() { grep -oE 'sudo sysctl .*' "$1"; }

test_errors_give_the_same_advice() {
	set_kernel perf_event_paranoid=3
	finds FAILED sampling '' as_nobody
	advice_of out >advice
	expect_status 1 as_nobody sampletop record -- true
	advice_of err | diff advice -
	set_kernel perf_event_paranoid=2
	expect_status 1 as_nobody sampletop record -a -- true
	expect_match 'paranoid is 2.*paranoid=0' err
	expect_status 1 "$BUILD/guest/confine" EPERM sampletop record -- true
	expect_match 'seccomp.*--cap-add' err
	expect_status 1 sampletop record --backend kmod -- true
	expect_match 'not loaded.*modprobe sampletop' err
}

# Last, because only a reboot undoes these.
test_with_modules_locked_out() {
	if [ -e /sys/kernel/security/lockdown ]; then
		echo integrity >/sys/kernel/security/lockdown
		expect_status 1 insmod "$GUEST_MODULE"
		finds limited module 'lockdown allows only signed modules.*sampletop-install'
	fi
	set_kernel modules_disabled=1
	finds limited module 'modules_disabled is set'
	finds limited kvm 'loaded during boot' hiding /sys/class/misc
}

run_tests
