#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The annotate command and the annotation screen.
# needs: g++
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

SOURCES=$ROOT/tests/workloads/debuginfo
HOT_LINE=$(grep -n 'the hot line' "$SOURCES/chain.h" | cut -d: -f1)
DIVIDE='[0-9a-f]:  u?divq? '

# Builds and records a copy of the sources, which a test may then change.
record_copy() {
	mkdir src
	cp "$SOURCES"/{main.c,outer.c,chain.h} src
	cc -O2 -g "$@" -o program src/main.c src/outer.c
	sampletop record -- ./program 2>record.err
}

suite_setup() {
	need_profiling
	record_copy
	ln -s "$PWD" "$SUITE_TMP/shared"
}

annotate() { sampletop annotate "$SUITE_TMP/shared/sampletop.data" "$@"; }
need_x86() { [ "$(uname -m)" = x86_64 ] || skip "this is not x86-64"; }

# instruction_samples FILE: the sum of the Samples column over the instructions
instruction_samples() {
	awk '/ [0-9a-f]+:( |$)/ { sum += substr($0, 17, 9) } END { print sum + 0 }' "$1"
}

# self_samples FUNCTION FLAG...
self_samples() {
	sampletop report --format csv "${@:2}" | awk -F, -v name="$1" '$1 == name { print $2 }'
}

test_source_is_interleaved_and_inlined_code_is_marked() {
	annotate outer >listing
	expect_match '^outer in .*/program$' listing
	expect_match "% .*chain.h:$HOT_LINE  return x / .*# inlined inner, from line [0-9]" listing
	expect_match "$DIVIDE" listing
	expect_match 'outer.c:[0-9]+  for \(int i' listing
	expect_no_match 'newer|Cannot|gone' listing
}

test_a_loop_has_its_arrow() {
	annotate outer --show assembly >listing
	expect_match ' /-*> +[0-9a-f]+:' listing
	expect_match ' \\-+ +[0-9a-f]+:  (jne|b\.ne) ' listing
	expect_no_match 'the hot line' listing
}

test_calls_are_named_and_have_their_share() {
	annotate main >listing
	expect_match ':  (callq?|bl) .*# clock@plt$' listing
	# Calls is the last share: a sample on the call itself puts two more before it.
	expect_between "$(sed -nE 's/.* ([0-9.]+)% .*:  (callq?|bl) .*# outer$/\1/p' listing)" 80 100
}

test_lines_have_the_figures_of_the_report() {
	annotate outer --show source | sed -n '/Hottest/,/^$/p' |
		awk '$2 ~ /%/ { print $4 ~ /%/ ? $5 : $4, $3, $1 + 0 }' >ours
	sampletop report "$SUITE_TMP/shared/sampletop.data" --by line --format csv |
		awk -F, '{ sub(".*/", "", $1); print $1, $2, $4 }' >theirs
	expect_match "^chain.h:$HOT_LINE " ours
	while read -r line samples percent; do
		expect_equal "$(awk -v line="$line" '$1 == line { print $2 }' theirs)" "$samples"
		expect_between "$(awk -v line="$line" -v ours="$percent" \
			'$1 == line { print $3 - ours }' theirs)" -0.011 0.011
	done <ours
}

test_every_sample_is_on_an_instruction() {
	ln -s "$SUITE_TMP/shared/sampletop.data" .
	sampletop annotate outer >listing
	expect_equal "$(instruction_samples listing)" "$(self_samples outer --no-inline)"
	sampletop annotate inner >listing
	expect_match '== inlined into outer' listing
	expect_no_match 'for \(int i' listing
	expect_equal "$(instruction_samples listing)" "$(self_samples inner)"
}

test_filters_apply() {
	ln -s "$SUITE_TMP/shared/sampletop.data" .
	sampletop annotate outer --no-inline >listing
	expect_match '% .*the inlined call' listing
	expect_no_match 'chain.h' listing
	sampletop annotate main --hide '^(outer|middle|inner)$' --time 0,0.1 >listing
	expect_equal "$(instruction_samples listing)" \
		"$(self_samples main --no-inline --hide '^outer$' --time 0,0.1)"
}

test_both_syntaxes() {
	need_x86
	annotate outer >listing
	expect_match 'divq +%r' listing
	annotate outer --syntax ' Intel' >listing
	expect_match 'div +r' listing
}

