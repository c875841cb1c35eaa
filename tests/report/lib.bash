# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that read recordings with known contents. They source this after tests/lib.sh.

# compose FILE STEP...: writes a recording; compose.c lists the steps
compose() { printf '%s\n' "${@:2}" | "$BUILD/report/compose" "$1"; }

# expect_lines FILE LINE...: the file holds exactly these lines
expect_lines() { printf '%s\n' "${@:2}" | diff - "$1" || fail "$1 differs: < wanted, > got"; }

# refused STATUS REGEX COMMAND...
refused() {
	expect_status "$1" "${@:3}"
	expect_match "$2" err
	[ ! -s out ] || fail "it also printed: $(head -n 3 out)"
}

# shellcheck disable=SC2034 # the suites read them
{
	SECOND_SHOWN='=cmd|"a",b;c\x1b[31m\x0a\xff\xef\xbf\xbf'
	THIRD="</text><script>document.documentElement.id='owned'</script>]]>&amp;"
}

# compose_hostile FILE: 600, 300 and 100 samples, under names that would break a careless format
compose_hostile() {
	compose "$1" 'task 10 10 -1+1;%1b]0;x%07%0a"' '200 main;first' '400 main;first;+spend' \
		'300 main;/bin/<a&b>!=cmd|"a",b%3bc%1b[31m%0a%ff%ef%bf%bf' "100 main;${THIRD//;/%3b}"
}
