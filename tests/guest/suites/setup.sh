#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The last step of `make run`, for a plain user on a kernel that forbids profiling.
# guests: 6.12
# programs: guest/known
# clock: instructions
# needs: sudo
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/users.bash
. "$ROOT/tests/guest/users.bash"

# Copies, because other users may not be able to read the source tree.
suite_setup() {
	mkdir -p /etc/pam.d /tmp/build/workloads
	printf '%s sufficient pam_permit.so\n' auth account session >/etc/pam.d/sudo
	echo 'nobody ALL=NOPASSWD: ALL' >/etc/sudoers
	cp "$ROOT/.ci/demo" /tmp
	cp "$SAMPLETOP" /tmp/build
	cp "$BUILD/guest/known" /tmp
	# The real demo computes for seconds, which is long under emulation.
	printf '#!/bin/sh\nexec /tmp/known steady 1000000 50\n' >/tmp/build/workloads/demo
	chmod +x /tmp/build/workloads/demo
}

test_it_says_so_and_goes_through_sudo() {
	expect_equal "$(sysctl -n kernel.perf_event_paranoid)" 3
	BUILD=/tmp/build expect_status 0 as_nobody /tmp/demo
	expect_match 'paranoid is 3' err
	expect_match 'through sudo' err
	expect_match '% .* known +burn' out
	expect_equal "$(sysctl -n kernel.perf_event_paranoid)" 3
}

test_where_it_is_allowed_there_is_no_sudo() {
	set_kernel perf_event_paranoid=2
	BUILD=/tmp/build expect_status 0 as_nobody /tmp/demo
	set_kernel perf_event_paranoid=3
	expect_no_match 'through sudo' err
	expect_match '% .* known +burn' out
}

run_tests
