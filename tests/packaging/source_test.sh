#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Building from a clone and from the tarball.
# needs: clang
# shellcheck source=tests/packaging/lib.bash
. "$(dirname "$0")/lib.bash"

test_installed_from_a_clone_that_is_gone() {
	need_profiling
	clone_to clone
	make -s -j"$(nproc)" -C clone install PREFIX="$PWD/prefix" CFLAGS='-O2 -Werror'
	expect_equal "$(git -C clone status --porcelain --ignored)" '!! build/'
	rm -rf clone
	prefix/bin/sampletop --version >version
	expect_match '^sampletop v?[0-9]+\.[0-9]+\.[0-9]+' version
	eval "prefix/bin/sampletop record -- $BUSY"
	prefix/bin/sampletop report --format folded >stacks
	expect_profile stacks
	term_start 120 30 "prefix/bin/sampletop -- $BUSY"
	term_wait '% .* md5sum'
}

test_the_tarball_builds_with_clang() {
	local name
	need_profiling
	clone_to clone
	make -s -C clone dist
	tar -xf clone/build/sampletop-*.tar.gz
	rm -rf clone
	name=$(echo sampletop-*)
	make -s -j"$(nproc)" -C "$name" CC=clang CFLAGS='-O2 -Werror' all dist
	expect_equal "$("$name/build/sampletop" --version | sed 's/ v\?/-/')" "$name"
	[ -s "$name/build/$name.tar.gz" ]
	eval "$name/build/sampletop record -- $BUSY"
	"$name/build/sampletop" report --format folded >stacks
	expect_profile stacks
}

run_tests
