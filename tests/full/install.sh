#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# make install, and the completions as real shells run them. tests/packaging/ has the slow tests.
# needs: bash-completion zsh
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# Installs the program that is already built, and does not build it again.
make_here() { MAKEFLAGS='' make -s -C "$ROOT" -o all BUILD="$BUILD" "$@"; }

suite_setup() {
	make_here install PREFIX="$SUITE_TMP/prefix"
}

test_install_and_uninstall() {
	local page stage="$PWD/a stage"
	mkdir -p "$stage/opt/x/bin"
	touch "$stage/opt/x/bin/other"
	(umask 077 && make_here install DESTDIR="$stage" PREFIX=/opt/x)
	expect_equal "$("$stage/opt/x/bin/sampletop" --version)" "$("$BUILD/sampletop" --version)"
	for page in "$ROOT"/man/*.[1-8]; do
		cmp "$page" "$stage/opt/x/share/man/man${page##*.}/${page##*/}"
	done
	ls "$stage"/opt/x/share/{bash-completion/completions/sampletop,zsh/site-functions/_sampletop}
	expect_match '^ExecStart=/opt/x/bin/sampletop ' "$stage/opt/x/lib/systemd/system/sampletop-push.service"
	expect_equal "$(find "$stage"/opt/x/{share,lib} ! -perm -o=r)" ''
	make_here uninstall DESTDIR="$stage" PREFIX=/opt/x
	expect_equal "$(find "$stage" -type f)" "$stage/opt/x/bin/other"
}

test_the_installed_program_finds_its_library() {
	need_profiling
	ln -s "$SUITE_TMP/prefix/bin/sampletop" link
	./link record -q --alloc=1 -o it.data -- "$(workload allocs)" family
	./link report it.data --event live --format folded >kept
	expect_match ';calloc_210_210 210$' kept
}

test_the_usual_variables_reach_the_compiler() {
	MAKEFLAGS='' make -n -C "$ROOT" BUILD="$PWD/build" CC=my-cc CPPFLAGS=-DMINE CFLAGS=-Omine \
		LDFLAGS=-Lmine >commands
	expect_match '^my-cc .*-DMINE -Omine .*main\.c$' commands
	expect_match '^my-cc -Omine -Lmine -o .*/sampletop ' commands
	expect_no_match '^(cc|gcc) |apt-get|\.ci/install' commands
}

# offers TYPED REGEX: the screen after the tab key
offers() {
	term_keys C-u C-l
	term_wait '^ready> *$'
	term_keys -l "$1"
	term_keys Tab
	term_wait "$2"
}

expect_completions() {
	touch one.data
	term_wait '^ready>'
	offers 'sampletop reco' 'sampletop record'
	offers 'sampletop --dura' 'sampletop --duration'
	offers 'sampletop --allo' 'sampletop --alloc( |$)'
	offers 'sampletop record --backend k' 'backend kmod'
	offers 'sampletop record --call-graph=dw' 'call-graph=dwarf'
	offers 'sampletop record -e cpu-cl' 'e cpu-clock'
	offers "sampletop -p ${$%?}" "\\b$$\\b"
	offers 'sampletop record -- basena' ' basename'
	offers 'sampletop report on' 'report one\.data'
	offers 'sampletop report --format spe' 'format speedscope'
	offers 'sampletop report --view hea' 'view health'
	offers 'sampletop report --by module,thr' 'module,thread'
	offers 'sampletop doctor debugi' 'doctor debuginfo'
	expect_every_flag
}

expect_every_flag() {
	local subcommand flag
	sampletop --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\).*/\1/p' >subcommands
	expect_match '^record$' subcommands
	for subcommand in $(<subcommands); do
		offers "sampletop $subcommand --" '[-]-help'
		sampletop "$subcommand" --help | sed -nE 's/^ +(-\w, )?--([a-z-]+).*/\2/p' >flags
		for flag in $(<flags); do
			grep -qE -- "--$flag\b" screen || term_wait "[-]-$flag\b"
		done
	done
}

test_bash_completion() {
	[ -e /usr/share/bash-completion/bash_completion ] || skip "bash-completion is not installed"
	cat >rc <<-END
		PS1='ready> ' PATH=$SUITE_TMP/prefix/bin:/usr/bin XDG_DATA_DIRS=$SUITE_TMP/prefix/share
		unset HISTFILE
		. /usr/share/bash-completion/bash_completion
		bind 'set show-all-if-ambiguous on'
	END
	term_start 160 100 'bash --rcfile rc'
	expect_completions
}

test_zsh_completion() {
	need zsh
	cat >.zshrc <<-END
		PS1='ready> ' PATH=$SUITE_TMP/prefix/bin:/usr/bin LISTMAX=1000
		fpath=($SUITE_TMP/prefix/share/zsh/site-functions \$fpath)
		autoload -U compinit && compinit -u -D
		bindkey -e
		unsetopt list_ambiguous
	END
	term_start 160 100 "ZDOTDIR=$PWD zsh"
	expect_completions
}

run_tests
