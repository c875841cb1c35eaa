#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The tests of `stat` that need each task to report its counts when it exits, which few kernels do.
# They are skipped elsewhere, so here a skip is a failure.
# guests: sid
# programs: workloads/hopper workloads/counted workloads/crowd
# clock: instructions
# cpus: 1
set -o pipefail
sysctl -q kernel.perf_event_paranoid=2
ONLY='known_faults_by_process|reports_that_a_full_ring' "$(dirname "$0")/../../cli/stat.sh" |
	sed -u 's/^ok .*# SKIP/not &/'
