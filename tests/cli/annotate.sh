#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The annotate command and the annotation screen, on page faults whose places are known.
# needs: g++
# shellcheck source=tests/screen/driver.bash
. "$(dirname "$0")/../screen/driver.bash"

# The store of 1 that faults on the hot line.
STORE='(movb +[$](0x)?1, \(%rax\)|strb )'

compile() { "${CC:-cc}" -O2 -g -D_GNU_SOURCE -Wl,-z,now -I"$ROOT/tests/workloads" -o program "$@"; }

# build_copy [FLAG...]: builds a copy of the sources, which a test may then change
build_copy() {
	cp -r "$ROOT/tests/workloads/annotated" src
	ln -sf "$ROOT/tests/workloads/faults.h" .
	compile "$@" src/main.c src/outer.c
}

# record_copy [FLAG...]: 30 samples on the hot line, and 10 on the warm one
record_copy() {
	build_copy "$@"
	record_faults sampletop.data ./program 30 10
}

record_without_source() {
	build_copy
	sampletop record -q --no-source -e page-faults -c 1 -- ./program 30 10
}

suite_setup() {
	need_profiling
	record_copy
	ln -s "$PWD" "$SUITE_TMP/shared"
}

# annotate FUNCTION FLAG...: without the faults of starting up, whose number varies
annotate() { sampletop annotate "$SUITE_TMP/shared/sampletop.data" --function '^outer$' "$@"; }
need_x86() { [ "$(uname -m)" = x86_64 ] || skip "this is not x86-64"; }

# instruction_samples FILE: the Samples column of the instructions that have any
instruction_samples() {
	awk '/ [0-9a-f]+:( |$)/ && substr($0, 17, 9) + 0 { print substr($0, 17, 9) + 0 }' "$1" |
		sort -rn | xargs
}

test_source_is_interleaved_and_inlined_code_is_marked() {
	annotate outer >listing
	expect_match '^outer in .*/program$' listing
	expect_match '^page-faults: 100\.00% in this code \(40 samples\), 0\.00% in what it calls$' listing
	expect_match '75\.00% +30 .*chain.h:10  \*next_page.*# inlined inner, from line 7$' listing
	expect_match "75\.00% +30 .*:  $STORE" listing
	expect_match 'outer.c:6  for \(int i' listing
	expect_no_match 'newer|Cannot|gone' listing
}

test_source_alone_has_exact_figures() {
	annotate outer --show source >listing
	sed -n '/Hottest/,/^$/p' listing | diff - <(
		cat <<'END'
    Self   Local  Samples   Calls  Hottest lines
  75.00%  75.00%       30          chain.h:10  *next_page() = 1; /* the hot line */  # inlined inner
  25.00%  25.00%       10          outer.c:10  *next_page() = 2; /* the warm line */
                           75.00%  outer.c:7  inner(); /* the inlined call */

END
	)
	expect_match '^ +8 +/\* a line without code \*/$' listing
	expect_no_match 'outside every function' listing
}

test_a_loop_has_its_arrow() {
	annotate outer --show assembly >listing
	expect_match '/-*> +[0-9a-f]+:' listing
	expect_match '\\-+ +[0-9a-f]+:  (jne|b\.ne) ' listing
	expect_no_match 'the hot line' listing
}

test_calls_are_named_and_have_their_share() {
	annotate main >listing
	expect_match ':  (callq?|bl) .*# usleep@plt$' listing
	expect_match '^ +100\.00% .*:  (callq?|bl) .*# outer$' listing
}

test_lines_have_the_figures_of_the_report() {
	sampletop report "$SUITE_TMP/shared/sampletop.data" --function '^outer$' --by line --format csv |
		awk -F, 'NR > 1 && $2 { sub(".*/", "", $1); print $1, $2, $4 + 0 }' >lines
	expect_equal "$(xargs <lines)" 'chain.h:10 30 75 outer.c:10 10 25'
}

test_every_sample_is_on_an_instruction() {
	annotate outer >listing
	expect_equal "$(instruction_samples listing)" '30 10'
	annotate inner >listing
	expect_match '== inlined into outer' listing
	expect_no_match 'for \(int i' listing
	expect_equal "$(instruction_samples listing)" 30
}

test_filters_apply() {
	annotate outer --no-inline >listing
	expect_match '75\.00% +30 .*the inlined call' listing
	expect_no_match 'chain.h' listing
	annotate main --hide '^(outer|inner)$' >listing
	expect_match '100\.00% +40 .*:  (callq?|bl) .*# outer$' listing
	expect_status 1 annotate outer --time 0,0.000001
}

