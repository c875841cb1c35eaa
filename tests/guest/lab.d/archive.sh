# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Debian's packages, of any suite and architecture, unpacked into the cache. Installs nothing.

CACHE=${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sampletop}
ARCHIVE_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# cache_get NAME RECIPE [ARG...]: prints the folder of that entry. The first caller fills it, by
# running RECIPE ARG... inside it; other callers wait. A fill that was cut short starts again.
# If CACHE_ADVICE is set, a missing entry is an error, whose message gives that command.
cache_get() {
	local dir=$CACHE/$1
	shift
	if [ ! -e "$dir/.complete" ]; then
		[ -z "${CACHE_ADVICE:-}" ] ||
			die "$dir is missing, and tests download nothing. Run: $CACHE_ADVICE"
		mkdir -p "$CACHE"
		(
			flock 9
			[ ! -e "$dir/.complete" ] || exit 0
			echo "# lab: preparing $dir"
			umask 022
			rm -rf "$dir"
			mkdir "$dir"
			cd "$dir" || exit
			"$@"
			touch .complete
		) 9>"$dir.lock" >&2
	fi
	echo "$dir"
}

# Prints a short checksum of stdin, for the name of an entry that depends on that text.
cache_key() {
	sha256sum | cut -c1-8
}

# archive_mirror [LABEL]: the mirror that this machine's apt uses; nothing if it has none.
archive_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' "Label: ${1:-Debian}" 2>/dev/null | sed -n 1p
}

archive_sources() {
	local suite=$1 mirror=${LAB_MIRROR:-$(archive_mirror)} security
	[ -n "$mirror" ] || die "apt has no Debian mirror; run apt-get update, or set LAB_MIRROR"
	echo "deb [signed-by=$ARCHIVE_KEYRING] $mirror $suite main"
	security=$(archive_mirror Debian-Security)
	if [[ $security && $suite != sid && $suite != *-backports ]]; then
		echo "deb [signed-by=$ARCHIVE_KEYRING] $security $suite-security main"
	fi
}

# archive_open SUITE ARCH: gives the calls below an apt with private state, in ./.apt.
archive_open() {
	local state=$PWD/.apt
	mkdir -p "$state"/{lists,archives}/partial
	touch "$state/status"
	archive_sources "$1" >"$state/sources.list"
	ARCHIVE_OPTIONS=(-qq -o "Dir::Etc::sourcelist=$state/sources.list"
		-o Dir::Etc::sourceparts=- -o "Dir::State::lists=$state/lists"
		-o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
		-o "Dir::State::extended_states=$state/extended_states"
		-o Dir::Cache::pkgcache=pkgcache.bin -o Acquire::Languages=none
		-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o Acquire::Retries=3
		-o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
	apt-get "${ARCHIVE_OPTIONS[@]}" --error-on=any update
}

archive_close() {
	rm -rf .apt
}

# archive_depends PACKAGE REGEX: those of its direct dependencies that match.
archive_depends() {
	apt-cache "${ARCHIVE_OPTIONS[@]}" depends "$1" | awk -v want="$2" \
		'$1 ~ /Depends:$/ && $2 ~ want { print $2 }'
}

# Unpacks what was downloaded into the current folder, with /usr merged.
archive_extract() {
	local deb dir
	for dir in bin sbin lib lib64; do
		mkdir -p usr/$dir
		ln -sfn usr/$dir $dir
	done
	for deb in .apt/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner \
			--exclude=./usr/share/{doc,man,locale}
		rm "$deb"
	done
}

# archive_unpack PACKAGE...: just those packages.
archive_unpack() {
	(cd .apt/archives && apt-get "${ARCHIVE_OPTIONS[@]}" download "$@")
	archive_extract
}

# archive_unpack_closure PACKAGE...: those packages and all that they depend on, as a root whose
# links stay inside it.
archive_unpack_closure() {
	local link
	apt-get "${ARCHIVE_OPTIONS[@]}" install -y --download-only --no-install-recommends "$@"
	archive_extract
	find . -type l -lname '/*' | while read -r link; do
		ln -sfnr "$PWD$(readlink "$link")" "$link"
	done
}
