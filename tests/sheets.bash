# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that read views and counts as CSV. They source this after tests/lib.sh.

# view NAME [FLAG...]: leaves that view of sampletop.data in NAME.csv
view() { sampletop report --view "$1" "${@:2}" -o "$1.csv"; }

# each_row FILE PROGRAM: runs awk on the rows, with @KEY for a cell
each_row() {
	local program=$2
	while [[ $program =~ @([a-z_]+) ]]; do
		program=${program/"${BASH_REMATCH[0]}"/\$at[\"${BASH_REMATCH[1]}\"]}
	done
	awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ while (match($0, /"[^"]*"/)) {
			cell = substr($0, RSTART + 1, RLENGTH - 2)
			gsub(/,/, ";", cell)
			$0 = substr($0, 1, RSTART - 1) cell substr($0, RSTART + RLENGTH)
		} }
		'"$program" "$1"
}

# cells FILE EXPRESSION [CONDITION]: for each row that meets the condition, with spaces between
cells() { each_row "$1" "${3:-} { printf \"%s%s\", n++ ? \" \" : \"\", $2 }"; }

# total FILE EXPRESSION [CONDITION]: their sum; nothing if there is no such row
total() { each_row "$1" "${3:-} { n++; all += $2 } END { if (n) printf \"%.15g\", all }"; }

# expect_near VALUE WANT PERCENT [WHAT]
expect_near() {
	echo "${4:-value}: $1, against $2"
	awk -v v="$1" -v w="$2" -v p="$3" \
		'BEGIN { exit !(v != "" && w > 0 && (v - w) ^ 2 <= (w * p / 100) ^ 2) }' ||
		fail "that is not within $3%"
}

# Ends what the test has spawned, which would slow down the rest of it.
end_jobs() {
	local pid
	for pid in $(jobs -p); do kill -9 "$pid"; done
	wait 2>/dev/null
}
