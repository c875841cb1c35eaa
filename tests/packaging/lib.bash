# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests of what is committed, as a stranger gets it: in a new clone, and in fresh Debian roots.
# needs: debootstrap git util-linux

# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=tests/guest/lab.d/archive.sh
. "$ROOT/tests/guest/lab.d/archive.sh"
export -n BUILD SAMPLETOP
unset MAKEFLAGS MAKELEVEL
TIME_LIMIT=3600

# clone_to DIR
clone_to() { git clone -q "file://$ROOT" "$1"; }

# fresh_root SUITE: makes ./root, a minimal Debian.
fresh_root() {
	local original
	[ "$(id -u)" = 0 ] || skip "a fresh root needs root"
	original=$(cache_get "minbase-$1" debootstrap --variant=minbase "$1" root \
		"${LAB_MIRROR:-$(archive_mirror)}")
	cp -a "$original/root" root
	archive_sources "$1" >root/etc/apt/sources.list
	cp /etc/hosts /etc/resolv.conf root/etc
	echo force-unsafe-io >root/etc/dpkg/dpkg.cfg.d/quick
	# It uses this machine's mirror, and so this machine's settings for it.
	apt-config dump Acquire::{http::Proxy,Check-Valid-Until,Check-Date} >root/etc/apt/apt.conf.d/90mirror
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin root/usr/sbin/policy-rc.d
	mkdir -p root/root/.cache/sampletop
	inside 'apt-get -qq update'
}

# inside SCRIPT: runs it in ./root, which shares the lab's cache if that has the same path there.
# Its mounts and processes end with it.
inside() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --pid --fork --kill-child bash -ec '
		mount --bind root root
		cd root
		mount -t proc proc proc
		mount --rbind /dev dev
		mount --rbind /sys sys
		[ "$1" != /root/.cache/sampletop ] || mount --bind "$1" ".$1"
		pivot_root . mnt
		umount -l /mnt
		env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
			bash -ec "cd; $2"' bash "$CACHE" "$1"
}

# add PACKAGE...: installs them in ./root.
add() { inside "apt-get -qq install -y --no-install-recommends $*" >apt.log; }

# expect_profile FILE: the folded stacks of $BUSY, which must have come out whole.
# shellcheck disable=SC2034 # the suites read it
BUSY="sh -c 'head -c 300M /dev/zero | md5sum >/dev/null'"
expect_profile() {
	expect_between "$(folded_share '^(head|md5sum);.*__libc_start_main' "$1")" 90 100 "whole stacks"
	# Under emulation the pipe costs as much as the sum.
	expect_between "$(folded_share '^md5sum;' "$1")" 30 100 "md5sum's share"
}
