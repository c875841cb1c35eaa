#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What tests/run and tests/lib.sh promise to every other suite.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# write_suite: makes ./suite.sh from the tests on standard input
write_suite() {
	printf '#!/usr/bin/env bash\n. %q\n%s\nrun_tests\n' "$ROOT/tests/lib.sh" "$(cat)" >suite.sh
	chmod +x suite.sh
}

run_suite() { env -u ONLY -u VERBOSE "$@" "$ROOT/tests/run" "$PWD/suite.sh"; }

has_ended() { [ ! -e "/proc/$1" ] || grep -qs ') Z ' "/proc/$1/stat"; }

test_signals_and_variables_are_not_inherited() {
	write_suite <<-'END'
		test_it() {
			# Signals 32 and 33 are glibc's own: posix_spawn leaves them ignored.
			grep -q '^SigIgn:.*[08]0000000$' /proc/self/status
			grep -q '^SigBlk:.0*$' /proc/self/status
			[ -z "${PERF_CONFIG:-}" ] && [ "$TZ" = UTC ]
		}
	END
	expect_status 0 run_suite --ignore-signal=HUP,INT,PIPE --block-signal=USR1 PERF_CONFIG=x TZ=EST5
	expect_match '^1 passed, 0 failed$' out
}

test_a_test_past_its_limit_is_named_and_leaves_nothing() {
	write_suite <<-END
		TIME_LIMIT=600
		test_a_leaves_children() {
			env -i sleep 600 &
			echo \$! >$PWD/pids
			setsid -f sh -c 'echo \$\$ >$PWD/daemon; exec sleep 600'
			wait_for test -s $PWD/daemon
		}
	END
	expect_status 0 run_suite
	wait_for has_ended "$(cat pids)"
	wait_for has_ended "$(cat daemon)"

	write_suite <<<'TIME_LIMIT=0.2; test_hangs() { sleep 600; }'
	expect_status 1 run_suite
	expect_match '^not ok suite: hangs$' out
	expect_match 'still running after 0.2 s' out
}

test_a_crash_on_the_left_of_a_pipe_fails() {
	write_suite <<<'test_it() { sh -c "kill -SEGV \$\$" | cat; }'
	expect_status 1 run_suite
	expect_match '^0 passed, 1 failed$' out
}

test_a_sanitizer_finding_fails_though_the_status_is_ignored() {
	cc -fsanitize=address,undefined -fno-sanitize-recover=all -o wrong -xc - \
		<<<'int main(int n, char **v) { int x = 2147483647; return n > 1 ? v[n][0] : x + n; }'
	write_suite <<<"test_overflow() { $PWD/wrong || true; }; test_null() { $PWD/wrong 1 || true; }"
	expect_status 1 run_suite
	expect_match '^0 passed, 2 failed$' out
}

test_the_bound_of_a_share_follows_the_sample_count() {
	expect_share 5270 10000 50
	expect_status 1 bash -c ". $ROOT/tests/lib.sh; expect_share 5280 10000 50"
	expect_match '52.8%, not 50% within 2.7 points' err
	expect_status 1 bash -c ". $ROOT/tests/lib.sh; expect_share 50 100 50"
	expect_match 'too little to judge' err
}

run_tests
