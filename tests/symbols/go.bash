# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the suites on Go share.

# shellcheck source=tests/symbols/names.bash
. "$(dirname "${BASH_SOURCE[0]}")/names.bash"

# go_build NAME FLAG...: builds a workload with $GO, or else the installed Go
go_build() {
	need "${GO:-go}" gcc
	CC=gcc CGO_ENABLED=1 GOCACHE=$SUITE_TMP/go GOFLAGS='' GOTOOLCHAIN=local \
		"${GO:-go}" build "${@:2}" -o "$1" "$WORKLOADS/go/$1.go"
}

# from_main COUNT REGEX: so many samples have exactly these frames below main.main
from_main() {
	expect_equal "$2: $(folded_count "^switches;runtime.goexit;runtime.main;main.main;$2 [0-9]+\$" stacks)" "$2: $1"
}

# check_switches FLAG...: the faults of switches.go have whole stacks, with inlined calls and lines
check_switches() {
	local cgo='runtime.cgocall;runtime.asmcgocall' one='[^;]*[^];]' line
	go_build switches "$@"
	start_waiting ./switches
	trace_running $!
	sampletop report --format folded --no-inline >stacks
	from_main 3 'main.work;main.inlining'
	from_main 3 "main.work;main._Cfunc_in_c;$cgo;$one;$one"
	from_main 3 'main.work;main._Cfunc_call_back;runtime.cgocall;.*;runtime.cgocallback;.*;main.inlining'
	from_main 3 "main._Cfunc_without_frame_pointer;$cgo;$one;$one"
	read_stacks
	from_main 3 "main.work;main.onSystemStack;runtime.Callers_.i.;runtime.callers;runtime.systemstack;runtime.callers.func1;$one"
	# In a file that uses cgo, the DWARF of Go 1.19 has wrong lines for inlined calls.
	[ $# -gt 0 ] || return 0
	line=$(grep -n runtime.Callers "$WORKLOADS/go/switches.go" | cut -d: -f1)
	sampletop report --by line --function '^runtime.systemstack$' --format csv >lines
	expect_match "/switches.go:$line,0,3," lines
}
