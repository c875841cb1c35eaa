#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# `report` on recordings with known calls, wakers, allocations and guest processes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

# 200 requests of 2 ms. Two also compute for 30 ms and wait for 50, and one more throws.
server_steps() {
	echo 'events 1'
	for i in $(seq 200); do
		printf '%s\n' 'enter main;handle' '2 main;handle;parse'
		if ((i % 100 == 0)); then
			printf '%s\n' '30 main;handle;rebuild' 'wait 50 main;handle;fetch;libc.so.6!flock' \
				'waker 11 main;flush;libc.so.6!close' 'alloc 4096 main;handle;rebuild'
		fi
		printf '%s\n' return '1 main;log'
		((i != 150)) || echo segment
	done
	printf '%s\n' 'enter main;handle' '9 main;handle;fail' throw 'wait 20 main;nap' \
		'waker 0 [kernel]!hrtimer_wakeup' 'probes 401 handle' 'probes 0 unused' 'lose 1 7'
}

suite_setup() {
	server_steps | "$BUILD/report/compose" "$SUITE_TMP/server.data"
	compose "$SUITE_TMP/heap.data" 'events 1' 'alloc 1048576 main;leak' 'alloc 8388608 main;hold' \
		'free 8388608 main;hold' 'alloc 2097152 main;leak' 'alloc 64 main;churn' 'free 64 main;churn'
}

server() { sampletop report "$SUITE_TMP/server.data" "$@"; }
heap() { sampletop report "$SUITE_TMP/heap.data" "$@"; }

# rows COLUMN,... COMMAND...: those columns of each row of its JSON, on one line
rows() { "${@:2}" --format json | jq -r "[.rows[] | [.${1//,/, .}] | join(\" \")] | join(\", \")"; }

test_calls_have_exact_counts_and_percentiles() {
	server --view calls --format csv >out
	expect_lines out \
		function,calls,total_ns,min_ns,p50_ns,p90_ns,p99_ns,max_ns,untimed,open,probe_cost_ns,module \
		handle,201,562002000,2000000,2000000,2000000,83001000,83001000,1,0,401000,app \
		unused,0,0,,,,,,0,0,,app
}

test_a_text_report_shows_calls_with_a_histogram() {
	expect_status 0 server
	expect_match '^ +201 +562 ms +2.00 ms +2.00 ms +2.00 ms +83.0 ms +83.0 ms +1 +~401 us +handle$' out
	expect_match '^ +2 ms to +3 ms  198  #{40}$' out
	expect_match '^ +50 ms to 100 ms    2  #$' out
	expect_match '^Samples: +201 of calls.*lost 1$' out
	expect_match '^Untimed calls have no duration' out
	expect_match '^Warning: .*probe hits lost' out
}

test_longest_lists_calls_and_waits_with_stacks_and_wakers() {
	server --view longest --format csv --limit 3 >out
	expect_lines out \
		kind,function,thread,start_ns,duration_ns,incomplete,module,stack,waker,waker_thread,waker_stack,runnable_ns \
		'call,handle,app (10),297099000,83001000,0,app,"main;handle",,,,' \
		'call,handle,app (10),678200000,83001000,0,app,"main;handle",,,,' \
		'lock,fetch,app (10),329099000,50000000,0,app,"main;handle;fetch;flock",flush,app (11),"main;flush;close",0'
	expect_equal "$(server --view longest --format csv | wc -l)" 204
	server --view longest >out
	expect_match '^These are the longest 30 of 203.$' out
	expect_equal "$(rows function,duration_ns server --view longest -e off-cpu --time 0.35,0.36)" 'fetch 50000000'
}

test_waits_are_grouped_by_waker() {
	expect_equal "$(rows waker,self_weight,waits,max_ns server --by waker)" \
		'flush 100000000 2 50000000, [timer] 20000000 1 20000000'
	expect_equal "$(rows waker,function server --by waker,function --limit 2)" 'flush fetch, [timer] nap'
	expect_equal "$(rows waker,depth,thread server --view wakers --limit 2)" 'flush 0 app (11), main 1 app (11)'
	server --by waker --format folded >out
	expect_lines out '[timer];main;nap 20000' 'flush;main;handle;fetch;flock 100000'
}

test_a_run_without_wakers_says_why() {
	compose old.data 'wait 5 main'
	sampletop report old.data --by waker >out
	expect_match ' \[not recorded\]$' out
	expect_match '^Wakers were not recorded: ' out
}