test_both_syntaxes() {
	need_x86
	annotate outer --syntax ' Intel' >listing
	expect_match '75\.00% +30 .*:  mov +byte ptr \[rax\], 1' listing
}

test_the_recording_carries_the_code() {
	record_without_source
	sampletop annotate outer --show assembly | grep -oE '[0-9a-f]+:  [^#]*[^# ]' >before
	rm -r program src
	sampletop annotate outer >listing
	grep -oE ' [0-9a-f]+:  [^#]*[^# ]' listing | cut -c2- | diff before -
	expect_match '75\.00% +30 .*chain.h:10 ' listing
	expect_match 'program is gone or has changed' listing
	expect_match 'Cannot read the source .*/src/(chain.h|outer.c): No such file.*--source-map' listing
	sampletop annotate sampletop.data sampletop.data outer >listing
	expect_match "^ +30 .*:  $STORE.* 30 .*:  $STORE" listing
}

test_a_rebuilt_binary_is_not_believed() {
	for id in sha1 none; do
		rm -rf src
		record_copy -Wl,--build-id="$id"
		sampletop annotate outer >before
		expect_no_match 'gone or has changed' before
		compile -O0 -Wl,--build-id="$id" src/main.c src/outer.c
		sampletop annotate outer >listing
		expect_match 'gone or has changed' listing
		expect_equal "$(grep -cE ' [0-9a-f]+:  ' listing)" "$(grep -cE ' [0-9a-f]+:  ' before)"
	done
}

test_source_paths_are_mapped() {
	record_without_source
	mv src 'other place'
	sampletop annotate outer --source-map /nowhere=/x --source-map " $PWD/src/ = other place " >listing
	expect_match 'the hot line' listing
	sampletop annotate outer --source-map "$PWD/sr=other plac" >listing
	expect_no_match 'the hot line' listing

	open_screen 120 40 diff sampletop.data sampletop.data --source-map "$PWD/src=other place"
	open_on outer
	expect_shown 'the hot line'
	open_screen 120 40 replay --source-map "$PWD/src=other place"
	open_on outer
	expect_shown 'the hot line'
}

test_newer_source_is_warned_of_first() {
	record_without_source
	touch -d '1 hour' src/chain.h
	sampletop annotate outer >listing
	expect_equal "$(sed -n 1p listing)" "$PWD/src/chain.h is newer than the binary: lines may not match."
	expect_no_match 'outer.c is newer|likewise' listing
	open_replay 200 30 sampletop.data
	open_on outer
	grep -a -B1 '% here' screen >above
	expect_match 'chain.h is newer than the binary' above
	rm program
	sampletop annotate outer >listing
	expect_match 'chain.h is newer than this run' listing
}

test_the_recording_keeps_the_source_of_hot_functions() {
	record_copy
	sampletop annotate outer --show source >before
	sed -i '1i /* an edit that moves every line */' src/*
	sampletop annotate outer --show source >after
	expect_match 'outer.c has changed since the run; likewise chain.h: these are the lines that were recorded' <(sed -n 1p after)
	diff before <(sed 1,2d after)

	# One sample does not make a function hot, and the file on disk is now known to be wrong.
	sampletop annotate cold --show source >listing
	expect_match 'main.c has changed since the run: lines that were not recorded are left blank' listing
	expect_match '% +1 +main.c:13$' listing

	rm -r src
	sampletop annotate outer --show source | diff before -
	sampletop annotate main >listing
	expect_match 'the real call' listing
	rm program
	sampletop annotate outer >listing
	expect_match '75\.00% +30 .*the hot line' listing
}

test_source_that_was_stale_when_it_was_recorded_is_warned_of() {
	build_copy
	touch -d '1 hour' src/chain.h
	record_faults sampletop.data ./program 30 10
	rm -r src
	sampletop annotate outer >listing
	expect_equal "$(sed -n 1p listing)" "$PWD/src/chain.h is newer than the binary: lines may not match."
}

test_root_reads_source_with_the_rights_of_the_targets_user() {
	[ "$(id -u)" -eq 0 ] || skip "this takes root"
	echo 'the secret line' >secret
	chmod 640 secret
	cat >main.c <<-END
		#include <unistd.h>
		#include "burn.h"
		int main(void) {
			BURN(100); /* the public line */
		#line 1 "$PWD/secret"
			pause();
		}
	END
	compile main.c
	chmod a+rX main.c program
	spawn "$SAMPLETOP" record -q -- setpriv --reuid=65534 --regid=65534 --clear-groups ./program
	wait_for sampletop annotate main >listing 2>err
	kill -TERM $!
	wait $! || true
	sampletop annotate main >listing
	expect_match 'secret: Permission denied\. Root reads it with the rights of nobody' listing
	expect_no_match 'the secret line' listing
	rm main.c secret
	sampletop annotate main >listing
	expect_match 'the public line' listing
	expect_no_match 'the secret line' listing
}

