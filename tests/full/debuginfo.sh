#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Inlined calls, files and lines, from every kind of debug information and wherever it is kept.
# needs: clang g++ rustc lld llvm binutils dwz xz-utils debuginfod curl python3
# shellcheck source=tests/symbols/debuginfo.bash
. "$(dirname "$0")/../symbols/debuginfo.bash"

test_gcc() { each 'gcc -gdwarf-'{2,4} 'gcc -gdwarf-5 -gdwarf64' 'gcc -g1 -no-pie'; }
test_clang() { each 'clang -gdwarf-'{4,5} 'clang -gline-tables-only'; }
test_split_dwarf() { each 'gcc -gsplit-dwarf -g -gdwarf-4' 'clang -gsplit-dwarf -g -gdwarf-'{4,5}; }
test_cplusplus() { cplusplus clang++; }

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
	for method in zlib zlib-gnu; do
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
	expect_health "Profiler's memory +[0-9]{1,2}\.[0-9] MiB"
}

test_more_modules_than_are_kept_open() {
	build gcc -g
	for i in $(seq 110); do cp program "copy$i" && echo "$i" >>"copy$i"; done
	# shellcheck disable=SC2016
	trace sh -c 'for copy in copy*; do ./$copy; done'
	expect_equal "$(grep -c '^copy.*;outer;middle_.i.;inner_.i. 7$' stacks)" 110
}

test_missing_split_dwarf_is_named() {
	build gcc -g -gsplit-dwarf
	rm ./*.dwo
	expect_names_alone '\.dwo is missing'
	expect_hot_line chain.h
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

test_debuglink_in_a_subfolder() {
	build gcc -g
	mkdir .debug
	split_off .debug/program.debug
	expect_whole_chain
}

test_debuglink_by_checksum() {
	build gcc -g -Wl,--build-id=none
	split_off program.debug
	expect_whole_chain
	echo changed >>program.debug
	trace ./program
	expect_no_match ';(outer|inner)' stacks
}

test_fifo_in_place_of_a_debug_file() {
	build gcc -g
	objcopy --only-keep-debug program program.debug
	objcopy --strip-debug --add-gnu-debuglink=program.debug program
	rm program.debug
	mkfifo program.debug
	expect_names_alone '[Nn]o debug information'
}

test_dwz() {
	share_with_twin --dwarf-5
	expect_whole_chain
	share_with_twin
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

test_units_that_share_too_much_are_given_up() {
	local shared
	build gcc
	for shared in RANGES ABBREVIATIONS; do
		gcc -D"$shared" -o program main.o outer.o "$WORKLOADS/debuginfo/tangled.S"
		expect_names_alone 'debug information is damaged'
	done
}

test_rust() {
	need rustc
	build_fault_library
	for flags in -Cdebuginfo=2 '-Cdebuginfo=1 -Csymbol-mangling-version=v0'; do
		# shellcheck disable=SC2086
		rustc -O $flags -C link-arg=faults.o -C link-arg=-lc -o program "$SOURCES/chain.rs"
		trace ./program
		expect_equal "$(folded_count ';chain::outer;[^;]*middle[^;]*_.i.;[^;]*inner_.i. ' stacks)" 7
		expect_hot_line chain.rs
	done
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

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
	trace ./program
	expect_faults 7 'main;spin_[i];outer;middle_[i];inner_[i]'
	expect_hot_line chain.h
	sampletop annotate outer >listing
	expect_match 'the hot line' listing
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
	spawn python3 "$WORKLOADS/debuginfo/slow_server.py" "$(build_id program)" program.debug
	wait_for test -s port
	use_server "$(cat port)"
	term_start 160 100 "$SAMPLETOP -e page-faults -c 1 -- ./program stay"
	term_wait '% .* outer '
	term_keys 8
	term_wait 'downloading debug information: [0-9.]+ KiB of'
	touch go_on
	term_keys 1
	term_wait '% .* inner '
}

run_tests
