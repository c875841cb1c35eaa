# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that profile programs/known.c and programs/toyvm.c on the instruction clock.
# They source this after tests/lib.sh.
# shellcheck disable=SC2034 # the suites use these

KNOWN=$BUILD/guest/known
TOY=$BUILD/guest/toyvm
# In nanoseconds. KASAN makes a sample so costly that the module would lower a higher rate.
PERIOD=1000000
[ "$GUEST" != debug ] || PERIOD=4000000

# expect_timer_share BACKEND HITS SAMPLES PERCENT STRETCHES WHAT: like expect_share, but much tighter,
# for work that runs in a few long stretches. Each end of a stretch may gain or lose one sample,
# which is all that perf's fixed period allows. The module's intervals are uniform over one period,
# with a variance of 1/12; chance exceeds the bound for their sum once in a million times at most.
expect_timer_share() {
	awk -v backend="$1" -v hits="$2" -v n="$3" -v percent="$4" -v stretches="$5" -v what="$6" 'BEGIN {
		p = percent / 100
		bound = stretches + (backend == "kmod") * sqrt(2 * log(2 / 1e-6) * n * p * (1 - p) / 12)
		printf "%s: %s of %d samples, against %.1f within %.1f\n", what, hits, n, n * p, bound
		exit !(hits != "" && bound < 0.05 * n && (hits - n * p) ^ 2 <= bound ^ 2)
	}' || fail "that is not $4%"
}

# leaf_stacks FILE: of the folded stacks of `known stacks`, the distinct ones that end in a leaf.
# The C library's frames are left out, and a run of descend() becomes descend*N.
leaf_stacks() {
	awk -F '[; ]' '$(NF - 2) ~ /_leaf$/ && $(NF - 1) == "burn" {
		stack = ""
		for (i = 2; i < NF - 1; i++) {
			if ($i == "descend") {
				for (levels = 1; $(i + 1) == "descend"; i++)
					levels++
				stack = stack ";descend*" levels
			} else if ($i ~ /^(\[truncated\]|_start|main|run_stacks|on_thread|coroutine|handler)$/ ||
				$i ~ /_(frame|leaf)$/) {
				stack = stack ";" $i
			}
		}
		print substr(stack, 2)
	}' "$1" | sort -u
}

# expect_whole_large_stacks FILE: those that are too large for perf_event_open
expect_whole_large_stacks() {
	diff <(leaf_stacks "$1" | grep -E '(deep|sparse)_leaf') - <<-'END'
		_start;main;run_stacks;descend*100;deep_leaf
		_start;main;run_stacks;sparse_frame;sparse_leaf
		on_thread;descend*100;deep_leaf
		on_thread;sparse_frame;sparse_leaf
	END
}

is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }

# start_faults COUNT: leaves `known faults` stopped before its first fault. Its pid is in $!.
start_faults() {
	spawn "$KNOWN" faults "$PERIOD" "$1"
	wait_for is_stopped $!
}

# The start of a command. Given that pid, it lets the faults happen, and waits for the last.
# shellcheck disable=SC2016 # the inner shell expands them
RUN_FAULTS=(sh -c 'kill -CONT $0; until grep -q "^State:.T" /proc/$0/status; do sleep 0.1; done')

# start_vm NAME MODES [WORD...]: a VM that waits for RUN_VMS. Its pid is in $!. Its vCPUs have
# real-time priority, so that each runs its round in one stretch.
start_vm() {
	mkfifo "$1.in" "$1.out"
	chrt -f 1 "$TOY" "$2" once "${@:3}" <>"$1.in" 1<>"$1.out" &
	read -r _ <"$1.out"
}

# The start of a command. Given the names of VMs, it has each run one round, and waits for that. The
# pause keeps the kernel from interrupting a real-time thread that has run for nearly a second.
# shellcheck disable=SC2016 # the inner shell expands them
RUN_VMS=(sh -c 'for vm; do echo >$vm.in; read -r line <$vm.out; sleep 0.3; done' run_vms)
