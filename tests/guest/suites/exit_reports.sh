#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The tests of `stat` that need descendants to report their counts, which few kernels do.
# guests: sid
sysctl -q kernel.perf_event_paranoid=2
# Outside a guest, a suite compiles its own programs.
GUEST='' ONLY='known_faults_by_process|reports_that_a_full_ring' exec "$(dirname "$0")/../../cli/stat.sh"
