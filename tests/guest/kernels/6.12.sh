#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# For `make check-kernels`: the suite of the guest 6.12 that is too slow for `make check-full`.
exec "$(dirname "$0")/../lab" test 6.12 linux_guest
