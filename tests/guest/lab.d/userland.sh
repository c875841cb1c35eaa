# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What runs in a guest. An x86-64 guest uses this machine's /usr and build; an arm64 guest uses a
# root of Debian's packages, which is also the sysroot of the cross build.

USERLAND_ARM64_PACKAGES=(
	libc-bin libc6-dev libstdc++6 libncurses-dev libelf-dev libdw-dev libdebuginfod-dev
	libcapstone-dev libzstd-dev liblzma-dev zlib1g-dev libxxhash-dev libiberty-dev libpfm4-dev
	libjansson-dev libcurl4-openssl-dev
	bash dash busybox-static coreutils diffutils findutils grep sed mawk jq util-linux mount
	procps kmod tmux ncurses-base xz-utils
)

userland_arm64_root() {
	cache_get "root-arm64-$(echo "${USERLAND_ARM64_PACKAGES[*]}" | cache_key)" userland_fetch_arm64
}

# The suite is this machine's own, whose C library the cross compiler expects.
userland_fetch_arm64() {
	archive_open "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" arm64
	archive_unpack_closure "${USERLAND_ARM64_PACKAGES[@]}"
	archive_close
	ln -sfn mawk usr/bin/awk
}

# The newest perf with all its libraries, for the benches.
userland_fetch_perf() {
	[ "$(uname -m)" = x86_64 ] || die "sid's perf is fetched only for x86-64"
	archive_open sid amd64
	archive_unpack_closure linux-perf
	archive_close
}

# userland_root GUEST: the folder whose usr the guest runs.
userland_root() {
	if [ "$1" = arm64 ]; then userland_arm64_root; else echo /; fi
}

# userland_build_dir GUEST: the folder that the guest sees as build/.
userland_build_dir() {
	if [ "$1" = arm64 ]; then echo "$BUILD/arm64"; else echo "$BUILD"; fi
}

# userland_program_is_given GUEST: SAMPLETOP names a program for this machine, so not for arm64.
userland_program_is_given() { [[ ${SAMPLETOP:-} && $1 != arm64 ]]; }

# userland_program GUEST: the program under test, by its path in the guest.
userland_program() {
	local path=$BUILD/sampletop
	if userland_program_is_given "$1"; then
		path=$(realpath -e "$SAMPLETOP") || die "build $SAMPLETOP first"
	fi
	case $path in
	"$BUILD"/*) echo "$TOP/build/${path#"$BUILD"/}" ;;
	*) echo "/host$path" ;;
	esac
}

# userland_make GUEST TARGET...: this project's make, for that guest's architecture.
userland_make() {
	local guest=$1 root dir pkg_config
	shift
	dir=$(userland_build_dir "$guest")
	local make=(make -s -j2 -C "$TOP" BUILD="${dir#"$TOP"/}")
	if [ "$guest" = arm64 ]; then
		root=$(userland_arm64_root)
		pkg_config="env PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR="
		pkg_config+="$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig"
		# The cross compiler would otherwise put its own copy of the C headers first.
		make+=(CPPFLAGS="-isystem $root/usr/include/aarch64-linux-gnu -isystem $root/usr/include"
			CC="aarch64-linux-gnu-gcc --sysroot=$root" PKG_CONFIG="$pkg_config pkg-config"
			LDFLAGS="-L$root/usr/lib/aarch64-linux-gnu")
	fi
	MAKEFLAGS='' "${make[@]}" "$@"
}
