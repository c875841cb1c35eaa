#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Each export, read by the program that it is for. The profiled program's names are hostile.
# needs: golang-go chromium libdevel-nytprof-perl python3-jsonschema npm binutils
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

SECOND=$'=cmd|"a",b;c\e[31m\n\xff\xef\xbf\xbf'
SECOND_SHOWN='=cmd|"a",b;c\x1b[31m\x0a\xff'
THIRD="</text><script>document.documentElement.id='owned'</script>]]>&amp;"

suite_setup() {
	need_profiling
	need objcopy
	objcopy --strip-debug --redefine-sym "second=${SECOND/=/@}" --redefine-sym "third=$THIRD" \
		"$(workload thirds)" "$SUITE_TMP/named"
	LC_ALL=C sed 's/@cmd|/=cmd|/' "$SUITE_TMP/named" >"$SUITE_TMP/<a&b>"
	chmod +x "$SUITE_TMP/<a&b>"
	NAME=$'-1+1;\e]0;x\a\n"' sampletop record -e cpu-clock -o "$SUITE_TMP/data" -- "$SUITE_TMP/<a&b>" 300 150 50
}

report() { sampletop report "$SUITE_TMP/data" "$@"; }
samples() { report --format json | jq .samples; }
sum_folded() { awk '{ n += $NF } END { printf "%.0f\n", n }'; }

test_no_format_passes_on_control_bytes() {
	local format view
	for format in text csv json folded speedscope svg; do report --format "$format" --by comm,function; done >out
	for view in tree callers processes health; do report --view "$view"; done >>out
	sampletop diff "$SUITE_TMP/data" "$SUITE_TMP/data" >>out
	iconv -f UTF-8 -t UTF-8 out >/dev/null
	expect_no_match '[[:cntrl:]]' out
	grep -qF "$SECOND_SHOWN" out
}

test_csv_and_json_keep_names_as_text() {
	need python3
	report --format csv --by comm,function >rows.csv
	python3 - "$(samples)" "$SECOND_SHOWN" <<-'EOF'
		import csv, sys
		rows = list(csv.DictReader(open("rows.csv", encoding="utf-8"), strict=True))
		assert sum(int(row["self_samples"]) for row in rows) == int(sys.argv[1])
		assert not [cell for row in rows for cell in row.values() if cell[:1] in tuple("=+-@")]
		assert any(row["function"].startswith("'" + sys.argv[2]) for row in rows)
	EOF
	report --format json | jq -r '.rows[].function' >names
	grep -qF "$SECOND_SHOWN" names
	grep -qxF "$THIRD" names
}

test_flamegraph_pl_reads_folded() {
	local tool=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
	[ -e "$tool" ] || skip "flamegraph.pl is not installed"
	report --format folded >stacks
	expect_status 0 perl "$tool" stacks
	expect_equal "$(cat err)" ''
	expect_match "<title>all \($(samples) samples" out
	expect_match '<title>first \(' out
	expect_match ';main;=cmd\|"a",b\\x3bc[^;]* [0-9]+$' stacks
	expect_equal "$(report --format folded --weight period | sum_folded)" "$(report --format json | jq .weight)"
}

test_go_pprof_reads_pprof() {
	need go
	report -o cpu.pb.gz
	HOME=$PWD go tool pprof -top -nodefraction=0 -sample_index=samples cpu.pb.gz >top 2>err
	expect_equal "$(cat err)" ''
	expect_match "100% of $(samples) total" top
	expect_equal "$(awk '$6 == "first" { print $1, $4 }' top)" \
		"$(report --format json | jq -r '.rows[] | select(.function == "first") | "\(.self_samples) \(.total_samples)"')"
	grep -qF "$SECOND_SHOWN" top
	HOME=$PWD go tool pprof -top -unit=ns cpu.pb.gz >top
	expect_match "of $(report --format json | jq .weight)ns total" top
	HOME=$PWD go tool pprof -tags cpu.pb.gz >tags
	expect_equal "$(sed -n 's/^ *\([a-z]*\): Total.*/\1/p' tags | xargs)" 'comm cpu process thread'
}

test_pprof_has_inlined_calls_and_lines() {
	need go
	sampletop record -o data -- "$(workload thirds)" 100 2>/dev/null
	sampletop report data -o cpu.pprof
	HOME=$PWD go tool pprof -top -lines cpu.pprof >top
	expect_match ' spend .*thirds\.c:[0-9]+ \(inline\)$' top
	expect_match ' first .*thirds\.c:[0-9]+$' top
}

test_speedscope_totals_agree() {
	report -o a.speedscope.json
	expect_equal "$(jq '[.profiles[].weights[]] | add' a.speedscope.json)" "$(samples)"
	expect_equal "$(jq '.shared.frames as $frames | [.profiles[] | [.samples, .weights] | transpose[] |
		select($frames[.[0][-1]].name == "first") | .[1]] | add' a.speedscope.json)" \
		"$(report --format json | jq '.rows[] | select(.function == "first") | .self_samples')"
}

test_speedscope_fits_its_schema() {
	local package=$BUILD/speedscope-1.25.0.tgz
	need npm
	/usr/bin/python3 -c 'import jsonschema' || skip "python3-jsonschema is not installed"
	[ -e "$package" ] || (cd "$BUILD" && timeout 60 npm pack --silent speedscope@1.25.0) ||
		skip "npm cannot get speedscope, which holds the schema"
	tar -xOf "$package" package/dist/release/file-format-schema.json >schema.json
	report -o a.speedscope.json
	/usr/bin/python3 -m jsonschema -i a.speedscope.json schema.json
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
	HOME=$PWD timeout 120 chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/flame.svg" >page 2>log
	expect_no_match 'parsererror|id="owned"' page
	expect_match "<title>all \($(samples) samples" page
	result() { sed -n "s/.*>RESULT.* $1=\([0-9.]*\).*/\1/p" page; }
	expect_between "$(result before)" 55 65
	expect_between "$(result matched)" 85 95
	expect_equal "$(result zoomed) $(result after) $(result scripts) $(result loose)" "100 $(result before) 2 0"
}

run_tests
