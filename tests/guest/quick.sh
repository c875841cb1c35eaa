#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The one guest that `make check` boots. It runs suites/quick.sh on the sanitized program.
# needs: qemu-system-x86 busybox-static cpio kmod xz-utils debian-archive-keyring
export SAMPLETOP="${SAMPLETOP:-${BUILD:-build}/san/sampletop}"
cd "$(dirname "$0")/../.." && exec tests/guest/lab test 6.12 quick
