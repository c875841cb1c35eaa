#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# For `make check-kernels`: the suites of the guest sid.
exec "$(dirname "$0")/../lab" test sid "$@"
