#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Python's functions, in each version of CPython.
# needs-conda: python=3.9 python=3.10 python=3.11 python=3.12 python=3.13 python=3.14 python=3.15
# shellcheck source=tests/symbols/python.bash
. "$(dirname "$0")/../symbols/python.bash"

use_version() {
	need_profiling
	PYTHON=$LAB_CACHE/conda/python-$1/bin/python3
	[ -x "$PYTHON" ] || skip "CPython $1 is not in the cache; .ci/install check-full needs micromamba"
}

check_version() {
	use_version "$1"
	record_blocked blocked.rec "$PYTHON"
	check_blocked blocked.rec
	check_shares "$PYTHON" 1
}

test_statistical_3_9() { check_version 3.9; }
test_statistical_3_10() { check_version 3.10; }
test_statistical_3_11() { check_version 3.11; }
test_statistical_3_12() { check_version 3.12; }
test_statistical_3_13() { check_version 3.13; }
test_statistical_3_14() { check_version 3.14; }
test_statistical_3_15() { check_version 3.15; }

# The program's name says nothing of Python.
test_statistical_a_program_that_embeds_the_library() {
	use_version 3.12
	local home=${PYTHON%/bin/*}
	cc -x c -o host - -L"$home/lib" -Wl,-rpath,"$home/lib" -lpython3.12 <<-'END'
		int Py_BytesMain(int count, char **arguments);
		int main(int count, char **arguments) { return Py_BytesMain(count, arguments); }
	END
	PYTHONHOME=$home check_shares ./host 1
}

test_statistical_a_renamed_and_stripped_interpreter() {
	use_version 3.9
	strip -o server "$PYTHON"
	LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib PYTHONHOME=${PYTHON%/bin/*} check_shares ./server 1.5
}

# Its thread ids are not those that the samples have.
test_statistical_in_a_pid_namespace() {
	use_version 3.13
	unshare --pid --fork true || skip "this user cannot make a pid namespace"
	printf '#!/bin/sh\nexec unshare --pid --fork %s "$@"\n' "$PYTHON" >contained
	chmod +x contained
	check_shares ./contained 1
}

test_the_offsets_are_those_of_the_headers() {
	local version all=()
	for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
		use_version "$version"
		all+=("$PYTHON")
	done
	"$ROOT/symbols/runtime/python/make-layouts" "${all[@]}" | diff - "$ROOT/symbols/runtime/python/layouts.c"
}

run_tests
