# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that read views and counts as JSON. They source this after tests/lib.sh.

# view NAME [FLAG...]: leaves that view of sampletop.data in NAME.json
view() { sampletop report --view "$1" "${@:2}" -o "$1.json"; }

# cells FILE KEY [CONDITION]: that cell of each row that meets a condition in jq's language
cells() { jq -r ".rows[] | select(${3:-true}) | .$2" "$1"; }

# total FILE KEY [CONDITION]: their sum; nothing if there is none
total() { jq -s "[.[].rows[] | select(${3:-true}) | .$2] | add // empty" "$1"; }

# expect_near VALUE WANT PERCENT [WHAT]
expect_near() {
	local low high
	[ -n "$2" ] || fail "nothing to compare ${4:-the value} with"
	read -r low high < <(awk -v w="$2" -v p="$3" 'BEGIN { printf "%.6f %.6f\n", w * (1 - p / 100), w * (1 + p / 100) }')
	echo "${4:-value}: $1, against $2"
	expect_between "$1" "$low" "$high" "${4:-value}"
}
