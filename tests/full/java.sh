#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Java's frames in the other versions of HotSpot, and in code that is unloaded as it runs.
# needs: default-jdk-headless
# needs-conda: openjdk=11 openjdk=21 openjdk=25
# shellcheck source=tests/symbols/java.bash
. "$(dirname "$0")/../symbols/java.bash"

use_version() {
	JAVA=${LAB_CACHE:-}/conda/openjdk-$1/lib/jvm/bin/java
	[ -x "$JAVA" ] || skip "this needs openjdk=$1 from conda-forge, which .ci/install fetches"
}

for version in 11 21 25; do
	for check in interpreted c1 c2; do
		eval "test_${check}_in_$version() { use_version $version; check_$check; }"
	done
	eval "test_statistical_known_answer_in_$version() { use_version $version; check_known_answer; }"
done

test_unloading() { check_unloading; }
test_unloading_in_25() {
	use_version 25
	check_unloading
}

run_tests
