#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Annotation where the host cannot show it: of the kernel's code, and on arm64.
# guests: 6.12 arm64
# programs: guest/known
# clock: instructions
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/known.bash
. "$ROOT/tests/guest/known.bash"

# annotate_hottest MODULE: its hottest function, into the file `listing`
annotate_hottest() {
	local name samples
	sampletop report --module "$1" --no-inline --format csv | sed -n 2p >hottest
	IFS=, read -r name samples _ <hottest
	sampletop annotate "$name" --module "$1" >listing
	expect_match "^cpu-clock(:u)?: .*\\($samples samples?\\)" listing
	expect_match '% .* [0-9a-f]+:  [a-z]' listing
	expect_no_match 'Only addresses' listing
}

test_user_code() {
	sampletop record -q -e cpu-clock:u -c "$PERIOD" -- "$KNOWN" steady "$PERIOD" 50
	annotate_hottest known
	expect_match '% .*known\.c:[0-9]+  ' listing
	expect_match '\\-+ +[0-9a-f]+:  (j[a-z]+|b\.[a-z]+|b|cbn?z) ' listing
}

test_kernel_code() {
	sampletop record -q -e cpu-clock -c "$PERIOD" --call-graph none -- "$KNOWN" shares "$PERIOD" 0
	annotate_hottest '[kernel]'
	expect_match ':  retq?$|:  jmp ' listing
}

run_tests
