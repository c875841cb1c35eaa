# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The guests' kernels, and kmod/ built for them. A kernel's cache entry holds vmlinuz, initramfs
# (without init), lib/modules, and build, the tree that modules are built against.

KERNEL_GUESTS=(6.12 arm64 6.1 6.12-rt sid debug xen)
KERNEL_BOOT_MODULES=(virtio_pci 9pnet_virtio 9p)

# kernel_get GUEST: prints its kernel's folder.
kernel_get() {
	case $1 in
	6.1) cache_get kernel-6.1 kernel_fetch bookworm amd64 amd64 ;;
	6.12 | xen) cache_get kernel-6.12 kernel_fetch bookworm amd64 6.12-amd64 ;;
	6.12-rt) cache_get kernel-6.12-rt kernel_fetch bookworm amd64 6.12-rt-amd64 ;;
	arm64) cache_get kernel-arm64 kernel_fetch bookworm arm64 6.12-arm64 ;;
	sid) cache_get kernel-sid kernel_fetch_sid ;;
	debug) cache_get "kernel-debug-$(cache_key <"$LAB/debug.config")" kernel_compile ;;
	*) die "no guest is called '$1'; there are: ${KERNEL_GUESTS[*]}" ;;
	esac
}

# kernel_fetch SUITE ARCH FLAVOUR. Exact versions leave the archive, so the meta-packages name them.
kernel_fetch() {
	local headers image common kbuild
	archive_open "$1" "$2"
	headers=$(archive_depends "linux-headers-$3" '^linux-headers-')
	image=$(archive_depends "linux-image-$3" '^linux-image-')
	common=$(archive_depends "$headers" '^linux-headers-.*-common')
	kbuild=$(archive_depends "$headers" '^linux-kbuild-')
	archive_unpack "$image" "$headers" "$common"
	if [ "$2" != amd64 ]; then
		archive_close
		archive_open "$1" amd64
	fi
	archive_unpack "$kbuild"
	archive_close
	sed -i "s|include /usr/src/|include $PWD/usr/src/|" "usr/src/$headers/Makefile"
	kernel_finish_package "${image#linux-image-}"
}

# sid's headers want sid's compiler, so this entry is also a root to build in.
kernel_fetch_sid() {
	archive_open sid amd64
	archive_unpack_closure linux-image-amd64 linux-headers-amd64 \
		make bash dash coreutils diffutils findutils grep sed mawk binutils
	archive_close
	ln -sfn mawk usr/bin/awk
	mkdir -p dev mnt proc tmp
	kernel_finish_package "$(ls lib/modules)"
}

kernel_finish_package() {
	ln -s "usr/src/linux-headers-$1" build
	ln -s "$(find boot "lib/modules/$1" -maxdepth 1 -type f -name 'vmlinuz*' -print -quit)" vmlinuz
	kernel_finish "$1"
}

kernel_compile() {
	local missing
	archive_open bookworm amd64
	archive_unpack linux-source-6.12
	archive_close
	mkdir build
	tar -xf usr/src/linux-source-6.12.tar.xz -C build --strip-components=1
	rm -r usr/src
	kernel_make build KCONFIG_ALLCONFIG="$LAB/debug.config" allnoconfig
	missing=$(grep ^CONFIG "$LAB/debug.config" | grep -vxFf build/.config) || true
	[ -z "$missing" ] || die "these options of debug.config had no effect: $missing"
	kernel_make build -j"$(nproc)" bzImage modules
	kernel_make build INSTALL_MOD_PATH="$PWD" modules_install
	cp build/arch/x86/boot/bzImage vmlinuz
	rm -r build/{drivers,Documentation}
	kernel_finish "$(<build/include/config/kernel.release)"
}

# kernel_finish RELEASE: gathers the modules that mount the host's folders, in loading order.
kernel_finish() {
	local module n=10
	depmod -b . "$1"
	mkdir -p initramfs/modules
	modprobe -d . -S "$1" -C /dev/null --show-depends -a "${KERNEL_BOOT_MODULES[@]}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		n=$((n + 1))
		xz -dcf "$module" >"initramfs/modules/$n-$(basename "$module" .xz)"
	done
}

# Kbuild, out of reach of the flags and variables of a make that runs the lab.
kernel_make() {
	env -i PATH="$PATH" make -s -C "$@"
}

# kernel_build_module GUEST DIR: builds the module whose source is in DIR, without BTF, which
# would need pahole.
kernel_build_module() {
	local kernel goal=(-j2 CONFIG_DEBUG_INFO_BTF_MODULES= modules)
	kernel=$(kernel_get "$1")
	case $1 in
	sid)
		# shellcheck disable=SC2016 # the inner shell expands them
		unshare --map-root-user --mount sh -ec 'root=$1
			mount --rbind /dev "$root/dev"
			mount --rbind /proc "$root/proc"
			mount --bind "$2" "$root/mnt"
			shift 2
			env -i PATH=/usr/sbin:/usr/bin chroot "$root" make -s -C /build M=/mnt "$@"' \
			sh "$kernel" "$2" "${goal[@]}"
		;;
	arm64)
		kernel_make "$kernel/build" M="$2" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- \
			CC=aarch64-linux-gnu-gcc "${goal[@]}"
		;;
	*) kernel_make "$kernel/build" M="$2" CC=gcc "${goal[@]}" ;;
	esac
}
