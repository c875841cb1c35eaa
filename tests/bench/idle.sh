#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The live view of a process that sleeps.
# shellcheck source=tests/bench/lib.bash
. "$(dirname "$0")/lib.bash"

spawn sleep 86400
for _ in $(rounds); do
	meter await=live sleep=3 "sleep=${SPAN:-8}" -- "$SAMPLETOP" -p $!
	note idle "$(core_percent 1 2)"
done
row "idle target: live CPU, of a core" % idle '<=0.2'
