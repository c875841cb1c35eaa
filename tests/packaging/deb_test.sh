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
	ls root/usr/share/{man/man1/sampletop.1.gz,bash-completion/completions/sampletop} \
		root/usr/share/zsh/vendor-completions/_sampletop
}

test_dkms_builds_a_module_that_a_guest_loads() {
	local release
	release=$(ls "$("$ROOT/tests/guest/lab" kernel 6.1)/lib/modules")
	fresh_root bookworm
	cp "$(debs)"/sampletop-dkms_*.deb root/root
	add "linux-headers-$release" openssl './sampletop-dkms_*.deb'
	mkdir -p "$BUILD/dkms"
	cp "root/lib/modules/$release/updates/dkms/sampletop.ko" "$BUILD/dkms"
	dpkg-deb --fsys-tarfile "$(debs)"/sampletop_*.deb | tar -x -C "$BUILD/dkms"
	expect_equal "$(modinfo -F signer "$BUILD/dkms/sampletop.ko")" 'DKMS module signing key'

	BUILD=$BUILD LAB_NO_BUILD=1 "$ROOT/tests/guest/lab" run 6.1 "set -e; cd /tmp
		PATH=$ROOT/build/dkms/usr/bin:\$PATH
		insmod $ROOT/build/dkms/sampletop.ko
		sampletop record --backend kmod -F 250 -- ${BUSY/300M/100M} 2>log || cat log
		sampletop report --format folded" >folded
	expect_profile folded

	inside 'apt-get -qq purge -y sampletop-dkms' >apt.log
	expect_equal "$(find root/lib/modules root/usr/src root/var/lib/dkms -name 'sampletop*')" ''
}

run_tests
