#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# On the host's clock, so that the CPUs really run side by side.
# guests: x86-64
# programs: guest/monkey
# append: rcupdate.rcu_expedited=1
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

test_random_commands_get_errors_and_no_warning() {
	insmod "$GUEST_MODULE"
	"$BUILD/guest/monkey" 1 2500
	rmmod sampletop
}

run_tests
