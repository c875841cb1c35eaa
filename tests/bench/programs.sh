#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Whole stacks on five large programs, beside perf at its defaults and with its largest stack.
# A stack counts as whole for either tool if it starts where a process or thread does.
# needs: clang ffmpeg git nodejs postgresql
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"

prepare_clang() {
	WORK=(clang -O2 -g -c -w -D_GNU_SOURCE -I"$ROOT" -I"$ROOT/src" "$ROOT"/src/{profile,recording,resolve}/*.c)
}

# Nested templates make stacks that are deeper than the 64 KiB which perf_event_open copies.
prepare_clang++() { WORK=(clang++ -std=c++17 -O1 -S -o /dev/null -x c++ -include bits/stdc++.h regex.cc); }

prepare_ffmpeg() {
	WORK=(ffmpeg -nostdin -v error -f lavfi -i testsrc2=size=640x360:duration=20 -c:v libx264
		-threads 2 -f null -)
}

prepare_git() {
	git init -q repository
	cp -r /usr/include/{c++,linux} repository
	git -C repository add .
	git -C repository -c user.name=bench -c user.email=bench@localhost commit -qm files
	WORK=(git -C repository repack -qadF --window=50)
}

prepare_node() { WORK=(node "$ROOT/tests/workloads/spin.js" 2500); }

prepare_postgres() {
	local folder user=()
	folder=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -1)
	[ "$(id -u)" -ne 0 ] || user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
	mkdir -m 777 cluster
	"${user[@]}" "$folder/initdb" --no-sync -A trust cluster/data >/dev/null
	echo "select g % 1000, max(md5(g::text)), sum(sqrt(g::numeric))" \
		"from generate_series(1, 1000000) g group by 1 order by 2 limit 1" >input
	WORK=("${user[@]}" "$folder/postgres" --single -D "$PWD/cluster/data" postgres)
}

# perf names these only where it has libc's debug symbols, which our figure does not need.
STARTS='^(_start|_dl_start_user|__libc_start_main.*|_*(GI_+)?clone3?|start_thread|thread_start)$'

measure_ours() {
	sampletop record --no-runtimes -o ours.data -- "${WORK[@]}" <input >/dev/null 2>log || fail "$(cat log)"
	sampletop report ours.data --format folded --no-inline >stacks
	note "$1" "100 - $(folded_share '^[^;]*;\[truncated\]' stacks)"
}

# measure_perf SERIES CALL_GRAPH
measure_perf() {
	"${PERF[@]}" record -q -N -e cpu-clock -F 999 -m 8M --call-graph "$2" -o perf.data -- "${WORK[@]}" \
		<input >/dev/null 2>log
	note "$1" "$("${PERF[@]}" script -i perf.data -F ip,sym --no-inline --max-stack 16384 2>/dev/null |
		awk -v RS= -v starts="$STARTS" '{
			for (i = NF; i > NF - 6 && i > 0; i--)
				if ($i ~ starts) { whole++; break }
		} END { print 100 * whole / NR }')"
}

use_perf
echo 'bool f(const char *s) { return std::regex_match(s, std::regex("a+b")); }' >regex.cc
for program in ${PROGRAMS:-clang clang++ ffmpeg git node postgres}; do
	: >input
	"prepare_$program"
	for _ in $(rounds); do measure_ours "$program"; done
	if [ ${#PERF[@]} -gt 0 ]; then
		measure_perf "$program-default" dwarf
		measure_perf "$program-largest" dwarf,65528
	fi
	row "$program: whole stacks" % "$program" '>=99' "$PERF_NAME" "$program-default"
	row "$program: whole stacks, perf copying 64 KiB" % "$program" - "$PERF_NAME" "$program-largest"
done
