#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The interface of sampletop(4), without the program.
# guests: all
# programs: guest/control guest/records guest/monkey
# memory: 512
# clock: instructions
# append: kmemleak=on rcupdate.rcu_expedited=1
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/guest/module.bash
. "$ROOT/tests/guest/module.bash"

suite_setup() { insmod "$GUEST_MODULE"; }

add_cases control
add_cases records

test_random_commands() { "$BUILD/guest/monkey" "${SEED:-1}" "${STEPS:-2500}"; }

# Tests run in the order of their names.
test_unloading_leaves_nothing() { module_unload; }

run_tests
