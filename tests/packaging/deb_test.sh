#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The Debian packages, installed in fresh roots.
# needs: lintian
# shellcheck source=tests/packaging/lib.bash
. "$(dirname "$0")/lib.bash"

debs() { echo "$SUITE_TMP/clone/build/dist"; }

suite_setup() {
	clone_to "$SUITE_TMP/clone"
	make -s -C "$SUITE_TMP/clone" deb
}

test_lintian_has_nothing_to_say() {
	lintian --allow-root --fail-on error,warning "$(debs)"/*.changes
}

test_the_program_profiles_in_a_fresh_root() {
	fresh_root bookworm
	cp "$(debs)"/sampletop_*.deb root/root
	add './sampletop_*.deb'
	inside "sampletop record -- $BUSY; sampletop report --format folded" >folded
	expect_profile folded
	inside "sampletop record --alloc=1 -- ls; sampletop report --event alloc --format folded" >folded
	expect_match '^ls;.* [0-9]+$' folded
	ls root/usr/share/{man/man1/sampletop.1.gz,bash-completion/completions/sampletop} \
		root/usr/share/zsh/vendor-completions/_sampletop
}

run_tests