test_the_recording_carries_the_code() {
	record_copy
	sampletop annotate outer --show assembly | grep -oE '[0-9a-f]+:  [^#]*[^# ]' >before
	rm -r program src
	sampletop annotate outer >listing
	grep -oE ' [0-9a-f]+:  [^#]*[^# ]' listing | cut -c2- | diff before -
	expect_match "% .*chain.h:$HOT_LINE " listing
	expect_match 'program is gone or has changed' listing
	expect_match 'Cannot read the source .*/src/(chain.h|outer.c): No such file.*--source-map' listing
}

test_a_rebuilt_binary_is_not_believed() {
	for id in sha1 none; do
		rm -rf src
		record_copy -Wl,--build-id="$id"
		sampletop annotate outer >before
		expect_no_match 'gone or has changed' before
		cc -O0 -g -Wl,--build-id="$id" -o program src/main.c src/outer.c
		sampletop annotate outer >listing
		expect_match 'gone or has changed' listing
		expect_equal "$(grep -cE ' [0-9a-f]+:  ' listing)" "$(grep -cE ' [0-9a-f]+:  ' before)"
	done
}

test_source_paths_are_mapped() {
	record_copy
	mv src 'other place'
	sampletop annotate outer --source-map /nowhere=/x --source-map " $PWD/src/ = other place " >listing
	expect_match 'the hot line' listing
	sampletop annotate outer --source-map "$PWD/sr=other plac" >listing
	expect_no_match 'the hot line' listing
}

test_newer_source_is_said_to_be_so() {
	record_copy
	touch -d '1 minute' src/chain.h
	sampletop annotate outer >listing
	expect_match 'chain.h is newer than the binary' listing
	expect_no_match 'outer.c is newer|likewise' listing
	rm program
	sampletop annotate outer >listing
	expect_match 'chain.h is newer than this run' listing
}

test_odd_source_files() {
	record_copy
	sed -i -e 's/the hot line/\x1b[2J/' -e 's/$/\r/' src/chain.h
	rm src/outer.c
	mkfifo src/outer.c
	sampletop annotate outer >listing
	expect_match 'x \* 31 \+ 7; /\* \\x1b\[2J \*/  #' listing
	expect_match 'Cannot read the source .*outer.c' listing
}

test_a_binary_without_debug_information() {
	record_copy -g0
	sampletop annotate outer --show source >listing
	expect_match "$DIVIDE" listing
	expect_match 'no debug information: build it with -g' listing
}

# RDSSP does nothing on a CPU without shadow stacks, and capstone 4 takes it for a NOP.
test_unknown_instructions_keep_their_bytes_and_samples() {
	need_x86
	cc -O1 -g -o program -xc - <<<'int main(void) {
		for (int i = 0; i < 5000000; i++)
			asm volatile(".rept 40; .byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8; .endr" ::: "rax");
	}'
	sampletop record -F 4000 -- ./program 2>record.err
	sampletop annotate main >listing
	expect_equal "$(grep -cE ':  (\.byte +f3 48 0f 1e c8  # rdssp, unknown|rdsspq)' listing)" 40
	expect_match '% .*rdssp' listing
	expect_match ':  retq' listing
	expect_equal "$(instruction_samples listing)" "$(self_samples main)"
}

test_calls_through_the_offset_table_are_named() {
	need_x86
	record_copy -fno-plt -fPIC -Wl,--no-relax
	sampletop annotate main >listing
	expect_match 'callq +\*.*\(%rip\)  # (__isoc23_)?strtol$' listing
	expect_match 'callq +\*.*\(%rip\)  # outer$' listing
}

test_avx512_string_functions() {
	need_x86
	grep -qw avx512bw /proc/cpuinfo || skip "this CPU has no AVX-512"
	cc -O2 -g -fno-builtin -o program -xc - <<<'#include <string.h>
		char a[8192], b[8192];
		int main(void) {
			memset(a, 1, 8000), memset(b, 1, 8000);
			for (int i = 0; i < 1000000; i++) if (strcmp(a, b)) return 1;
		}'
	sampletop record -- ./program 2>record.err
	name=$(sampletop report --no-inline --format csv | awk -F, 'NR == 2 { print $1 }')
	sampletop annotate "$name" >listing
	expect_equal "$(instruction_samples listing)" "$(self_samples "$name" --no-inline)"
	expect_match '% .*:  (\.byte +(62|c4|c5) |[kv][a-z]+ )' listing
}

test_names_as_people_type_them() {
	need g++
	g++ -O1 -g -o program "$SOURCES/chain.cc"
	sampletop record -- ./program 2>record.err
	for name in outer shapes::outer ' Outer ' 'shapes::outer(unsigned long)'; do
		sampletop annotate "$name" >listing
		expect_match '^shapes::outer\(unsigned long\) in ' listing
	done
	expect_status 1 sampletop annotate hape
	expect_match 'part of several names.*shapes::outer' err
}

