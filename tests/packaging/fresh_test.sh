#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The README's commands, in roots to which only git and make were added.
# shellcheck source=tests/packaging/lib.bash
. "$(dirname "$0")/lib.bash"

# stranger SUITE
stranger() {
	fresh_root "$1"
	add git make
	clone_to root/srv/sampletop
}

# expect_tests_pass SCRIPT: keeps the whole output, which is long, under $BUILD.
expect_tests_pass() {
	local log=$BUILD/${FUNCNAME[1]#test_}.log
	mkdir -p "$BUILD"
	inside "cd /srv/sampletop; $1" >"$log" 2>&1 || fail "$(tail -n 60 "$log")"$'\n'"See $log"
	expect_no_match '\.[ch]:[0-9:]+ warning: ' "$log"
	grep -aE '# SKIP|^[0-9]+ passed' "$log" | sort -u
}

test_debian_12() {
	stranger bookworm
	expect_status 0 inside 'make -C /srv/sampletop run'
	expect_match 'missing packages: gcc ' err
	expect_no_match 'warning: ' err
	expect_match '% .* demo' out
	expect_tests_pass 'make check'
}

test_a_user_with_sudo() {
	stranger bookworm
	add sudo
	inside 'useradd -m user; chown -R user /srv/sampletop; echo "user ALL=NOPASSWD: ALL" >>/etc/sudoers'
	expect_status 0 inside 'runuser -u user -- make -C /srv/sampletop run CFLAGS=-O0'
	expect_match 'missing packages: gcc ' err
	expect_match '% .* demo' out
	expect_equal "$(find root/srv/sampletop -user root)" ''
}

test_sid() {
	stranger sid
	# shellcheck disable=SC2016 # the inner shell expands it
	expect_tests_pass '.ci/install build; make -s -k -j"$(nproc)"
		.ci/install user-space; make -s -k -j"$(nproc)" test-programs
		tests/run build/unit/*_test tests/cli/*.sh'
}

run_tests
