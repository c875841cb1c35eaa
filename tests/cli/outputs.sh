#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What -o does with links, pipes, inputs and earlier files, for reports and for recordings.
# needs: util-linux
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

STACKS='app;main 100'

suite_setup() { compose "$SUITE_TMP/data" '100 main'; }

folded_to() { sampletop report "$SUITE_TMP/data" --format folded -o "$1"; }
recording_to() { sampletop convert "$SUITE_TMP/data" -o "$1"; }
expect_recording() { expect_equal "$(sampletop report "$1" --format folded)" "$STACKS"; }
need_root() { [ "$(id -u)" -eq 0 ] || skip "only root can make files of another user"; }

# their_link TARGET NAME
their_link() { ln -s "$1" "$2" && chown -h 65534 "$2"; }

test_root_follows_no_link_of_another_user_to_what_is_not_theirs() {
	need_root
	local write path
	mkdir -m 700 private home
	chown 65534 home
	echo precious >private/file
	their_link ../private/file home/file
	their_link ../private/new home/dangling
	their_link ../private home/folder
	ln -s home/file ours
	for write in folded_to recording_to; do
		for path in home/file home/dangling home/folder/file ours; do
			refused 1 "will not write $path as root: .* is a link of uid 65534" "$write" "$path"
		done
	done
	expect_equal "$(ls -A private) $(cat private/file)" 'file precious'
}

test_root_follows_a_link_of_another_user_to_their_own_file() {
	need_root
	echo earlier >theirs
	chown 65534:65534 theirs
	their_link theirs link
	folded_to link
	expect_equal "$(stat -c %u:%g theirs) $(cat theirs)" "65534:65534 $STACKS"
}

test_ones_own_link_stays_and_its_file_is_replaced() {
	mkdir folder
	ln -s folder/../folder/file link
	folded_to link
	chmod 640 folder/file
	folded_to "$PWD//link"
	expect_equal "$(stat -c %a folder/file) $(cat folder/file)" "640 $STACKS"
	expect_status 0 recording_to link
	expect_match 'the earlier file is now .*/folder/file.old$' err
	expect_recording folder/file
	expect_equal "$(readlink link) $(cat folder/file.old)" "folder/../folder/file $STACKS"
}

test_a_report_that_fails_leaves_the_earlier_one() {
	mkdir folder
	echo earlier >folder/flame.svg
	trap '' XFSZ
	expect_status 1 prlimit --fsize=1000 "$SAMPLETOP" report "$SUITE_TMP/data" -o folder/flame.svg
	expect_match 'cannot write folder/flame.svg: File too large' err
	expect_equal "$(ls -A folder) $(cat folder/flame.svg)" 'flame.svg earlier'
}

test_a_file_in_a_folder_that_cannot_be_written_is_overwritten() {
	local plain=()
	[ "$(id -u)" -ne 0 ] || plain=(setpriv '--bounding-set=-dac_override')
	mkdir folder
	seq 1000 >folder/file
	chmod 555 folder
	"${plain[@]}" "$SAMPLETOP" report "$SUITE_TMP/data" --format folded -o folder/file
	expect_status 1 "${plain[@]}" "$SAMPLETOP" report "$SUITE_TMP/data" -o folder/new
	chmod 755 folder
	expect_match 'cannot write folder/new: Permission denied' err
	expect_lines folder/file "$STACKS"
}

test_descriptors_and_pipes_are_written_as_they_are() {
	echo earlier >log
	folded_to /dev/stdout >>log
	folded_to /dev/stderr 2>>log
	expect_lines log earlier "$STACKS" "$STACKS"
	expect_equal "$(folded_to /dev/stdout) $(folded_to /dev/fd/3 3>&1 >/dev/null)" "$STACKS $STACKS"
	mkfifo pipe
	spawn folded_to pipe
	expect_equal "$(cat pipe)" "$STACKS"
	wait $!
	spawn recording_to pipe
	expect_recording pipe
	recording_to /dev/stdout >redirected
	expect_recording redirected
}

test_a_pipe_under_the_default_name_does_not_block() {
	need_profiling
	mkfifo sampletop.data
	refused 1 'sampletop.data: it is a pipe that you are not reading; choose another' sampletop record -- true
}

test_no_output_replaces_an_input() {
	cp "$SUITE_TMP/data" mine
	ln mine twin
	ln mine next.old
	touch next
	refused 2 'would overwrite mine' sampletop report mine -o ./mine
	refused 2 'would overwrite mine' sampletop diff "$SUITE_TMP/data" mine -o twin
	refused 2 'would overwrite standard input' sampletop report - -o twin <mine
	refused 2 'would overwrite mine' sampletop report "$SUITE_TMP/data" --guest-symbols vm=mine -o mine
	refused 2 'would overwrite mine' sampletop convert mine -o mine
	refused 2 'writing next.old would overwrite mine' sampletop convert mine -o next
	if sampletop report mine >>twin; then fail "it added to its input"; fi
	cmp mine "$SUITE_TMP/data"
}

test_odd_places_are_refused_and_lose_nothing() {
	echo earlier >data
	mkdir data.old
	refused 1 'data.old: that is a folder' recording_to data
	expect_lines data earlier
	ln -s nowhere/file dangling
	refused 1 'a link that leads nowhere' recording_to dangling
	ln -s loop loop
	refused 1 'Too many levels of symbolic links' folded_to loop
	refused 1 'it is a folder' folded_to data.old/
	refused 1 'Not a directory' folded_to data/
}

test_a_run_that_never_starts_puts_both_earlier_files_back() {
	need_profiling
	echo newer >data
	echo older >data.old
	sampletop record -o data -- ./absent 2>err && fail "it ran"
	expect_equal "$(echo data*) $(cat data data.old | xargs)" 'data data.old newer older'
}

run_tests
