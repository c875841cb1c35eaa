#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Names of Rust and Go, and of the code that Node.js, the JVM and CPython generate.
# needs: binutils rustc golang-go nodejs default-jdk-headless
# needs-conda: python=3.12
# shellcheck source=tests/symbols/names.bash
. "$(dirname "$0")/../symbols/names.bash"

# rust STACK FLAG...
rust() {
	need rustc
	build_fault_library
	rustc -C opt-level=1 -C link-arg=faults.o -C link-arg=-lc "${@:2}" -o names "$WORKLOADS/names.rs"
	trace ./names
	expect_whole 7 "$1"
	expect_equal "$(folded_count ';names::main;names::apply;' chosen)" 7
}

test_rust_v0() { rust '<names::shop::Basket<u32>>::weigh' -C symbol-mangling-version=v0; }
test_rust_legacy() {
	RUSTC_BOOTSTRAP=1 rust 'names::shop::Basket<T>::weigh' -Z unstable-options \
		-C symbol-mangling-version=legacy
}

# go_with FLAG...
go_with() {
	need go
	GOCACHE=$SUITE_TMP/go GOFLAGS='' GOTOOLCHAIN=local go build "$@" -o names "$WORKLOADS/names.go"
	start_waiting ./names
	trace_running $!
	expect_equal "$(folded_count \
		'^names;runtime.goexit;(main.main.[a-z]+1;)?main.work;main.[(][*]basket[)].weigh ' stacks)" 3
}

test_advice_fits_the_language() {
	go_with -ldflags=-w
	sampletop report --view health >checks
	expect_no_match 'ldflags' checks
	rust '<names::shop::Basket<u32>>::weigh' -C strip=debuginfo -C symbol-mangling-version=v0
	sampletop report --view health >checks
	expect_match 'debug = true in its Cargo profile' checks
}

test_go() { go_with; }
test_go_stripped() { go_with -ldflags='-s -w'; }
test_go_stripped_and_linked_outside() { go_with -ldflags='-s -w -linkmode=external'; }

# From Go 1.26 on, the table does not say where the code starts. This gives any Go that layout.
test_go_with_its_start_in_the_module_data() {
	local table
	need go
	GOCACHE=$SUITE_TMP/go GOFLAGS='' GOTOOLCHAIN=local go build -ldflags='-w -linkmode=external' \
		-o built "$WORKLOADS/names.go"
	address_of built main.work >address
	printf '%s\n' '.section .go.module,"a"' '.fill 22, 8' ".quad 0x$(address_of built runtime.text)" |
		as -o module.o
	objcopy -O binary module.o module
	objcopy --strip-all built names
	readelf -SW names | grep -qF .go.module || objcopy --add-section .go.module=module names
	table=$(objdump -h names | awk '$2 == ".gopclntab" { print $6 }')
	dd if=/dev/zero of=names bs=1 seek=$((0x$table + 24)) count=8 conv=notrunc status=none
	expect_equal "$(inspect name names <address)" main.work
}

# trace_runtime COMMAND...: it gets the path of fault_library.c's library as its last argument
trace_runtime() {
	need "$1"
	build_fault_library
	start_waiting "$@" "$PWD/faults.so"
	trace_running $!
	rm -f "/tmp/perf-$!.map"
}

# expect_callers REGEX: of all the faults that the library took
expect_callers() {
	expect_faults 7 take_faults
	[ "$(folded_count "$1.*;take_faults " stacks)" -eq 7 ] || fail "$(grep take_faults stacks)"
}

node_with() {
	trace_runtime node "$@" --interpreted-frames-native-stack "$WORKLOADS/faults.js"
	expect_callers '^[^;]+;_start;.*;[^;]*drive [^;]*_.j.;[^;]*descend [^;]*_.j.;'
}

test_node_with_a_map() { node_with --perf-basic-prof; }
test_node_with_a_jitdump() { node_with --perf-prof; }

# Where transparent huge pages are off, node says so and moves nothing.
test_node_with_its_code_on_large_pages() {
	node_with --perf-basic-prof --use-largepages=on
	expect_no_match '\[jit\]\+0x.*;take_faults ' stacks
}

test_node_that_is_not_read_is_told_the_flag_for_a_map() {
	need node
	# Its loop is compiled, and then writes to pages that were never touched.
	sampletop record -q --no-runtimes -e page-faults -c 1 --call-graph none -- node -e 'const bytes = new Uint8Array(1 << 23)
		for (let i = 0; i < 1 << 28; i++) bytes[i >> 5] = 1'
	sampletop report --view health >checks
	expect_match 'node with --perf-basic-prof' checks
}

test_jvm() {
	need javac
	javac -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Faults.java"
	trace_runtime java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit -Xcomp -XX:TieredStopAtLevel=1 -XX:-Inline \
		-XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Faults::*' Faults
	expect_callers '^[^;]+;[^[;]+;.*JavaMain;.*Faults.drive[^;]*;[^;]*Faults.descend'
	sampletop report --view health | grep -v faults.so >checks
	expect_no_match 'with -g|with -f' checks
}

# Debian 12's own CPython is too old to have them.
test_cpython_trampolines() {
	local python=$LAB_CACHE/conda/python-3.12/bin/python3
	[ -x "$python" ] || skip "CPython 3.12 is not in the cache; .ci/install check-full needs micromamba"
	trace_runtime "$python" -X perf "$WORKLOADS/faults.py"
	expect_callers '^[^;]+;_start;.*;Py_BytesMain;.*;py::drive:.*;py::descend:'
}

run_tests
