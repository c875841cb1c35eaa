#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# For `make check-kernels`: the suites of the guest 6.12-rt.
exec "$(dirname "$0")/../lab" test 6.12-rt "$@"
