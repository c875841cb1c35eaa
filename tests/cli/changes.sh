#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Processes and files that change while they are profiled, and containers.
# needs: binutils util-linux
# shellcheck source=tests/symbols/names.bash
. "$(dirname "$0")/../symbols/names.bash"

suite_setup() {
	need_profiling
	cd "$SUITE_TMP" || return
	compile changes changes.c gcc
	compile moved moved.c gcc
	# A build id leaves out the symbol table, so the counts are what makes the two ids differ.
	compile alpha.o plugin.c gcc -c -fPIC -DNAME=alpha -DCOUNT=3
	compile omega.o plugin.c gcc -c -fPIC -DNAME=omega -DCOUNT=5
	for name in alpha omega; do
		gcc -shared -o $name.so $name.o
		gcc -shared -o $name-no-id.so $name.o -Wl,--build-id=none
	done
}

test_another_library_at_the_same_address() {
	trace "$SUITE_TMP/changes" load "$SUITE_TMP/alpha.so" load "$SUITE_TMP/omega.so"
	expect_equal "$(sort -u out | wc -l)" 1
	expect_whole 3 'main;load;run;alpha'
	expect_whole 5 'main;load;run;omega'
}

test_exec() {
	cp "$SUITE_TMP/changes" other
	trace "$SUITE_TMP/changes" load "$SUITE_TMP/alpha.so" exec ./other call self
	expect_equal "$(folded_count '^changes;_start;.*;main;load;run;alpha ' stacks)" 3
	expect_equal "$(folded_count '^other;_start;.*;main;own ' stacks)" 6
}

test_program_replaced_before_attaching() {
	cp "$SUITE_TMP/changes" program
	start_waiting ./program serve self
	cp "$SUITE_TMP/omega.so" other && mv other program
	trace_running $!
	expect_whole 6 'main;serve;own'
}

test_library_replaced_before_attaching() {
	need_root
	cp "$SUITE_TMP/alpha-no-id.so" plugin.so
	start_waiting "$SUITE_TMP/changes" remove ./plugin.so
	cp "$SUITE_TMP/omega-no-id.so" plugin.so
	trace_running $!
	expect_whole 3 'main;serve;run;alpha'
}

# Only root can open it through /proc. For others, its exported names are still in memory.
test_deleted_library_is_read_from_memory() {
	local kind
	if [ "$(id -u)" -eq 0 ]; then
		sampletop() { setpriv --bounding-set=-sys_admin,-checkpoint_restore "$SAMPLETOP" "$@"; }
	elif [ "$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0)" -gt 1 ]; then
		skip "Yama forbids this user to read a process's memory"
	fi
	for kind in '' -no-id; do
		rm -f go 'done' started
		cp "$SUITE_TMP/alpha$kind.so" plugin.so
		start_waiting "$SUITE_TMP/changes" remove ./plugin.so
		trace_running $!
		expect_whole 3 "main;serve;run;plugin.so+0x$(address_of "$SUITE_TMP/alpha$kind.so" alpha)"
	done
}

# overwrite FILE OFFSET BYTES
overwrite() { printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }

# The ELF header has the section table's offset at 40, and its length at 60.
test_library_without_a_usable_section_table() {
	gcc -shared -o none.so "$SUITE_TMP/alpha.o" -Wl,--hash-style=gnu
	gcc -shared -o wrong.so "$SUITE_TMP/omega.o" -Wl,--hash-style=sysv
	local alpha omega
	alpha=$(address_of none.so alpha) omega=$(address_of wrong.so omega)
	overwrite none.so 40 '\0\0\0\0'
	overwrite none.so 60 '\0\0\0\0'
	overwrite wrong.so 40 '\377\377\377\177'
	trace "$SUITE_TMP/changes" load ./none.so load ./wrong.so
	expect_whole 3 "main;load;run;none.so+0x$alpha"
	expect_whole 5 "main;load;run;wrong.so+0x$omega"
}

test_code_moved_to_other_pages() {
	local kind
	for kind in anonymous memfd; do
		trace "$SUITE_TMP/moved" $kind
		expect_whole 7 'main;middle;leaf'
	done
}

test_code_moved_before_attaching() {
	start_waiting "$SUITE_TMP/moved" anonymous wait
	trace_running $!
	expect_whole 7 'main;middle;leaf'
}

# The samples at alpha()'s faulting instruction, with or without its name
count_in_alpha() {
	local start size
	read -r start size _ < <(nm -S "$SUITE_TMP/alpha$1.so" | grep ' alpha$')
	folded_count ";(alpha|plugin.so[+]0x($(printf '%x|' $(seq $((0x$start)) $((0x$start + 0x$size - 1))))-)) " stacks
}

# The first may be gone before it is read, but its samples never get the second's names.
test_library_overwritten_in_place() {
	local kind
	for kind in '' -no-id; do
		cp "$SUITE_TMP/alpha$kind.so" plugin.so
		trace sh -c "$SUITE_TMP/changes load ./plugin.so; cat $SUITE_TMP/omega$kind.so >plugin.so"
		expect_no_match omega stacks
		expect_equal "$(count_in_alpha "$kind")" 3
	done
}

test_memfd() {
	start_waiting "$SUITE_TMP/changes" memfd "$SUITE_TMP/alpha.so"
	trace_running $!
	expect_whole 3 'main;serve;run;alpha'
}

test_main_thread_has_exited() {
	start_waiting "$SUITE_TMP/changes" leave "$SUITE_TMP/alpha.so"
	wait_for grep -q '^State:.Z' "/proc/$!/status"
	trace_running $!
	expect_equal "$(folded_count '^changes;[^[;]+;[^;]+;survivor;serve;run;alpha ' stacks)" 3
}

test_short_processes() {
	trace sh -c "for i in \$(seq 10); do $SUITE_TMP/changes call self; done"
	expect_whole 60 'main;own'
}

# The same path holds another library outside, and the process that loads it is soon gone.
test_other_mount_and_pid_namespaces() {
	need_namespaces
	mkdir inner
	cp "$SUITE_TMP/omega-no-id.so" inner/plugin.so
	trace_lasting "unshare --mount --pid --fork sh -c 'mount -t tmpfs none inner &&
		cp $SUITE_TMP/alpha-no-id.so inner/plugin.so &&
		$SUITE_TMP/changes load inner/plugin.so && touch done && sleep 600'"
	expect_whole 3 'main;load;run;alpha'
}

test_chroot() {
	need_root
	need_namespaces
	compile program changes.c gcc -static 2>warnings
	mkdir proc
	touch go
	trace_lasting "unshare --mount sh -c 'mount --rbind /proc proc && chroot . /program serve self'"
	expect_whole 6 'main;serve;own'
}

test_fifo_in_place_of_a_library() {
	cp "$SUITE_TMP/alpha.so" plugin.so
	start_waiting "$SUITE_TMP/changes" remove ./plugin.so
	mkfifo plugin.so 'plugin.so (deleted)'
	trace_running $!
	expect_equal "$(count_in_alpha '')" 3
}

run_tests
