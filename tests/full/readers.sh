#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Each export of a recording with hostile names, read by the program that it is for.
# needs: golang-go chromium libdevel-nytprof-perl python3-jsonschema
# needs-npm: speedscope@1.25.0 @firefox-devtools/profiler-cli@0.10.0
# needs-conda: nodejs=24
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/report/lib.bash
. "$ROOT/tests/report/lib.bash"

suite_setup() { compose_hostile "$SUITE_TMP/data"; }

report() { sampletop report "$SUITE_TMP/data" "$@"; }

test_flamegraph_pl_reads_folded() {
	local tool=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
	[ -e "$tool" ] || skip "flamegraph.pl is not installed"
	report --format folded >stacks
	expect_status 0 perl "$tool" stacks
	expect_equal "$(cat err)" ''
	expect_match '<title>all \(1,000 samples' out
	expect_match '<title>first \(600 samples' out
}

test_go_pprof_reads_pprof() {
	need go
	report -o cpu.pb.gz
	go tool pprof -top -nodefraction=0 -sample_index=samples cpu.pb.gz >top 2>err
	expect_equal "$(cat err)" ''
	expect_match '100% of 1000 total' top
	expect_equal "$(awk '$6 == "first" { print $1, $4 }' top)" '200 600'
	grep -qF "$SECOND_SHOWN" top
	go tool pprof -top -lines -unit=ns cpu.pb.gz >top
	expect_match 'of 1000000000ns total' top
	expect_match '^400000000ns .* spend /src/app\.c:5 \(inline\)$' top
	expect_match '^200000000ns .* first /src/app\.c:5$' top
	go tool pprof -tags cpu.pb.gz >tags
	expect_equal "$(sed -n 's/^ *\([a-z]*\): Total.*/\1/p' tags | xargs)" 'comm cpu process thread'
}

test_go_pprof_reads_a_heap_profile() {
	local type
	need go
	need_profiling
	sampletop record -q --alloc=1 -o run -- "$(workload leaks)" 1600
	sampletop report run --event live -o heap.pb.gz
	for type in '' -inuse_space -alloc_space; do
		go tool pprof -top -unit=B -nodefraction=0 $type heap.pb.gz |
			awk '/^Type:/ { print $2 } $6 ~ /^(leak|hold|churn)$/ { print $6, $1 }' | xargs
	done >out
	expect_lines out 'inuse_space leak 131072B' 'inuse_space leak 131072B' \
		'alloc_space churn 2684352B leak 131072B hold 65536B'
}

test_speedscope_fits_its_schema() {
	local package=$LAB_CACHE/npm/speedscope-1.25.0.tgz
	/usr/bin/python3 -c 'import jsonschema' || skip "python3-jsonschema is not installed"
	[ -e "$package" ] || skip "$package, which holds the schema, is not there"
	tar -xOf "$package" package/dist/release/file-format-schema.json >schema.json
	report -o a.speedscope.json
	/usr/bin/python3 -m jsonschema -i a.speedscope.json schema.json
}

profiler_cli() { PROFILER_CLI_SESSION_DIR=$PWD/sessions "$NODE" package/dist/profiler-cli.js "$@" --session it; }

# firefox_load FILE: the reader's daemon ends with the test
firefox_load() {
	local package=$LAB_CACHE/npm/firefox-devtools-profiler-cli-0.10.0.tgz
	NODE=$LAB_CACHE/conda/nodejs-24/bin/node
	[[ -e $package && -x $NODE ]] || skip "the Firefox Profiler's reader, or Node.js 24, is not there"
	tar -xf "$package"
	# It stops waiting for its daemon after half a second, and the daemon goes on.
	profiler_cli load "$1" || true
	wait_for profiler_cli thread select t-0
}

test_the_firefox_profiler_reads_samples() {
	report -o a.firefox.json.gz
	firefox_load a.firefox.json.gz
	profiler_cli thread functions --json | jq -r '.functions[] | "\(.name) \(.selfSamples) \(.totalSamples)"' |
		LC_ALL=C sort >out
	expect_lines out "$THIRD 100 100" "$SECOND_SHOWN 300 300" 'first 200 600' 'main 0 1000' 'spend 400 400'
}

test_the_firefox_profiler_reads_calls_and_memory() {
	need_profiling
	sampletop record -q --calls handle -o run -- "$(workload server)" 20 1 2000 >measured
	sampletop report run -o a.firefox.json
	firefox_load a.firefox.json
	profiler_cli thread markers --thread "t-$(jq '[.threads[].markers.length] | index(20)' a.firefox.json)" --json >found
	expect_equal "$(jq -c '[.byType[] | .markerName, .count]' found)" '["handle",20]'
	profiler_cli marker stack m-1 >out
	expect_match 'server!serve$' out
	profiler_cli counter list --json >counters
	expect_equal "$(jq -c '[.counters[] | .name, .unit]' counters)" '["Resident memory","bytes"]'
}

test_the_svg_zooms_and_searches_in_chromium() {
	need chromium
	report --format svg | sed '$d' >flame.svg
	cat >>flame.svg <<-'EOF'
		<script><![CDATA[
		const named = name => [...document.querySelectorAll('.f')].find(box => box.firstChild.textContent.startsWith(name + ' ('));
		const share = name => Math.round(100 * named(name).querySelector('rect').getBBox().width / named('all').querySelector('rect').getBBox().width);
		const results = [`before=${share('first')}`], input = document.querySelector('input');
		input.value = '^fir|=cmd';
		input.dispatchEvent(new Event('input'));
		results.push(document.getElementById('matched').textContent.replace(' ', '='));
		named('first').dispatchEvent(new MouseEvent('click'));
		results.push(`zoomed=${share('first')}`);
		dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape' }));
		results.push(`after=${share('first')}`, `scripts=${document.querySelectorAll('script').length}`);
		results.push(`loose=${document.querySelectorAll('svg > .f').length}`);
		document.getElementById('title').textContent = 'RESULT ' + results.join(' ') + ' ';
		]]></script></svg>
	EOF
	chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/flame.svg" >page 2>log
	expect_no_match 'parsererror|id="owned"' page
	expect_match '<title>all \(1,000 samples' page
	expect_match '>RESULT before=60 matched=90.0% zoomed=100 after=60 scripts=2 loose=0 <' page
}

run_tests
