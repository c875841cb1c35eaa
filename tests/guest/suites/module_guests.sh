#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the module reads of a KVM guest, and the time and address of its exits.
# guests: 6.12 6.1 sid debug
# programs: guest/guest_state guest/toyvm
# clock: instructions
# cpus: 1
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/cases.bash
. "$ROOT/tests/guest/cases.bash"

suite_setup() {
	insmod "$GUEST_MODULE"
	modprobe kvm_amd
}

add_cases guest_state

run_tests
