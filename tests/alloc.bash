# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of --alloc share.
# needs: g++ python3
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# record_bytes NAME [FLAG...] -- COMMAND...: leaves NAME.alloc, NAME.live and NAME.health
record_bytes() {
	sampletop record -q -F 10 -o "$1.data" "${@:2}"
	report_bytes "$1"
}

report_bytes() {
	sampletop report "$1.data" --event alloc --format folded >"$1.alloc" 2>"$1.err"
	sampletop report "$1.data" --event live --format folded >"$1.live" 2>>"$1.err"
	health_of "$1.data" >"$1.health"
}

# health_of RECORDING: on one line, since sentences are wrapped
health_of() { sampletop report "$1" --view health | tr -s ' \n' ' '; }

# expect_bytes NAME FUNCTION...: each is called X_ALLOCATED_LIVE, as tests/workloads/allocs.c says
expect_bytes() {
	local name=$1 function allocated live
	for function in "${@:2}"; do
		live=${function##*_} allocated=${function%_*}
		allocated=${allocated##*_}
		expect_equal "$function $(folded_count ";${function}[; ]" "$name.alloc") $(
			folded_count ";${function}[; ]" "$name.live"
		)" "$function $((${allocated/p/ << 16})) $((${live/p/ << 16}))"
	done
}

# shellcheck disable=SC2034 # the suites read them
{
	FAMILY=(malloc_300_100 calloc_210_210 realloc_400350_300000 failures_70_70 failed_realloc_80_0
		aligned_1984_960 inside_libc_6_6 huge_block_1024p_1024p errno_is_kept_10_0)
	MAPPINGS=(mmap_5p_2p parts_10p_5p reserved_6p_3p mremap_52p_20p file_0_0)
	THREADS=(shared_192000_0 small_stack_77_77)
	PROCESSES=(parent_500_500 child_120_120 before_exec_900_0 after_exec_45_45)
	OPERATORS=(new_2570_2570 delete_19968_0 after_throw_99_99)
}

# build_operators OUTPUT [FLAG...]
build_operators() { g++ -std=c++17 -O1 -o "$1" "$ROOT/tests/workloads/allocs.cc" "${@:2}"; }

# The first row of the report that a user would ask for: the function and line with most live bytes.
first_live_line() {
	sampletop report "$1" --event live --frames mixed --by line --format csv | sed -n 2p
}

# expect_python_cache PYTHON: the line that fills the cache has all of it, and the scratch is freed
expect_python_cache() {
	record_bytes cache --alloc=1 -- "$1" -S -I "$ROOT/tests/workloads/cache.py" 1000
	sampletop report cache.data --event live --frames runtime --format folded >kept
	sampletop report cache.data --event alloc --frames runtime --format folded >made
	# The dictionary's table, and one of the interpreter's arenas, may come with the blocks.
	expect_between "$(folded_count '<module>[^;]*;serve_.j.;remember_.j. ' kept)" 4001000 5300000
	expect_between "$(folded_count '<module>[^;]*;serve_.j.;render_.j. ' made)" 20001000 21200000
	expect_between "$(folded_count ';render_' kept)" 0 1200000
	expect_no_match 'not read' made
	first_live_line cache.data >first
	expect_match 'cache\.py:14\b' first
}

# is_stopped PID: every one of its threads is
is_stopped() { ! grep -q '^State:.[^T]' /proc/"$1"/task/*/status; }

take_ready() { rm ready 2>/dev/null; }

# run_while_stopped PID: stops that sampletop between its command's two handshakes, and waits for it
run_while_stopped() {
	wait_for take_ready
	kill -STOP "$1"
	wait_for is_stopped "$1"
	touch go
	wait_for take_ready
	kill -CONT "$1"
	touch go
	wait "$1"
}
