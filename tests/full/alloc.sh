#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --alloc with other toolchains and runtimes, and under pressure.
# needs: rustc musl-tools golang-go nodejs default-jdk-headless util-linux libjemalloc2
# needs-conda: python=3.9 python=3.10 python=3.11 python=3.12 python=3.13 python=3.14 python=3.15
# shellcheck source=tests/alloc.bash
. "$(dirname "$0")/../alloc.bash"

suite_setup() {
	need_profiling
	workload allocs
}

test_every_version_of_python() {
	local version python
	for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
		python=$LAB_CACHE/conda/python-$version/bin/python3
		[ -x "$python" ] || skip "CPython $version is not in the cache"
		echo "$version"
		expect_python_cache "$python"
	done
}

# sampletop reads nothing until the process is gone.
test_python_that_has_ended_before_it_is_unwound() {
	local python=$LAB_CACHE/conda/python-3.13/bin/python3
	[ -x "$python" ] || skip "CPython 3.13 is not in the cache"
	# shellcheck disable=SC2016
	spawn "$SAMPLETOP" record -q -F 10 --alloc=64K -o ended.data -- sh -c \
		'"$0" handshake; "$1" -S -I "$2" 1000; "$0" handshake' \
		"$(workload allocs)" "$python" "$ROOT/tests/workloads/cache.py"
	run_while_stopped $!
	first_live_line ended.data >first
	expect_match 'cache\.py:14\b' first
}

test_rust() {
	need rustc
	rustc -O -g -o program "$ROOT/tests/workloads/allocs.rs"
	record_bytes rust --alloc=1 -- ./program
	expect_bytes rust rust_4812_3812
}

test_musl() {
	need musl-gcc
	musl-gcc -O2 -g -D_GNU_SOURCE -o program "$ROOT/tests/workloads/allocs.c"
	record_bytes musl --alloc=1 -- ./program family mappings threads processes
	expect_bytes musl "${FAMILY[@]}" "${MAPPINGS[@]}" "${THREADS[@]}" "${PROCESSES[@]}"
}

test_a_program_with_address_sanitizer() {
	cc -O1 -fsanitize=address -D_GNU_SOURCE -o program "$ROOT/tests/workloads/allocs.c"
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 record_bytes asan --alloc=1 -- ./program threads
	expect_bytes asan "${THREADS[@]}"
}

test_jemalloc_in_a_plugin() {
	build_operators plugin.so -shared -fPIC -DJEMALLOC -DLOADED_LATE -l:libjemalloc.so.2
	GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384 PLUGIN=$PWD/plugin.so \
		record_bytes late --alloc=1 -- "$(workload allocs)" plugin
	expect_bytes late "${OPERATORS[@]}" extensions_7500_4000
}

test_a_32_bit_program() {
	[ "$(uname -m)" = x86_64 ] || skip "the program is for x86"
	cc -m32 -nostdlib -static -x assembler -o old - <<-'END'
		.globl _start
		_start: mov $1, %eax; xor %ebx, %ebx; int $0x80
	END
	./old || skip "this kernel runs no 32-bit programs"
	record_bytes child --alloc -- sh -c './old; true'
	expect_match 'The allocations of old are missing' child.health
	sampletop record -q --alloc -o old.data -- ./old
	health_of old.data >health
	expect_match 'page faults, not allocations, as the program is a 32-bit one' health
}

test_another_pid_namespace_is_told() {
	unshare --pid --fork true || skip "this user cannot make a pid namespace"
	record_bytes inner --alloc=1 -- unshare --pid --fork "$(workload allocs)" family
	expect_match 'another pid or time namespace are missing' inner.health
	expect_no_match '_210_210' inner.alloc
}

# The estimate's standard error is at most that of independent samples: 2% for 2,500 of them.
test_statistical_the_table_of_live_blocks_stays_inside_the_memory() {
	record_bytes many --alloc=1 --memory 64M -- "$(workload allocs)" hoard
	expect_equal "$(folded_count ';hoard ' many.alloc)" 15000000
	expect_match 'live is sampled at a lower rate' many.health
	expect_between "$(folded_count ';hoard ' many.live)" 13500000 16500000
}

# The program waits three seconds for the stopped sampletop, and then outruns the rings.
test_lost_frees_are_counted_and_told() {
	spawn "$SAMPLETOP" record -q -F 10 --alloc=1 -o lost.data -- \
		"$(workload allocs)" take handshake give handshake
	run_while_stopped $!
	report_bytes lost
	expect_match 'frees were lost, so live is too high' lost.health
	sampletop report lost.data --event live >text 2>&1
	expect_match 'lost [1-9]' text
}

# check_hidden_heap WORDS COMMAND...: it fills 200 MiB, makes the file `ready`, and waits
check_hidden_heap() {
	spawn "$SAMPLETOP" record -q --alloc -o heap.data -- "${@:2}"
	wait_for test -e ready
	wait_for says "grew by .* Most of the rest is in $1"
	kill $!
}

says() { health_of heap.data 2>/dev/null | grep -E "$1" >/dev/null; }

test_v8s_heap_is_told() {
	need node
	check_hidden_heap "V8's heap" node -e 'kept = []
		for (let i = 0; i < 200; i++) kept.push(new Array(1 << 17).fill(i))
		require("fs").writeFileSync("ready", ""); setInterval(() => kept, 1000)'
}

test_the_jvms_heap_is_told() {
	need java
	cat >Grow.java <<-'END'
		class Grow {
			static byte[][] kept = new byte[2000][];
			public static void main(String[] arguments) throws Exception {
				for (int i = 0; i < kept.length; i++) kept[i] = new byte[100 << 10];
				new java.io.File("ready").createNewFile();
				Thread.sleep(600000);
			}
		}
	END
	check_hidden_heap "the JVM's heap" java -Xmx512m -XX:TieredStopAtLevel=1 Grow.java
}

test_gos_heap_is_told() {
	need go
	cat >grow.go <<-'END'
		package main
		import "C"
		import ("bytes"; "os"; "time")
		var kept [][]byte
		func main() {
			for i := 0; i < 200; i++ { kept = append(kept, bytes.Repeat([]byte{1}, 1<<20)) }
			os.WriteFile("ready", nil, 0o644)
			time.Sleep(10 * time.Minute)
		}
	END
	CC=gcc CGO_ENABLED=1 GOCACHE=$SUITE_TMP/go GOFLAGS='' GOTOOLCHAIN=local go build -o grow grow.go
	check_hidden_heap "Go's heap" ./grow
}

run_tests
