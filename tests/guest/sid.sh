#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# For `make check-full`: the tests that most kernels skip, on Debian sid's.
exec "$(dirname "$0")/lab" test sid exit_reports
