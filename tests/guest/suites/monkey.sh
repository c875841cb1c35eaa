#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Gives the module random commands from several threads. It runs on the host's clock, so that the
# CPUs really run side by side.
# guests: x86-64
# programs: guest/monkey
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

test_random_commands_get_errors_and_no_warning() {
	insmod "$GUEST_MODULE"
	"$BUILD/guest/monkey" 1 2500
	rmmod sampletop
}

run_tests
