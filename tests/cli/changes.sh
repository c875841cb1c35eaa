#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Processes and files that change while they are profiled, and containers.
# needs: binutils util-linux
# shellcheck source=tests/symbols/lib.bash
. "$(dirname "$0")/../symbols/lib.bash"

suite_setup() {
	local name
	need_profiling
	compile "$SUITE_TMP/changes" changes.c gcc
	compile "$SUITE_TMP/shapes" shapes.c gcc
	for name in alpha omega; do
		# A build id leaves out the symbol table, so without -g both would have the same.
		compile "$SUITE_TMP/$name.so" plugin.c gcc -g -shared -fPIC -DNAME=$name
		compile "$SUITE_TMP/$name-no-id.so" plugin.c gcc -shared -fPIC -DNAME=$name \
			-Wl,--build-id=none
	done
}

need_root() { [ "$(id -u)" -eq 0 ] || skip "this needs root"; }
need_namespaces() { unshare --mount --pid --fork true 2>/dev/null || skip "this needs namespaces"; }

# start COMMAND...: until it has loaded its plugin; its pid is in $!
start() {
	spawn "$@" >started
	wait_for test -s started
}

# attach PID: for a fifth of a second of its CPU time, however loaded the machine
attach() {
	# shellcheck disable=SC2016 # for the inner shell
	profile -p "$1" -- bash -c 'ticks() { awk "{ print \$14 + \$15 }" "/proc/$0/stat"; }
		until=$(($(ticks) + 20)); while [ "$(ticks)" -lt $until ]; do sleep 0.05; done' "$1"
}

whole() { expect_stacks ";$1" "^[^;]+;_start;.*;main;(use_from_memory;)?use;run;$1"; }

test_another_library_at_the_same_address() {
	profile -- "$SUITE_TMP/changes" load "$SUITE_TMP/alpha.so" load "$SUITE_TMP/omega.so"
	expect_equal "$(sort -u out | wc -l)" 1
	whole alpha
	whole omega
	expect_between "$(folded_share alpha stacks)" 35 65
}

test_exec() {
	profile -- "$SUITE_TMP/changes" load "$SUITE_TMP/alpha.so" exec "$SUITE_TMP/shapes" 100 plain
	whole alpha
	expect_stacks ';leaf' '^shapes;_start;.*;main;plain;leaf'
}

test_program_replaced_before_attaching() {
	cp "$SUITE_TMP/shapes" program
	spawn ./program 600000 plain
	wait_for grep -q '/libc' "/proc/$!/maps"
	cp "$SUITE_TMP/changes" other && mv other program
	attach $!
	expect_stacks ';leaf' '^program;_start;.*;main;plain;leaf'
}

test_library_replaced_before_attaching() {
	need_root
	cp "$SUITE_TMP/alpha-no-id.so" plugin.so
	start "$SUITE_TMP/changes" remove ./plugin.so
	cp "$SUITE_TMP/omega-no-id.so" plugin.so
	attach $!
	whole alpha
}

# Whether the first is still there when it is looked for is a race, but it is never the second.
test_library_overwritten_in_place() {
	local kind
	for kind in '' -no-id; do
		cp "$SUITE_TMP/alpha$kind.so" plugin.so
		profile -- sh -c "$SUITE_TMP/changes load ./plugin.so; cat $SUITE_TMP/omega$kind.so >plugin.so"
		expect_no_match omega stacks
		expect_between "$(folded_share 'alpha|plugin.so\+0x' stacks)" 50 100
	done
}

test_memfd() {
	start "$SUITE_TMP/changes" memfd "$SUITE_TMP/alpha.so"
	attach $!
	whole alpha
}

test_main_thread_has_exited() {
	start "$SUITE_TMP/changes" leave "$SUITE_TMP/alpha.so"
	wait_for grep -q '^State:.Z' "/proc/$!/status"
	attach $!
	expect_stacks ';alpha' '^changes;[^[;]+;[^;]+;survivor;use;run;alpha'
}

test_short_processes() {
	profile -- sh -c "for i in \$(seq 30); do $SUITE_TMP/shapes 10 plain; done"
	expect_stacks ';leaf' '^shapes;_start;.*;main;plain;leaf'
	expect_between "$(folded_share truncated stacks)" 0 2
}

# The same path holds another library outside, and the process that loads it is soon gone.
test_other_mount_and_pid_namespaces() {
	need_namespaces
	mkdir inner
	cp "$SUITE_TMP/omega-no-id.so" inner/plugin.so
	profile -- unshare --mount --pid --fork sh -c "mount -t tmpfs none inner &&
		cp $SUITE_TMP/alpha-no-id.so inner/plugin.so && $SUITE_TMP/changes load inner/plugin.so; sleep 1"
	whole alpha
}

test_chroot() {
	need_root
	mkdir jail
	compile jail/program shapes.c gcc -static
	# It outlives the recording, so its root is there however late that is looked at.
	profile -- sh -c 'chroot jail /program 600000 plain >/dev/null 2>&1 & echo $! >pid; sleep 1'
	kill "$(<pid)"
	expect_stacks ';leaf' '^program;_start;.*;main;plain;leaf'
}

test_fifo_in_place_of_a_library() {
	cp "$SUITE_TMP/alpha.so" plugin.so
	start "$SUITE_TMP/changes" remove ./plugin.so
	mkfifo plugin.so 'plugin.so (deleted)'
	attach $!
	expect_between "$(folded_share 'alpha|plugin.so\+0x' stacks)" 90 100
}

run_tests
