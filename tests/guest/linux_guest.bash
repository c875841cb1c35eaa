# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Starts a real Linux guest under QEMU and KVM, with its kernel at a random address. In it, dd reads
# /dev/urandom, which is work for the kernel, and `spinner` spins in user mode at a lower priority.

# The guest leaves its /proc/kallsyms in memory that it has reserved, as the console is too slow.
# Each second it logs the nanoseconds that its scheduler has given to the two.
linux_guest_initramfs() {
	mkdir -p root/{dev,proc}
	cp /bin/busybox root
	cat >root/init <<-'END'
		#!/busybox sh
		/busybox mount -t devtmpfs dev /dev
		/busybox mount -t proc proc /proc
		/busybox ln -s busybox /dd
		{ /busybox cat /proc/kallsyms; echo end; } >/kallsyms
		/dd if=/kallsyms of=/dev/mem bs=1M seek=64
		/dd if=/dev/urandom of=/dev/null bs=1M &
		reader=$!
		(printf spinner >/proc/self/comm; while :; do :; done) &
		/busybox renice 3 $!
		echo "<0>working $reader $! ." >/dev/kmsg
		while :; do
			read -r read _ </proc/$reader/schedstat
			read -r spun _ </proc/$!/schedstat
			echo "<0>used $read $spun ." >/dev/kmsg
			/busybox sleep 1
		done
	END
	chmod +x root/init
	(cd root && find . | /bin/busybox cpio -o -H newc) >initramfs
}

# linux_guest_run NAME [KERNEL_ARGUMENTS]: becomes QEMU. It leaves `console`, `memory` and the
# monitor's pipes here.
linux_guest_run() {
	local qemu=${GUEST_QEMU%/bin/*}
	linux_guest_initramfs 2>/dev/null
	mkfifo monitor.{in,out}
	exec "$GUEST_QEMU" -L "$qemu/share/qemu" -L "$qemu/share/seabios" -accel kvm \
		-cpu host -m 320 -machine memory-backend=ram \
		-object memory-backend-file,id=ram,size=320M,mem-path=memory,share=on \
		-name "guest=$1,debug-threads=on" -nodefaults -nic none -display none \
		-serial file:console -monitor pipe:monitor -kernel "$GUEST_KERNEL/vmlinuz" -initrd initramfs \
		-append "console=ttyS0 quiet tsc=reliable no_timer_check cryptomgr.notests \
			memmap=16M\$64M iomem=relaxed printk.devkmsg=on ${2:-}"
}

# Its functions, in the order of their addresses.
linux_guest_kallsyms() {
	LC_ALL=C sed '/^end$/q' <(dd if=memory bs=1M skip=64 count=16 status=none || true) |
		LC_ALL=C grep -a ' [tTwW] ' | LC_ALL=C sort -s -k1,1
}
