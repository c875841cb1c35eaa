#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The manual agrees with the program.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

subcommands() { sampletop --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\) .*/\1/p'; }
flags_in() { sed 's/Fl -/--/g; s/\\-/-/g; s/\\f[BIRP]/ /g' | { grep -oE '(^|[^a-z-])--[a-z][a-z-]*' || true; } | sed 's/^[^-]//' | sort -u; }

# The pages that may describe a subcommand's flags. The first is its own.
pages_of() {
	case $1 in
	report | diff) echo sampletop-report.1 ;;
	annotate) echo sampletop-annotate.1 sampletop-report.1 ;;
	stat | list) echo sampletop-stat.1 sampletop.1 ;;
	*) echo sampletop.1 ;;
	esac
}

test_every_flag_in_help_is_in_the_manual() {
	local name pages
	expect_equal "$(subcommands | sort | xargs)" "annotate convert diff doctor list record replay report stat top"
	for name in $(subcommands); do
		expect_match "^\.BR? .*\b$name\b" "$ROOT/man/sampletop.1"
		read -ra pages < <(pages_of "$name")
		(cd "$ROOT/man" && cat "${pages[@]}") | flags_in >documented
		sampletop "$name" --help | flags_in >offered
		expect_equal "$name: $(comm -23 offered documented | xargs)" "$name: "
	done
}

test_every_flag_that_the_manual_defines_exists() {
	local flag name
	{ grep -hA1 '^\.TP' "$ROOT"/man/*.1 && grep -h '^\.It Fl' "$ROOT"/man/*.1; } | flags_in >defined
	expect_match '^--off-cpu$' defined
	expect_match '^--fail-above$' defined
	for name in $(subcommands); do sampletop "$name" --help; done | flags_in >offered
	# Some, such as perf's own spellings, are taken but not listed.
	comm -23 defined offered | while read -r flag; do
		for name in $(subcommands); do
			# The second flag stops it before it does anything.
			sampletop "$name" "$flag=1" --stop-here 2>err || true
			grep -q -- "unknown flag $flag" err || continue 2
		done
		fail "no subcommand takes $flag"
	done
}

test_the_readme_lists_every_page_and_links_to_real_files() {
	local page
	for page in "$ROOT"/man/*.[1457]; do
		expect_match "\(man/${page##*/}\)" "$ROOT/README.md"
	done
	grep -oE '\]\([^)#:]+\)' "$ROOT/README.md" | tr -d '])(' | (cd "$ROOT" && xargs ls -d) >/dev/null
}

run_tests