test_in_calls_shows_the_cpu_time_and_the_waits_of_slow_calls() {
	expect_equal "$(rows function,self_weight server --in-calls handle:p99 --limit 3)" \
		'fetch 100000000, rebuild 60000000, parse 4000000'
	server --in-calls handle:50ms >out
	expect_match '^2 calls of handle took at least 50.0 ms, and 166 ms in all. The samples account for 164 ms. Left out: 1 untimed call.$' out
	expect_match '^61.0% +61.0% +100 ms +lock +app +fetch$' out
	expect_match '^36.6% +36.6% +60.0 ms +running +app +rebuild$' out
	server --in-calls handle -e cpu-clock --format folded >out
	expect_lines out 'app;main;handle;parse 400' 'app;main;handle;rebuild 60'
	expect_equal "$(server --in-calls handle --view cpus --format json | jq -r .event)" cpu-clock
	server --in-fast-calls handle:p99 --format folded >out
	expect_lines out 'app;main;handle;parse 396000'
	expect_equal "$(rows function,self_weight server --in-calls handle:p99 -e alloc --time 0.5, --limit 1)" 'rebuild 4096'
}

test_slow_calls_are_compared_with_as_many_fast_ones() {
	expect_equal "$(rows function,old_weight,new_weight server --in-calls handle:p99 --baseline fast --function parse --limit 1)" \
		'parse 4000000 4000000'
	server --in-calls handle:p99 --baseline fast >out
	expect_match ' slower +app +rebuild$' out
	expect_match ' slower +app +fetch$' out
	expect_match ' noise +app +parse$' out
	expect_match 'scaled from its 198 calls to these 2.$' out
}

# requests FILE COUNT MS
requests() {
	local steps=()
	for _ in $(seq "$2"); do steps+=('enter main;handle' "$3 main;handle" return); done
	compose "$1" 'events 1' "${steps[@]}"
}

test_two_runs_are_compared_call_for_call() {
	requests quick 400 1
	requests slow 100 4
	requests fewer 100 1
	expect_status 1 sampletop diff quick slow -e calls --fail-above 10
	expect_match 'grew by 300.0%' err
	expect_match 'scaled from its 400 calls to these 100.$' out
	expect_status 0 sampletop diff fewer quick -e calls --fail-above 10
	expect_status 0 sampletop diff fewer quick --in-calls handle --fail-above 10
	expect_status 0 sampletop diff quick slow --fail-above 10
	expect_lines err 'sampletop: this compares cpu-clock alone; --event chooses calls'
}

test_idle_threads_are_in_no_figure_of_a_shared_row_and_no_wait_in_a_call_is_idle() {
	local idle='main;pool;libc.so.6!pthread_cond_wait'
	compose data 'events 1' 'task 10 11 idle' "wait 1000 $idle" 'task 10 12 client' \
		'enter main;fetch' 'wait 2 main;fetch;libc.so.6!epoll_wait' return
	expect_equal "$(rows waits,max_ns sampletop report data -e off-cpu --by wait)" '1 2000000'
	compose data 'events 1' 'task 10 11 worker' "wait 1000 $idle" 'enter main;fetch' \
		'wait 5 main;fetch;libc.so.6!epoll_wait' return 'task 10 12 busy' 'wait 1 main;nap'
	expect_equal "$(rows function sampletop report data -e off-cpu --view longest)" 'fetch, nap'
}

test_a_window_may_be_typed_as_the_screen_shows_it() {
	compose data '1 main;early' 'sleep 3661000' '1 main;late' 'sleep 1000'
	expect_equal "$(rows function sampletop report data --time 1:01:01,61:01.5 --limit 1)" late
	expect_equal "$(rows function sampletop report data --time 00:00,00:02.04 --limit 1)" early
	refused 2 "not '00:61'" sampletop report data --time 00:61,
}

test_mistakes_about_calls_are_named() {
	refused 1 "no function 'handel' was timed; this profile has handle, unused" server --in-calls handel
	refused 1 "no timed calls; record with --calls 'f'" heap --in-calls f:p99
	refused 2 "percentile from p0 to p100 after the colon, not 'p200'" server --in-calls handle:p200
	refused 2 "takes one function, not 'handle,unused'" server --in-calls handle,unused:p99
	refused 2 'needs a limit' server --in-fast-calls handle
	refused 2 'needs slow calls' server --in-calls handle --baseline fast
	refused 2 'cannot split live memory' server --in-calls handle -e live
	refused 2 'peak of live memory' heap --time peak -e alloc
}

