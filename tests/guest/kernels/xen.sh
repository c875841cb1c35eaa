#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# For `make check-kernels`: the suites of the guest xen.
# needs: libxen-dev
exec "$(dirname "$0")/../lab" test xen "$@"
