#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The source compiles against the oldest kernel headers that the README promises.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_the_source_compiles_against_linux_5_10() {
	local headers=$LAB_CACHE/headers-5.10/usr/include flags
	[ -e "$headers" ] || skip ".ci/install check-full could not fetch the headers of Linux 5.10"
	flags="-isystem $headers -isystem $headers/$(cc -print-multiarch)"
	# shellcheck disable=SC2086 # several flags
	cc $flags -fsyntax-only -include linux/version.h -xc - \
		<<<'_Static_assert(LINUX_VERSION_CODE >> 8 == 0x50a, "these are not the headers of 5.10");'
	make -s -C "$ROOT" BUILD="$PWD" CPPFLAGS="$flags" CFLAGS='-fsyntax-only -Werror' objects
}

run_tests