test_health_has_wakers_untimed_calls_and_lost_probe_hits() {
	server --view health >out
	expect_match '^Wakers +3 +100.0% ' out
	expect_match '^Calls of handle +201$' out
	expect_match '^  untimed +1 +0.5% ' out
	expect_match '^Lost probe hits +! +1 ' out
}

test_live_memory_is_the_level_at_the_end_or_at_the_peak() {
	heap -e live >out
	expect_match '^100.0% +100.0% +3.0 MiB +app +leak$' out
	expect_match '^The peak was 9.0 MiB, at 0.001 s; --time peak shows it.$' out
	expect_no_match 'churn|hold|few samples' out
	expect_equal "$(rows function,self_weight heap --time peak --limit 2)" 'hold 8388608, leak 1048576'
	expect_equal "$(rows function,self_weight heap -e alloc --limit 3)" 'hold 8388608, leak 3145728, churn 64'
	heap -e live --format folded >out
	expect_lines out 'app;main;leak 3145728'
}

test_a_baseline_of_live_memory_is_a_moment() {
	heap -e live --baseline ,0.0015 >out
	expect_match '^-8.0 MiB +-100.0% +8.0 MiB +0 B .* less +app +hold$' out
	expect_match '^\+2.0 MiB +\+200.0% +1.0 MiB +3.0 MiB .* more +app +leak$' out
}

test_a_leak_check_passes_with_no_leak_and_fails_at_the_first() {
	compose tight 'events 1' 'alloc 64 main;churn' 'free 64 main;churn'
	compose unseen 'events 1' '1 main'
	cp "$SUITE_TMP/heap.data" leaky
	expect_status 0 sampletop diff leaky tight -e live --fail-above 5
	expect_status 0 sampletop diff tight tight -e live --fail-above 5
	expect_status 1 sampletop diff tight leaky -e live --fail-above 5
	expect_match 'the whole grew from nothing to 3.0 MiB' err
	expect_status 1 sampletop diff leaky unseen -e live --fail-above 5
	expect_match 'nothing to compare: unseen' err
	expect_equal "$(rows function,verdict sampletop diff tight leaky -e alloc | sed 's/, /\n/g' | sort | xargs)" \
		'churn same hold more leak more main more in calls'
}

test_what_ended_processes_left_is_told_apart() {
	compose data 'events 1' 'alloc 1048576 main;first' exit 'task 20 20 next' 'alloc 4096 main;second'
	sampletop report data -e live >out
	expect_match '^1.0 MiB of this was left by processes that had ended' out
}

test_warnings_about_memory_fit_the_event() {
	warnings() { sampletop report data -e "$1" --format json | jq -r '.warnings | join(", ")'; }
	compose data 'events 1' 'alloc 1 main;dash!dash+0x10' 'alloc 4096 main;leak' 'lose 1 11'
	expect_equal "$(warnings alloc)/$(warnings live)" '/estimated, not exact'
	compose data 'events 1' 'alloc 4096 main;dash!dash+0x10' 'alloc 1 main;leak' 'lose 1 12'
	expect_equal "$(warnings live)" 'some memory is not seen, 100% without names'
}

test_stacks_of_a_vm_start_with_its_guest_processes() {
	compose vm.data 'task 30 30 sshd' '1 main' 'vm db' 'task 20 21 qemu' '2 kvm_run' \
		'guest 86 dd' '5 vfs_read' 'guest 87 spin' '3 user'
	sampletop report vm.data --format folded >out
	expect_lines out 'db (20);[host];kvm_run 2' 'db (20);dd (86);vfs_read 5' \
		'db (20);spin (87);user 3' 'sshd;main 1'
	sampletop report vm.data --format svg >out
	expect_match '<title>dd \(86\)' out
	expect_equal "$(sampletop report vm.data --by guest-process --vm db --format csv | cut -d, -f1,2 | xargs)" \
		'guest-process,self_samples dd (86),5 spin (87),3 ,2'
	expect_equal "$(rows function sampletop report vm.data --guest-process DD,87)" 'vfs_read, user'
}

test_a_xen_domain_is_named_by_its_own_id() {
	compose xen.data 'task 1073750016 1073750017 web' '1 main'
	expect_equal "$(rows process,thread sampletop report xen.data --by process,thread)" \
		'web (domain 1) web (domain 1, vCPU 1)'
}

run_tests
