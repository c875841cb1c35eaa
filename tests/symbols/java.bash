# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the suites on HotSpot share. Each check runs the JVM in $JAVA.

# shellcheck source=tests/symbols/names.bash
. "$(dirname "${BASH_SOURCE[0]}")/names.bash"
JAVA=java

suite_setup() {
	need javac java
	need_profiling
	javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC --release 11 -d "$SUITE_TMP/classes" \
		"$WORKLOADS"/java/*.java "$WORKLOADS/Faults.java"
	build_fault_library
	cp faults.so "$SUITE_TMP"
}

# start_java ARGUMENT...: a workload that waits for the file `go`; its pid is in $!
start_java() {
	rm -f go 'done' started
	start_waiting "$JAVA" -XX:+UseSerialGC -XX:-UsePerfData -cp "$SUITE_TMP/classes" "$@"
}

# line_of NAME: the line of Layers.java that is marked so
line_of() { grep -n "// line: $1\$" "$WORKLOADS/java/Layers.java" | cut -d: -f1; }

# methods_in FILE: the workload's methods in the first stack, without a lambda's serial number
methods_in() {
	sed -n 1p "$1" | grep -oE ';(Layers|Faults)[^;]*_\[j\]' |
		sed -E 's/^;//; s/_\[j\]$//; s/Lambda[^.]*/Lambda/' | paste -sd ' '
}

# trace_layers FLAG...: the seven faults have the whole stack, from the thread's start to JNI
trace_layers() {
	local pid want
	start_java "$@" Layers "$SUITE_TMP/faults.so"
	pid=$!
	trace_running "$pid"
	kill "$pid"
	grep -a ';take_faults ' stacks >chosen || fail "no faults: $(head -c 2000 stacks)"
	expect_equal "$(folded_count ';JavaMain;.*;Java_Faults_take;take_faults ' chosen)" 7
	expect_no_match 'truncated|not read' chosen
	# shellcheck disable=SC2016 # Java's own dollars
	want='Layers.main Layers$$Lambda.run Layers.lambda$main$0'
	want+="$(printf ' Layers.recurse%.0s' {0..40}) Layers.outer Layers.inner Faults.take"
	expect_equal "$(methods_in chosen)" "$want"
}

expect_lines() {
	local name
	sampletop report --by function,line --format csv --function take_faults >lines
	for name in inner outer recurse main; do
		expect_match "Layers\\.$name.*Layers\\.java[:,]$(line_of $name)\\b" lines
	done
}

# compiled_by FLAG: each method is compiled before it first runs
compiled_by() {
	trace_layers -Xcomp "$1" -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Layers*::*' \
		'-XX:CompileCommand=compileonly,Faults::*'
	sampletop report --view tree --fold-recursion --function take_faults >calls
	expect_match 'Layers\.(inner|outer) \(inlined\)' calls
	expect_lines
}

check_interpreted() {
	trace_layers -Xint
	expect_lines
}

check_c1() { compiled_by -XX:TieredStopAtLevel=1; }
check_c2() { compiled_by -XX:-TieredCompilation; }

# impossible_stacks EDGES: the samples in which one of a workload's methods has the wrong caller.
# An edge is CALLER>CALLEE, where main's caller is empty and a lambda's class is `lambda`.
impossible_stacks() {
	EDGES=" $1 " awk -F';' '{
		caller = ""
		for (i = 2; i <= NF; i++) {
			if ($i !~ /^(Known|Churn)[.$]/ || $i ~ /<(cl)?init>|Loader/)
				continue
			name = $i
			sub(/_\[.*/, "", name)
			name = name ~ /\$\$Lambda/ ? "lambda" : substr(name, index(name, ".") + 1)
			if (!index(ENVIRON["EDGES"], " " caller ">" name " ") && $0 !~ /truncated|not read/) {
				wrong += words[split($0, words, " ")]
				print > "/dev/stderr"
				break
			}
			caller = name
		}
	} END { print wrong + 0 }' stacks
}

check_known_answer() {
	local all edges
	touch go
	profile -F 999 -- "$JAVA" -XX:+UseSerialGC -XX:-UsePerfData -cp "$SUITE_TMP/classes" Known 800
	sampletop report --format folded --weight samples >stacks
	all=$(folded_count 'Known\.(alpha|beta|gamma)' stacks)
	# A plain user's samples leave out the kernel, where the workload spends little.
	expect_share "$(folded_count 'JavaMain;.*Known\.alpha' stacks)" "$all" 50 alpha
	expect_share "$(folded_count 'JavaMain;.*Known\.beta' stacks)" "$all" 30 beta
	expect_share "$(folded_count 'JavaMain;.*Known\.gamma' stacks)" "$all" 20 gamma
	edges='>main main>alpha main>beta main>gamma alpha>calls calls>tiny beta>recurse recurse>recurse'
	edges+=" recurse>tiny gamma>lambda lambda>lambda\$gamma\$0 lambda\$gamma\$0>compress"
	expect_equal "$(impossible_stacks "$edges")" 0
}

check_unloading() {
	profile -F 1999 -- "$JAVA" -XX:+UseSerialGC -XX:-UsePerfData -Xbatch -Xmx16m \
		-cp "$SUITE_TMP/classes" Churn 25
	sampletop report --format folded --weight samples >stacks
	expect_match 'Red\.red' stacks
	expect_equal "$(impossible_stacks '>main main>viaRed main>viaBlue viaRed>red viaBlue>blue')" 0
}