# Its owner could have written into it that root ran the code.
test_root_annotates_a_users_recording_with_that_users_rights() {
	[ "$(id -u)" -eq 0 ] || skip "this takes root"
	record_without_source
	chmod 600 src/chain.h
	sampletop annotate outer >listing
	expect_match 'the hot line' listing
	chown 65534 sampletop.data
	sampletop annotate outer >listing
	expect_no_match 'the hot line' listing
}

test_two_recordings_side_by_side() {
	build_copy
	sed -i -e 's/= 2;/= 4;/' -e '/a line without code/d' -e '/^{/a\	warm++;' src/outer.c
	compile src/main.c src/outer.c
	record_faults new.data ./program 7 2
	cp "$SUITE_TMP/shared/sampletop.data" old.data
	sampletop annotate old.data new.data outer >listing
	diff - <(grep -E 'data|inlined|line|warm' listing | tr -s ' ') <<'END'
old.data: outer in program: 40 in this code (40 samples), 0 in what it calls
new.data: outer in program: 10 in this code (10 samples), 0 in what it calls
 Self Calls old.data Self Calls new.data
 > 6 warm++;
 30 7 inner(); /* the inlined call */ 7 8 inner(); /* the inlined call */
 8 /* a line without code */ <
 9 for (int i = 0; i < warm; i++) 9 for (int i = 0; i < warm; i++)
 10 10 *next_page() = 2; /* the warm line */ | 3 10 *next_page() = 4; /* the warm line */
 == inlined inner == inlined inner
 30 10 *next_page() = 1; /* the hot line */ 7 10 *next_page() = 1; /* the hot line */
END
	sampletop annotate old.data new.data outer --show assembly >listing
	expect_match "^ +30 .*:  $STORE.*   +7 .*:  $STORE" listing
	expect_match '^ +10 .* \| +3 ' listing
	expect_status 1 sampletop annotate old.data new.data absent
	expect_match "new.data: no selected sample is in a function 'absent'" err
	make_fixture clock.data 1 1
	expect_status 1 sampletop annotate clock.data new.data outer
	expect_match 'cannot compare with clock.data' err
}

test_odd_source_files() {
	record_without_source
	sed -i -e 's/the hot line/\x1b[2J/' -e 's/$/\r/' src/chain.h
	rm src/outer.c
	mkfifo src/outer.c
	sampletop annotate outer >listing
	expect_match '= 1; /\* \\x1b\[2J \*/  #' listing
	expect_match 'Cannot read the source .*outer.c' listing
}

test_a_binary_without_debug_information() {
	record_copy -g0
	sampletop annotate outer --show source >listing
	expect_match "75\.00% +30 .*:  $STORE" listing
	expect_match 'no debug information: build it with -g' listing
}

# record_bytes BYTES: one sample on the first instruction of odd(), which has these and a return.
# It is the fault of fetching the code, so the CPU need not know the instruction.
record_bytes() {
	compile -xc - <<-END
		#include <signal.h>
		#include "faults.h"
		__asm__(".text; .p2align 12; .type odd, @function; odd: .byte $1; ret;"
			".size odd, .-odd; .p2align 12");
		void odd(void);
		int main(void) {
			signal(SIGILL, _exit);
			fresh_page();
			madvise(odd, 4096, MADV_DONTNEED);
			odd();
			_exit(SIGILL);
		}
	END
	expect_status 4 record_faults sampletop.data ./program
	sampletop annotate odd --show assembly >listing
	grep -E ' [0-9a-f]+:  ' listing >instructions
	expect_equal "$(instruction_samples <(sed -n 1p instructions))" 1
}

# Capstone 4 takes RDSSP for a NOP.
test_unknown_instructions_keep_their_bytes_and_samples() {
	need_x86
	record_bytes 0xf3,0x48,0x0f,0x1e,0xc8
	expect_match '% .*000:  (\.byte +f3 48 0f 1e c8  # rdssp, unknown|rdsspq)' instructions
	expect_match '005:  retq' instructions
}

test_avx512_instructions() {
	need_x86
	record_bytes 0x62,0xf3,0x7d,0x20,0x3f,0xc0,0x00,0xc5,0xfb,0x93,0xc0
	expect_match '% .*000:  (\.byte +62 f3 7d 20 3f c0 00|vpcmp)' instructions
	expect_match '007:  (\.byte +c5 fb 93 c0|kmovd)' instructions
	expect_match '00b:  retq' instructions
}

