#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The two scripts behind `make run`: .ci/install and .ci/demo. The programs that they call are
# stand-ins here. tests/full/run.sh has the real ones, and tests/packaging/ the real apt and sudo.
# shellcheck disable=SC2016 # the stand-ins expand their own arguments
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# machine COMMAND=SCRIPT...: fills ./bin with the basic tools and those stand-ins.
machine() {
	local tool
	mkdir bin
	for tool in bash sh env dirname grep cut sed awk sort xargs tr echo; do
		ln -s "$(type -P $tool)" bin
	done
	for tool; do
		printf '#!/bin/sh\n%s\n' "${tool#*=}" >"bin/${tool%%=*}"
		chmod +x "bin/${tool%%=*}"
	done
}

# debian UID [COMMAND=SCRIPT...]: one that has only gcc installed, and whose archive lacks tmux.
debian() {
	machine "id=echo $1" 'dpkg-query=echo installed gcc c-compiler' \
		'apt-cache=shift; printf "Package: %s\n" "$@" | grep -v " tmux$"' \
		"apt-get=echo \"apt-get \$*\" >>$PWD/calls" "${@:2}"
}

# Runs a copy, in a tree whose one suite needs jq and tmux, and whose lab only notes its calls.
install() {
	mkdir -p tree/{.ci,tests/guest}
	cp "$ROOT/.ci/install" tree/.ci
	echo '# needs: tmux jq' >tree/tests/lib.sh
	printf '#!/bin/sh\necho "lab $*" >>%s/calls\n' "$PWD" >tree/tests/guest/lab
	chmod +x tree/tests/guest/lab
	PATH=$PWD/bin tree/.ci/install "$@"
}

test_root_installs_what_is_missing() {
	debian 0
	expect_status 0 install build
	expect_match 'missing packages: .*libdw-dev' err
	expect_match '^apt-get .* install .* libdw-dev' calls
	expect_no_match ' gcc| jq|^lab' calls
}

test_a_user_installs_through_sudo() {
	debian 1000 "sudo=echo sudo >>$PWD/calls; exec \"\$@\""
	expect_status 0 install build
	expect_equal "$(cut -d' ' -f1 calls | xargs)" 'sudo apt-get sudo apt-get'
}

test_without_sudo_it_gives_the_command() {
	debian 1000
	expect_status 1 install build
	expect_match 'As root, run: apt-get install .*libdw-dev' err
	[ ! -e calls ]
}

test_a_tool_that_the_archive_lacks_stops_nothing() {
	debian 0
	expect_status 0 install check
	expect_match 'will be skipped: tmux$' err
	expect_match ' install .* jq ' calls
	expect_no_match tmux calls
}

test_the_guest_is_fetched_after_the_packages() {
	debian 0
	expect_status 0 install check
	expect_equal "$(tail -n 1 calls)" 'lab fetch 6.12'
}

test_fedora() {
	machine dnf='exit 9' cc=true 'pkg-config=[ "$2" != libdw ]'
	expect_status 1 install build
	expect_match 'Run: sudo dnf install elfutils-devel$' err
}

test_arch() {
	machine pacman='exit 9' cc=true 'pkg-config=[ "$2" != capstone ]'
	expect_status 1 install build
	expect_match 'Run: sudo pacman -S --needed capstone$' err
}

test_elsewhere_with_nothing_missing() {
	machine dnf='exit 9' cc=true pkg-config=true
	expect_status 0 install build
	expect_equal "$(cat out err)" ''
}

# demo UID DOCTOR_STATUS [ARGUMENT...]: leaves what it ran in `calls`, sorted, one to a line.
demo() {
	machine "id=echo $1" 'sudo=echo "sudo $*" >>calls' \
		"sampletop=echo \"sampletop \$*\" >>calls; [ \$1 != doctor ] || exit $2"
	BUILD=bin PATH=$PWD/bin expect_status 0 "$ROOT/.ci/demo" "${@:3}"
	sort -o calls calls
}

test_without_a_terminal_the_demo_is_recorded_and_reported() {
	demo 0 0
	diff calls - <<-'END'
		sampletop record -q -o - -- bin/workloads/demo 3
		sampletop report - --limit 20
	END
}

test_a_user_who_may_profile_needs_no_sudo() {
	demo 1000 0 stat -- true
	expect_equal "$(<calls)" $'sampletop doctor sampling\nsampletop stat -- true'
}

test_a_user_who_may_not_goes_through_sudo_and_is_told() {
	demo 1000 1 stat -- true
	expect_equal "$(<calls)" $'sampletop doctor sampling\nsudo bin/sampletop stat -- true'
	expect_match 'through sudo' err
}

test_reading_a_recording_never_needs_sudo() {
	demo 1000 1 report it.data
	expect_equal "$(<calls)" 'sampletop report it.data'
}

run_tests
