#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# For `make check-kernels`: the suites of the guest debug.
# needs: bc bison flex libssl-dev
# KASAN and lockdep make everything several times slower.
export LAB_PATIENCE=4
exec "$(dirname "$0")/../lab" test debug "$@"