test_calls_through_the_offset_table_are_named() {
	need_x86
	record_copy -fno-plt -fPIC -Wl,--no-relax
	sampletop annotate main >listing
	expect_match 'callq +\*.*\(%rip\)  # (__isoc23_)?strtol$' listing
	expect_match 'callq +\*.*\(%rip\)  # outer$' listing
}

test_names_as_people_type_them() {
	need g++
	CC=g++ compile -xc++ - <<-'END'
		#include "faults.h"
		namespace shapes {
		NOINLINE void outer(unsigned long count) { FAULT(count); }
		NOINLINE void other() { FAULT(1); }
		}
		int main() { shapes::outer(2), shapes::other(); }
	END
	record_faults sampletop.data ./program
	for name in outer shapes::outer ' Outer ' 'shapes::outer(unsigned long)'; do
		sampletop annotate "$name" >listing
		expect_match '^shapes::outer\(unsigned long\) in ' listing
	done
	expect_status 1 sampletop annotate hapes
	expect_match 'part of several names.*shapes::outer' err
}

test_functions_with_one_name_are_annotated_separately() {
	local file
	for file in a b; do
		cat >$file.c <<-END
			#include "faults.h"
			static NOINLINE void work(int count) { FAULT(count); /* in $file */ }
			void run_$file(int count) { work(count); }
		END
	done
	echo 'void run_a(int), run_b(int); int main(void) { run_a(9), run_b(6); }' >main.c
	compile main.c a.c b.c
	record_faults sampletop.data ./program
	expect_status 0 sampletop annotate work
	expect_match '^work \[a\.c\] in ' out
	expect_match 'showing the hottest.*work \[b\.c\]' err
	expect_equal "$(instruction_samples out)" 9
	expect_status 0 sampletop annotate 'work [b.c]'
	expect_equal "$(instruction_samples out)" 6
	expect_match 'in b \*/' out
	expect_no_match 'in a \*/' out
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

# open_on FUNCTION
open_on() {
	press / "^$1\$" Enter a
	expect_shown "^ $1  program .* here"
}

test_screen_opens_at_the_hottest_place_and_switches() {
	need_x86
	open_replay 120 50 "$SUITE_TMP/shared/sampletop.data"
	open_on outer
	expect_selected " 75\.0% .*$STORE"
	expect_shown '╰─* +[0-9a-f]+  jne'
	press i
	expect_selected 'mov +byte ptr \[rax\], 1'
	press m
	expect_shown 'Calls  Source$'
	expect_selected ' 10 .*the hot line'
	press N
	expect_selected 'the hot line'
	press N
	expect_selected ' 25\.0% .*the warm line'
	press m
	expect_shown 'byte ptr \[rax\], 1 +inlined inner'
	expect_not_shown 'the hot line'
	press Escape
	expect_shown callers
}

test_screen_follows_a_call_and_returns() {
	open_replay 120 40 "$SUITE_TMP/shared/sampletop.data"
	press / '^outer$' Enter f
	open_on main
	expect_selected '100\.0% .*(callq?|bl) .* outer'
	press Enter
	expect_shown '^ outer  program'
	expect_shown 'the hot line'
	press Escape
	expect_shown '^ main  program'
	expect_selected '(callq?|bl) .* outer'
}

test_screen_follows_a_jump_returns_and_scrolls() {
	local jump address target
	need_x86
	jump=$(annotate outer --show assembly | grep -E ' [0-9a-f]+:  ' | grep -nE ':  j[a-z]+ +0x' | sed -n 1p)
	address=$(sed -E 's/.* ([0-9a-f]+):  j.*/\1/' <<<"$jump")
	target=$(sed -E 's/.*:  j[a-z]+ +0x([0-9a-f]+).*/\1/' <<<"$jump")
	open_replay 120 40 "$SUITE_TMP/shared/sampletop.data"
	open_on outer
	press m m g Enter
	expect_shown 'No known call or jump'
	for _ in $(seq 2 "${jump%%:*}"); do press Down; done
	press Enter
	expect_selected " $target  "
	press Escape
	expect_selected " $address  j"
	press Right
	expect_selected " $address  0x"
	press Left
	expect_selected " $address  j"
}

test_screen_keeps_updating_live() {
	SEGMENT=1 make_fixture seconds.data 4 5
	SETTINGS=LIVE=1 open_replay 120 30 seconds.data
	pass 1500
	press a
	expect_shown '^ scan_headers  webd '
	grep -a '% here,' screen >first
	pass 2000
	expect_shown '^ scan_headers  webd '
	expect_not_shown "$(cat first)"
}

run_tests
