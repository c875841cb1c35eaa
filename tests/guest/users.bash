# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that act as a plain user. They source this after tests/lib.sh.

as_nobody() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }

# as_nobody_with CAPABILITY COMMAND...
as_nobody_with() { as_nobody --inh-caps="+$1" --ambient-caps="+$1" "${@:2}"; }

# set_kernel NAME=VALUE...: the sysctls kernel.NAME
set_kernel() { sysctl -q "${@/#/kernel.}"; }

# follow_advice FILE: runs the command that a message or a finding gives after "sudo".
follow_advice() {
	local command
	command=$(grep -oE '(: |^ +)sudo .*' "$1" | sed 's/^[: ]*//; s/sudo //g')
	[ -n "$command" ] || fail "no command in: $(cat "$1")"
	bash -c "$command"
}
