#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Inlined calls, files and lines, from every kind of debug information and wherever it is kept.
# needs: clang g++ rustc lld llvm binutils dwz xz-utils libc6-dbg debuginfod curl python3
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

SOURCES=$ROOT/tests/workloads/debuginfo

suite_setup() { need_profiling; }

# build COMPILER FLAG...: makes ./program of main.c and outer.c
build() {
	need "$1"
	"$@" -O2 -c "$SOURCES/main.c" "$SOURCES/outer.c"
	"$@" -O2 -o program main.o outer.o
}

# Records ./program into the files `folded`, `lines` and `health`.
profile() {
	sampletop record -- ./program 100 2>record.err
	sampletop report --format=folded >folded
	sampletop report --by line --format csv >lines
	sampletop report --view=health >health
}

# expect_hot_line FILE: the line so marked is the hottest
expect_hot_line() {
	sed -n 2p lines >hottest
	expect_match "^[^,]*$1:$(grep -n 'the hot line' "$SOURCES/$1" | cut -d: -f1)," hottest
}

expect_whole_chain() {
	profile
	expect_between "$(folded_share ';main;spin_.i.;outer;middle_.i.;inner_.i. ' folded)" 50 100
	expect_hot_line chain.h
}

# expect_names_alone ADVICE
expect_names_alone() {
	profile
	expect_between "$(folded_share ';main;outer ' folded)" 70 100
	expect_match "$1" health
}

# split_off FILE: moves ./program's debug information there, and strips it
split_off() {
	objcopy --only-keep-debug program "$1"
	objcopy --strip-all --add-gnu-debuglink="$1" program
}

