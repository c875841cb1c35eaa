#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A short seeded pass of each libFuzzer target. `make fuzz` sets FUZZ_SECONDS for a long one.
# needs: clang libclang-rt-dev linux-perf llvm dwz g++
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

seed_recording() {
	need_profiling
	record_faults seeds/plain "$(workload phases)" 20 10
	sampletop record -q -o seeds/waits --off-cpu --count page-faults -- sleep 0.3
}

seed_perfdata() {
	need perf
	need_profiling
	local record=(perf --buildid-dir "$PWD/cache" record -q -F 200) group='{cpu-clock,page-faults}:uS'
	local work=(-- "$(workload demo)" 0.05)
	"${record[@]}" -e cpu-clock:u -e page-faults/period=40/u -g -o seeds/file "${work[@]}"
	"${record[@]}" -e cpu-clock:u --call-graph dwarf,512 -o - "${work[@]}" >seeds/pipe
	"${record[@]}" -e cpu-clock:u --buildid-mmap -z -o seeds/compressed "${work[@]}"
	"${record[@]}" -e "$group" -o - "${work[@]}" >seeds/group
}

seed_dwarf() {
	need clang llvm-dwp dwz g++
	local name sources=("$ROOT"/tests/workloads/debuginfo/{main,outer}.c)
	mkdir root
	gcc -O2 -gdwarf-4 -o gcc4 "${sources[@]}"
	gcc -O2 -gdwarf-5 -gz -flto -o lto "${sources[@]}"
	g++ -O2 -gdwarf-5 -o cc -xc++ - <<<'namespace { struct S { int f(int x) { return x * x; } }; }
		int main(int n, char **) { return [](int x) { return S().f(x) / 7; }(n); }'
	clang -O2 -gdwarf-5 -o clang5 "${sources[@]}"
	cp gcc4 shrunk && cp gcc4 twin && dwz -m common shrunk twin
	for name in gcc4 lto cc clang5 shrunk; do
		objcopy --only-keep-debug --remove-section='.debug_loc*' "$name" "seeds/$name"
	done
	clang -O2 -gdwarf-5 -gsplit-dwarf -c "${sources[@]}"
	clang -o root/skeleton main.o outer.o
	llvm-dwp -o seeds/package main.dwo outer.dwo
}

# The target reads its PMUs and tracepoints from ./sys.
seed_event_syntax() {
	local path text pmus=bus/event_source/devices
	while read -r path text; do
		mkdir -p "sys/${path%/*}"
		echo "$text" >"sys/$path"
	done <<-END
		$pmus/cpu_core/type 4
		$pmus/cpu_core/cpus 0-3
		$pmus/cpu_core/format/event config:0-7,32-35
		$pmus/cpu_core/format/ldlat config1:0-15
		$pmus/cpu_core/events/mem-loads event=0xcd,ldlat=3
		$pmus/cpu_atom/type 10
		$pmus/cpu_atom/cpus 4-7
		$pmus/uncore_imc_0/type 20
		$pmus/uncore_imc_0/cpumask 0
		$pmus/uncore_imc_0/format/event config:0-7
		kernel/tracing/events/sched/sched_switch/id 316
	END
	for text in 'cycles:uppp,L1-dcache-load-misses' '{cpu-clock,page-faults}:S' 'r1a8:k' 'sched:*' cyclez \
		'cpu_core/event=0x3c,ldlat=2,period=1000,name=x/u' 'uncore_imc/event=4/' 'mem-loads/freq=9/'; do
		printf %s "$text" >"seeds/${#text}${text:1:1}"
	done
}

fuzz() {
	local extent=(-seed=1 -runs=1000)
	need "${FUZZ_CC:-clang}"
	mkdir seeds corpus
	[ ! -d "$ROOT/tests/fuzz/seeds/$1" ] || cp "$ROOT/tests/fuzz/seeds/$1"/* seeds/
	! declare -F "seed_$1" >/dev/null || "seed_$1"
	[ -z "${FUZZ_SECONDS:-}" ] || extent=(-max_total_time="$FUZZ_SECONDS")
	"$BUILD/fuzz/$1" "${extent[@]}" -timeout=60 -rss_limit_mb=2048 -malloc_limit_mb=1024 \
		-artifact_prefix="$BUILD/fuzz/$1-" corpus seeds 2>log || fail "$(tail -n 70 log)"
	grep -E '^#[0-9]+.DONE' log
}

for source in "$ROOT"/tests/fuzz/*.c; do
	target=$(basename "$source" .c)
	eval "test_$target() { fuzz $target; }"
done

run_tests
