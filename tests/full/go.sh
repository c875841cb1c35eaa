#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks and lines of other Go versions, and of other ways to build.
# needs: golang-go
# needs-conda: go-nocgo=1.25
# shellcheck source=tests/symbols/go.bash
. "$(dirname "$0")/../symbols/go.bash"

use_go() {
	GO=${LAB_CACHE:-}/conda/go-nocgo-$1/bin/go
	[ -x "$GO" ] || skip "Go $1 is not installed; .ci/install fetches it with micromamba"
}

test_with_debug_information() { check_switches; }
test_stripped_and_position_independent() { check_switches -buildmode=pie -ldflags='-s -w'; }
test_go_1_25_stripped() { use_go 1.25 && check_switches -ldflags='-s -w'; }

run_tests
