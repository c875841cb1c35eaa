#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# For `make check-full`: the guest suites on x86-64.
exec "$(dirname "$0")/lab" test 6.12 "$@"
