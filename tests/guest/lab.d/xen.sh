# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The hypervisor and tools of the guest `xen`, whose dom0 runs the kernel of the guest 6.12. Its cache
# entry holds xen.elf, vmlinux, and Debian's packages. Installing them would change the boot menu.

# Prints that folder.
xen_get() {
	local kernel
	kernel=$(kernel_get xen)
	cache_get "xen-$(readlink "$kernel/build" | cache_key)" xen_fetch "$kernel/vmlinuz"
}

# xen_fetch VMLINUZ. The suite is this machine's own, so that Xen matches its libxen-dev.
xen_fetch() {
	local hypervisor tools libraries
	archive_open "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" amd64
	hypervisor=$(archive_depends xen-system-amd64 '^xen-hypervisor-[0-9]')
	tools=$(archive_depends xen-system-amd64 '^xen-utils-[0-9]')
	mapfile -t libraries < <(for package in "$tools" xen-utils-common "libxenmisc${tools##*-}"; do
		archive_depends "$package" '^lib(xen|yajl|nl-|lzo|ext2fs|com-err)'
	done | sort -u)
	archive_unpack "$hypervisor" "$tools" xen-utils-common xenstore-utils "${libraries[@]}"
	archive_close
	zcat boot/xen-*-amd64.gz >xen.elf
	ln -s "usr/lib/xen-${tools##*-}/bin" tools
	xen_extract_vmlinux "$1" >vmlinux
}

# Each boot of a domain would otherwise decompress it under emulation. The boot header has the number
# of sectors before the code, and the place of the payload, whose last word is its full size.
xen_extract_vmlinux() {
	local sectors offset length
	sectors=$(od -An -tu1 -j $((0x1f1)) -N1 "$1")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$1")
	dd if="$1" of=payload iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4))
	zstd -qdc payload
	rm payload
}
