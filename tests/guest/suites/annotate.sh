#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Annotation where the host cannot show it: of the kernel's code, and on arm64.
# guests: 6.12 arm64
# programs: workloads/demo
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

# annotate_hottest MODULE: its hottest function, into the file `listing`
annotate_hottest() {
	local name samples
	sampletop report --module "$1" --no-inline --format csv | sed -n 2p >hottest
	IFS=, read -r name samples _ <hottest
	sampletop annotate "$name" --module "$1" >listing
	expect_match "^cpu-clock: .*\\($samples samples?\\)" listing
	expect_match '% .* [0-9a-f]+:  [a-z]' listing
	expect_no_match 'Only addresses' listing
}

test_user_code() {
	sampletop record -e cpu-clock -F 250 -- "$(workload demo)" 2 >out 2>err
	annotate_hottest demo
	expect_match '% .*demo\.c:[0-9]+  ' listing
	expect_match '\\-+ +[0-9a-f]+:  (j[a-z]+|b\.[a-z]+|b|cbn?z) ' listing
}

test_kernel_code() {
	sampletop record -e cpu-clock -F 250 -- dd if=/dev/urandom of=/dev/null bs=64k count=100 2>err
	annotate_hottest '[kernel]'
	expect_match ':  retq?$|:  jmp ' listing
}

run_tests
