# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Checks of Python's frames that are run on several versions.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
PROGRAMS=$ROOT/tests/workloads/python

all_threads_sleep() { ! grep -qv ') S ' /proc/"$1"/task/*/stat; }
# Until then, the thread that wants the GIL may still be in read().
waits_in_futex() { grep -q futex /proc/"$1"/task/*/wchan; }

# record_blocked FILE PYTHON [FLAG...]: attaches to blocked.py once nothing in it moves
record_blocked() {
	local pid
	rm -f ready
	spawn "$2" "$PROGRAMS/blocked.py"
	pid=$!
	wait_for test -e ready
	wait_for waits_in_futex "$pid"
	wait_for all_threads_sleep "$pid"
	sampletop record -q --off-cpu -p "$pid" --duration 0.05 -o "$1" "${@:3}"
	kill "$pid"
}

# python_stacks RECORDING: its waits' Python functions, without classes or the library's frames
python_stacks() {
	sampletop report "$1" --event off-cpu --format folded | awk -F';' '{
		sub(/ [0-9]+$/, "")
		line = ""
		for (i = 2; i <= NF; i++) {
			if (!sub(/_\[j\]$/, "", $i))
				continue
			sub(/ \[.*/, "", $i)
			sub(/.*\./, "", $i)
			if ($i !~ /^(_bootstrap|_?run)/)
				line = line (line ? " " : "") $i
		}
		print line
	}' | sed -E 's/( deep){300}/ deep*300/' | LC_ALL=C sort -u
}

# check_blocked RECORDING
check_blocked() {
	python_stacks "$1" >stacks
	diff - stacks <<-'END'
		<module> holds_gil
		in_callback compare block
		in_coroutine outer inner block
		in_generator generator block
		in_method __init__ 測る block
		in_recursion deep*300 block
		wants_gil [waiting for the GIL]
	END
	sampletop report "$1" --event off-cpu --by line --format csv >lines
	for name in block generator in_generator wants_gil; do
		expect_match "blocked.py[:,]$(grep -n "# line:$name\$" "$PROGRAMS/blocked.py" | cut -d: -f1)\\b" lines
	done
}

# check_shares PYTHON SECONDS [FLAG...]
check_shares() {
	local samples half third fifth impossible unread
	sampletop record -q -F 999 -o known.rec "${@:3}" -- "$1" "$PROGRAMS/known.py" "$2"
	sampletop report known.rec -o known.folded
	read -r samples half third fifth impossible unread < <("$1" "$PROGRAMS/known.py" --judge <known.folded)
	echo "$samples samples, $impossible impossible, $unread not read"
	expect_share "$half" $((half + third + fifth)) 50 half
	expect_share "$third" $((half + third + fifth)) 30 third
	expect_share "$fifth" $((half + third + fifth)) 20 fifth
	expect_share "$impossible" "$samples" 0 'impossible stacks'
}
