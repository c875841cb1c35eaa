#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The module's Debian package, from its installation to its removal.
# needs: build-essential debhelper dh-dkms
# shellcheck source=tests/packaging/lib.bash
. "$(dirname "$0")/lib.bash"

test_dkms_builds_a_module_that_a_guest_loads() {
	local release
	release=$(ls "$("$ROOT/tests/guest/lab" kernel 6.1)/lib/modules")
	clone_to clone
	make -s -C clone dist
	(cd clone/build/dist/sampletop-*/ && dpkg-buildpackage --build=all --no-sign) >build.log
	fresh_root bookworm
	cp clone/build/dist/sampletop-dkms_*.deb root/root
	add "linux-headers-$release" openssl './sampletop-dkms_*.deb'
	mkdir -p "$BUILD/dkms"
	cp "root/lib/modules/$release/updates/dkms/sampletop.ko" "$BUILD/dkms"
	expect_equal "$(modinfo -F signer "$BUILD/dkms/sampletop.ko")" 'DKMS module signing key'

	BUILD=$BUILD "$ROOT/tests/guest/lab" run 6.1 "set -e; cd /tmp
		insmod $ROOT/build/dkms/sampletop.ko
		sampletop record --backend kmod -F 250 -- ${BUSY/300M/100M} 2>log || cat log
		sampletop report --format folded" >folded
	expect_profile folded

	inside 'apt-get -qq purge -y sampletop-dkms' >apt.log
	expect_equal "$(find root/lib/modules root/usr/src root/var/lib/dkms -name 'sampletop*')" ''
}

run_tests
