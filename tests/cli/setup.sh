#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `make run`, and what it does about missing packages. The package managers here are stand-ins;
# tests/packaging/ uses the real apt and sudo in fresh roots.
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

install() { PATH=$PWD/bin "$ROOT/.ci/install" "$@"; }

test_root_installs_what_is_missing() {
	debian 0
	expect_status 0 install build
	expect_match 'missing packages: .*libdw-dev' err
	expect_match '^apt-get .* install .* libdw-dev' calls
	expect_no_match ' gcc| qemu' calls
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

RUN=(env MAKEFLAGS= make -s -C "$ROOT" BUILD="${BUILD#"$ROOT"/}" run)

test_run_without_a_terminal_prints_a_report() {
	need_profiling
	expect_status 0 "${RUN[@]}"
	expect_match '% .* demo' out
}

test_run_takes_arguments() {
	need_profiling
	expect_status 0 "${RUN[@]}" ARGS="record -o $PWD/it.data -- sh -c 'echo \"two words\"'"
	expect_match '^two words$' out
	[ -s it.data ]
}

test_run_opens_the_live_view() {
	need_profiling
	term_start 120 30 "${RUN[*]@Q}"
	term_wait 'demo \([0-9]+\).*live'
	term_wait '% .* demo'
	term_keys q
	term_keys y
	term_wait 'exit 0'
}

run_tests
