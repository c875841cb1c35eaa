#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A real Linux guest under QEMU and KVM, with its kernel at a random address.
# guests: 6.1 sid
# memory: 1536
# timeout: 600
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/sheets.bash
. "$ROOT/tests/sheets.bash"

# The guest prints its symbols' place, and then reads /dev/urandom, which is work for its kernel.
make_initramfs() {
	mkdir -p root/{dev,proc}
	cp /bin/busybox root
	cat >root/init <<-'END'
		#!/busybox sh
		/busybox mount -t devtmpfs dev /dev
		/busybox mount -t proc proc /proc
		/busybox grep -E ' (_stext|_etext|chacha.*|get_random_bytes_user)$' /proc/kallsyms
		echo working
		exec /busybox dd if=/dev/urandom of=/dev/null bs=1M
	END
	chmod +x root/init
	(cd root && find . | /bin/busybox cpio -o -H newc) >initramfs
}

test_its_kernels_functions_are_named_on_both_back_ends() {
	local qemu=${GUEST_QEMU%/bin/*} backend pid
	insmod "$GUEST_MODULE"
	modprobe kvm_amd
	make_initramfs
	spawn "$GUEST_QEMU" -L "$qemu/share/qemu" -L "$qemu/share/seabios" -accel kvm -cpu host -m 256 \
		-name guest=inner,debug-threads=on -nodefaults -nic none -display none -no-reboot \
		-serial file:console -kernel "$GUEST_KERNEL/vmlinuz" -initrd initramfs \
		-append 'console=ttyS0 quiet panic=-1 tsc=reliable no_timer_check'
	pid=$!
	PATIENCE=400 wait_for grep -qs working console
	grep -aE '^ffff' console >inner.map
	expect_no_match "^$(awk '$3 == "_stext" { print $1 }' /proc/kallsyms)" inner.map
	for backend in perf kmod; do
		sampletop record -q -F 250 --backend $backend --vm inner --duration 4 --guest-symbols inner=inner.map
		view vms
		expect_equal "$(cells vms.csv @vm '@kind == "vm"')" "inner ($pid)"
		expect_match '^chacha' <(cells vms.csv @top_function '@kind == "vcpu" && @vcpu == 0')
		expect_between "$(total vms.csv @guest_kernel_percent '@kind == "vm"')" 50 100 "the guest kernel's share"
		expect_between "$(total vms.csv @guest_user_percent '@kind == "vm"')" 0 5 "the guest's user share"
		expect_between "$(total vms.csv @exits '@kind == "vm"')" 10 1e9 exits
	done
}

run_tests