# each VARIANT...: builds each, given as a compiler and its flags in one word, and checks it
each() {
	local variant words
	for variant; do
		echo "with $variant"
		read -ra words <<<"$variant"
		rm -f ./*.dwo
		build "${words[@]}"
		expect_whole_chain
	done
}

test_gcc() { each 'gcc -gdwarf-'{2,4,5} 'gcc -gdwarf-5 -gdwarf64' 'gcc -g1 -no-pie'; }
test_clang() { each 'clang -gdwarf-'{4,5} 'clang -gline-tables-only'; }
test_split_dwarf() { each {gcc,clang}' -gsplit-dwarf -g -gdwarf-'{4,5}; }

test_link_time_optimization() {
	need ld.lld
	each 'gcc -g -flto' 'clang -g -fuse-ld=lld -flto'{,=thin}
}

test_code_that_the_linker_dropped() {
	need ld.lld
	each 'gcc -g -ffunction-sections -Wl,--gc-sections' \
		'clang -gdwarf-4 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections'
}

test_compilers_mixed_in_one_binary() {
	need clang
	gcc -O2 -gdwarf-4 -c "$SOURCES/main.c"
	clang -O2 -gdwarf-5 -c "$SOURCES/outer.c"
	gcc -o program main.o outer.o
	expect_whole_chain
}

test_compressed_sections() {
	build gcc -g
	mv program plain
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections="$method" plain program
		[ "$(stat -c%s program)" -lt "$(stat -c%s plain)" ]
		expect_whole_chain
	done
}

test_a_section_that_unpacks_to_nonsense_is_left_alone() {
	build gcc -g
	head -c 200M /dev/zero >zeros
	objcopy --update-section .debug_aranges=zeros program
	objcopy --compress-debug-sections=zlib program
	expect_whole_chain
	expect_match "Profiler's memory +[0-9]{1,2}\.[0-9] MiB" health
}

test_more_modules_than_are_kept_open() {
	build gcc -g
	for i in $(seq 110); do cp program "copy$i" && echo "$i" >>"copy$i"; done
	# shellcheck disable=SC2016
	sampletop record -- sh -c 'for copy in copy*; do ./$copy 10; done' 2>record.err
	sampletop report --format=folded >folded
	expect_between "$(grep ';inner_' folded | cut -d';' -f1 | sort -u | wc -l)" 105 110
}

test_split_dwarf_packages() {
	need dwp llvm-dwp
	build gcc -g -gdwarf-4 -gsplit-dwarf
	dwp -e program
	rm ./*.dwo
	expect_whole_chain
	build clang -g -gdwarf-5 -gsplit-dwarf
	llvm-dwp -e program -o program.dwp
	rm ./*.dwo
	expect_whole_chain
}

test_missing_split_dwarf_is_named() {
	build gcc -g -gsplit-dwarf
	rm ./*.dwo
	expect_names_alone '\.dwo is missing'
	expect_hot_line chain.h
}

test_debuglink() {
	build gcc -g
	split_off program.debug
	expect_whole_chain
	mkdir .debug
	mv program.debug .debug
	expect_whole_chain
}

test_debuglink_by_checksum() {
	build gcc -g -Wl,--build-id=none
	split_off program.debug
	expect_whole_chain
	echo changed >>program.debug
	profile
	expect_no_match ';(outer|inner)' folded
}

test_debug_file_of_another_build_is_not_used() {
	build gcc -g -fno-pie -no-pie
	objcopy --only-keep-debug program program.debug
	build gcc -g
	objcopy --strip-debug --add-gnu-debuglink=program.debug program
	expect_names_alone '[Nn]o debug information'
}

test_fifo_in_place_of_a_debug_file() {
	build gcc -g
	objcopy --only-keep-debug program program.debug
	objcopy --strip-debug --add-gnu-debuglink=program.debug program
	rm program.debug
	mkfifo program.debug
	expect_names_alone '[Nn]o debug information'
}

# share_with_twin DWZ_FLAG...
share_with_twin() {
	need dwz
	build gcc -g
	gcc -g -O2 -no-pie -o twin "$SOURCES/main.c" "$SOURCES/outer.c"
	dwz "$@" -m common.debug -M common.debug program twin
	grep -q middle common.debug
}

test_dwz() {
	share_with_twin --dwarf-5
	expect_whole_chain
	share_with_twin
	expect_whole_chain
	rm common.debug
	expect_names_alone 'common.debug is missing'
}

test_dwz_file_of_another_build_is_not_used() {
	share_with_twin --dwarf-5
	mv program first
	gcc -g -O2 -o program "$SOURCES/main.c" "$SOURCES/outer.c" -fno-pie -no-pie -fwrapv
	gcc -g -O2 -o twin "$SOURCES/main.c" "$SOURCES/outer.c" -fwrapv
	dwz --dwarf-5 -m common.debug -M common.debug program twin
	mv first program
	expect_names_alone 'common.debug is missing'
}

test_split_dwarf_of_another_build_is_not_used() {
	build gcc -g -gsplit-dwarf
	gcc -g -gsplit-dwarf -O1 -c "$SOURCES/main.c" "$SOURCES/outer.c"
	expect_names_alone 'dwo is missing, or from another build'
}

test_a_section_too_large_to_unpack_is_named() {
	build gcc -g
	# The header of a zlib section of 3 GiB, with enough bytes after it to be believed.
	printf 'ZLIB\0\0\0\0\300\0\0\0' >packed
	truncate -s 33M packed
	objcopy --strip-debug program
	objcopy --add-section .ydebug_info=packed program
	LC_ALL=C sed -i 's/\.ydebug_info/.zdebug_info/' program
	expect_names_alone 'unpacks to more than 2.* GiB'
}

test_minidebuginfo() {
	need xz
	build gcc -g
	objcopy --only-keep-debug program mini
	objcopy --strip-debug mini
	xz mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz program
	expect_names_alone '[Nn]o debug information'
}

test_build_id_folder() {
	compgen -G '/usr/lib/debug/.build-id/*' >/dev/null || skip "libc6-dbg is not installed"
	cc -O0 -o program -xc - <<<'#include <stdlib.h>
		int main(void) { for (int i = 0; i < 5000000; i++) free(malloc(24)); }'
	profile
	expect_match ';malloc;tcache_get_\[i\]' folded
	expect_match 'malloc/malloc\.c:[1-9]' lines
}

test_cplusplus() {
	need g++ clang++
	for compiler in g++ clang++; do
		"$compiler" -O2 -g -o program "$SOURCES/chain.cc"
		profile
		expect_between "$(folded_share ';shapes::outer[^;]*;[^;]*shapes::middle<[^;]*_.i.;'$(
		)'shapes::outer[^;]*operator\(\)[^;]*_.i.;\(anonymous namespace\)::Mixer::inner' \
			folded)" 50 100
		expect_hot_line chain.cc
	done
}

test_rust() {
	need rustc
	for flags in -Cdebuginfo=2 '-Cdebuginfo=1 -Csymbol-mangling-version=v0'; do
		# shellcheck disable=SC2086
		rustc -O $flags -o program "$SOURCES/chain.rs"
		profile
		expect_between "$(folded_share ';chain::outer;[^;]*middle[^;]*_.i.;[^;]*inner_.i. ' \
			folded)" 50 100
		expect_hot_line chain.rs
	done
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

build_id() { readelf -n "$1" | awk '/Build ID/ { print $3 }'; }

# Serves the folder `served`, once the server has seen each of its files.
start_debuginfod() {
	local file port
	port=$(free_port)
	spawn debuginfod -d :memory: -p "$port" -c 1 -F served 2>server.log
	for file in served/*; do
		wait_for curl --noproxy '*' -sfo /dev/null \
			"http://127.0.0.1:$port/buildid/$(build_id "$file")/debuginfo"
	done
	use_server "$port"
}

use_server() {
	export DEBUGINFOD_URLS=http://127.0.0.1:$1 DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
}

test_debuginfod_gives_names_lines_and_the_dwz_file() {
	need debuginfod curl python3
	share_with_twin
	mkdir served
	objcopy --only-keep-debug program served/program.debug
	mv common.debug served
	strip program
	start_debuginfod
	expect_whole_chain
	sampletop annotate outer >listing
	expect_match 'the hot line' listing
}

test_units_that_share_too_much_are_given_up() {
	local shared
	build gcc
	for shared in RANGES ABBREVIATIONS; do
		gcc -D"$shared" -o program main.o outer.o "$SOURCES/tangled.S"
		expect_names_alone 'debug information is damaged'
	done
}

test_debuginfod_that_lacks_the_file() {
	need debuginfod curl python3
	build gcc -g
	strip --strip-debug program
	mkdir served
	gcc -g -o served/other "$SOURCES/main.c" "$SOURCES/outer.c"
	start_debuginfod
	expect_names_alone 'no server in DEBUGINFOD_URLS has it'
}

test_a_slow_download_shows_progress_and_holds_nothing_up() {
	need python3 tmux
	build gcc -g
	objcopy --only-keep-debug program program.debug
	strip --strip-debug program
	spawn python3 "$SOURCES/slow_server.py" "$(build_id program)" program.debug
	wait_for test -s port
	use_server "$(cat port)"
	term_start 160 40 "$SAMPLETOP -- ./program 600000"
	term_wait '% .* outer '
	term_keys 8
	term_wait 'downloading debug information: [0-9.]+ KiB of'
	touch go_on
	term_keys 1
	term_wait '% .* inner '
}

run_tests