test_bad_input() {
	expect_status 1 annotate outre
	expect_match "no selected sample is in a function 'outre': did you mean outer" err
	expect_status 2 annotate
	expect_match 'give a recording and a function' err
	expect_status 2 annotate outer --show all
	expect_status 2 annotate outer --syntax masm
	expect_status 2 annotate outer --source-map /build
	expect_match 'FROM=TO' err
	expect_status 1 sampletop annotate absent.data outer
	expect_match 'absent.data' err
}

# selected_row: the text of the row that is highlighted
selected_row() {
	term_screen -e | grep -aE $'\e\\[(7|48;5;[0-9]+|4[0-7])m.*(:[0-9]+  |[0-9a-f]{4}  |[0-9]  )' |
		tail -1 | sed $'s/\e\\[[0-9;]*m//g'
}

is_selected() { selected_row | grep -qE -- "$1"; }

# open_on FUNCTION
open_on() {
	term_wait " $1 "
	term_keys / "^$1\$" Enter
	term_keys a
	term_wait "^ $1  program .* here"
}

test_screen_opens_at_the_hottest_place_and_switches() {
	need tmux
	need_x86
	hottest=$(annotate outer --show assembly | grep -E '% .* [0-9a-f]+:' | sort -rn |
		sed -nE '1s/.* ([0-9a-f]+):.*/\1/p')
	term_start 120 40 "$SAMPLETOP replay $SUITE_TMP/shared/sampletop.data"
	open_on outer
	wait_for is_selected " $hottest "
	term_wait '╰─* +[0-9a-f]+  jne'
	term_keys i
	term_wait 'div +r'
	term_keys m
	term_wait "Calls  Source *\$"
	wait_for is_selected " $HOT_LINE .*the hot line"
	term_keys m
	term_wait 'div +r.*inlined inner'
	expect_no_match 'the hot line' screen
	term_keys Escape
	term_wait 'callers'
}

test_the_screen_of_a_comparison_maps_source_too() {
	need tmux
	record_copy
	mv src moved
	term_start 120 40 "$SAMPLETOP diff sampletop.data sampletop.data --source-map $PWD/src=moved"
	term_wait Verdict
	term_keys / '^outer$' Enter
	term_keys a
	term_wait 'the hot line'
}

test_screen_follows_a_call_and_returns() {
	need tmux
	record_copy
	mv src moved
	term_start 120 40 "$SAMPLETOP replay --source-map $PWD/src=moved"
	open_on main
	# A stray sample in main itself comes before the call.
	until is_selected '(callq?|bl) .* outer'; do
		term_keys N
		sleep 0.2
		[ "$((tries += 1))" -lt 100 ] || fail "N never reaches the call: $(term_screen)"
	done
	term_keys Enter
	term_wait '^ outer  program'
	term_wait 'the hot line'
	term_keys Escape
	term_wait '^ main  program'
	wait_for is_selected '(callq?|bl) .* outer'
}

test_screen_follows_a_jump_returns_and_scrolls() {
	need_x86
	need tmux
	term_start 120 40 "$SAMPLETOP replay $SUITE_TMP/shared/sampletop.data"
	open_on outer
	term_keys m m g
	wait_for is_selected '[0-9a-f]{4}  '
	term_keys Enter
	term_wait 'No known call or jump'
	local before address target
	before=$(annotate outer --show assembly | grep -E ' [0-9a-f]+:  ' | grep -nm1 -E ':  j[a-z]+ +0x')
	address=$(sed -E 's/.* ([0-9a-f]+):  j.*/\1/' <<<"$before")
	target=$(sed -E 's/.*:  j[a-z]+ +0x([0-9a-f]+).*/\1/' <<<"$before")
	term_keys -N $((${before%%:*} - 1)) Down
	term_keys Enter
	wait_for is_selected " $target  "
	term_keys Escape
	wait_for is_selected " $address  j"
	term_keys Right
	wait_for is_selected " $address  0x"
	term_keys Left
	wait_for is_selected " $address  j"
}

figures() { term_screen | grep -E '%.* [0-9a-f]{4}  '; }
figures_differ() { ! figures | cmp -s - "$1"; }

test_screen_keeps_updating_live() {
	need tmux
	term_start 120 40 "$SAMPLETOP -- $SUITE_TMP/shared/program 600000"
	open_on outer
	term_wait 'the hot line'
	figures >first
	wait_for figures_differ first
	term_wait '^ outer  program'
}

run_tests
