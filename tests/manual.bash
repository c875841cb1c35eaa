# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs the guide's examples. Suites source this after tests/lib.sh.

# run_guide SECTION: its commands, with ./program, $PID and an ssh that stays on this machine.
# Their output is in the file `out`.
run_guide() {
	SECTION=".SH $1" awk '/^\.SH/ { inside = $0 == ENVIRON["SECTION"] }
		/^\.EE/ { example = 0 } inside && example; /^\.EX/ { example = 1 }' \
		"$ROOT/man/sampletop-guide.7" | sed "s/\\\\-/-/g; s/\\\\(aq/'/g" >examples
	[ -s examples ] || fail "the guide has no examples under $1"
	cp "$(workload shares)" program
	if grep -q PID examples; then
		spawn ./program 600
		export PID=$!
	fi
	# shellcheck disable=SC2317
	ssh() { "${@:2}"; }
	export -f sampletop ssh
	expect_status 0 bash -eo pipefail examples
}
