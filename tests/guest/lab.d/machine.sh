# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# One boot of a guest under QEMU's software emulation, with no network.

# Kernel arguments that only save time: no self-tests, no needless clearing of pages, no long waits
# for RCU, and no measuring of a delay loop that has no steady speed here.
MACHINE_FAST='cryptomgr.notests init_on_alloc=0 rcupdate.rcu_expedited=1 lpj=4000000 audit=0'
MACHINE_FAST+=' transparent_hugepage=never'
# With these features memory is copied and cleared by `rep movsb`, which QEMU does a byte at a time.
MACHINE_X86_CPU=max,erms=off,fsrm=off,fzrm=off,fsrs=off,fsrc=off
MACHINE_XEN_CPU=qemu64,+svm,+npt
# dom0 has the first CPU to itself. Xen neither clears free memory nor guards against speculation.
MACHINE_XEN='console=com1 dom0_mem=768M,max:768M dom0_max_vcpus=1 dom0_vcpus_pin bootscrub=false'
MACHINE_XEN+=' spec-ctrl=no xpti=no'

machine_fetch_qemu() {
	archive_open bookworm-backports amd64
	archive_unpack qemu-system-{x86,common,data} seabios
	archive_close
}

# Prints the path of a QEMU for x86-64. Debian 12's own, 7.2, crashes the guest when its kernel
# patches its code, as attaching a tracepoint does; the backport runs on the same libraries.
machine_qemu_x86() {
	local dir
	if [[ $(qemu-system-x86_64 --version) != *'version 7.'* ]]; then
		command -v qemu-system-x86_64
		return
	fi
	dir=$(cache_get qemu machine_fetch_qemu)
	echo "$dir/usr/bin/qemu-system-x86_64"
}

# machine_initramfs GUEST OUT: init, with the settings that it reads and the modules that it loads.
machine_initramfs() {
	local guest=$1 out=$2 kernel root
	kernel=$(kernel_get "$guest")
	root=$(userland_root "$guest")
	cp -r "$kernel/initramfs" "$out/initramfs.d"
	cp "$root/bin/busybox" "$LAB/init" "$out/initramfs.d"
	printf "%s='%s'\n" TOP "$TOP" CACHE "$CACHE" >"$out/initramfs.d/settings"
	(cd "$out/initramfs.d" && find . | cpio --quiet -o -H newc) >"$out/initramfs"
	rm -r "$out/initramfs.d"
}

# machine_share TAG DIR [OPTION]: adds a 9p folder to the caller's qemu array.
machine_share() {
	qemu+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}"
		-device "virtio-9p-pci,fsdev=$1,mount_tag=$1")
}

# machine_x86 CPU: starts the caller's qemu array.
machine_x86() {
	local program
	program=$(machine_qemu_x86)
	qemu=(env QEMU_MODULE_DIR="${program%/bin/*}/lib/x86_64-linux-gnu/qemu" "$program"
		-L "${program%/bin/*}/share/qemu" -L "${program%/bin/*}/share/seabios"
		-cpu "$1" -smp "${CPUS:-2}")
}

# machine_watch PID: ends it after $TIMEOUT seconds, and then fails. Where more programs want to
# run than there are CPUs, a second counts for that much less.
machine_watch() {
	local left=$((TIMEOUT * 1000)) cpus running
	cpus=$(nproc)
	while kill -0 "$1" 2>/dev/null; do
		if ((left <= 0)); then
			kill -9 "$1"
			return 1
		fi
		sleep 0.5
		read -r _ _ _ running _ </proc/loadavg
		running=$((${running%/*} - 1))
		left=$((left - 500 * cpus / (running > cpus ? running : cpus)))
	done
}

# machine_add_times PID: copies its input, adding to each result the CPU time that PID spent on it.
machine_add_times() {
	local line stat ticks before=0
	while IFS= read -r line; do
		if [[ $line =~ ^(not )?ok ]] && read -ra stat <"/proc/$1/stat"; then
			ticks=$((stat[13] + stat[14] - before))
			before=$((before + ticks))
			line+=" ($((ticks / 100)).$((ticks / 10 % 10)) s)"
		fi 2>/dev/null
		printf '%s\n' "$line"
	done
}

# machine_boot GUEST OUT: runs the script OUT/job in the guest, as root, and prints its output.
# Leaves in OUT: console, output, and status if the job came to its end. Returns QEMU's status,
# 124 after $TIMEOUT seconds. Reads CPUS, MEMORY, CLOCK and APPEND.
machine_boot() {
	local guest=$1 out=$2 kernel root xen append qemu memory=512 pid tail status=0
	kernel=$(kernel_get "$guest")
	root=$(userland_root "$guest")
	machine_initramfs "$guest" "$out"
	if [ "$guest" = arm64 ]; then
		# Without -icount the PMU counts no instructions; with it, CPUs share one count.
		qemu=(qemu-system-aarch64 -M virt -cpu cortex-a57 -smp "${CPUS:-1}"
			-icount 'shift=0,sleep=off')
		append=console=ttyAMA0
	elif [ "$guest" = xen ]; then
		machine_x86 "$MACHINE_XEN_CPU"
		append=console=hvc0 memory=1536
	else
		machine_x86 "$MACHINE_X86_CPU"
		# On a busy host the guest cannot measure its TSC, which is the host's own.
		append='console=ttyS0 maxcpus=1 noreplace-smp no5lvl tsc=reliable no_timer_check'
		append+=' tsc_early_khz='
		if [ -n "${CLOCK:-}" ]; then
			qemu+=(-icount 'shift=0,sleep=off')
			append+=1000000
		else
			append+=$(awk '/^bogomips/ { printf "%d", $3 * 500; exit }' /proc/cpuinfo)
		fi
	fi
	append+=" $MACHINE_FAST"
	# The guests of `make check-kernels` keep the thunks that real kernels have.
	[[ $guest != 6.12 && $guest != arm64 && $guest != xen ]] || append+=' mitigations=off'
	append+=" loglevel=5 panic=-1 oops=panic ${APPEND:-}"
	if [ "$guest" = xen ]; then
		xen=$(xen_get)
		qemu+=(-kernel "$xen/xen.elf" -append "$MACHINE_XEN"
			-initrd "${xen//,/,,}/vmlinux ${append//,/,,},${out//,/,,}/initramfs")
	else
		qemu+=(-kernel "$kernel/vmlinuz" -initrd "$out/initramfs" -append "$append")
	fi
	machine_share root "$root" readonly=on
	machine_share top "$TOP" readonly=on
	machine_share build "$(userland_build_dir "$guest")" readonly=on
	machine_share modules "$BUILD/lab/$guest/modules" readonly=on
	machine_share cache "$CACHE" readonly=on
	machine_share out "$out"

	: >"$out/output"
	setpriv --pdeathsig KILL "${qemu[@]}" -accel tcg -nodefaults -nic none \
		-display none -no-reboot -m "${MEMORY:-$memory}" -serial "file:$out/console" \
		</dev/null 2>"$out/qemu" &
	pid=$!
	# shellcheck disable=SC2064 # this pid
	trap "kill $pid; exit 130" INT TERM HUP
	tail -n +1 -s 0.1 -f --pid=$pid "$out/output" |
		if [ -n "${LAB_TIMES:-}" ]; then machine_add_times $pid; else cat; fi &
	tail=$!
	machine_watch $pid 2>/dev/null || status=124
	wait $pid 2>/dev/null || status=$((status ? status : $?))
	trap - INT TERM HUP
	wait $tail
	rm "$out/initramfs"
	return $status
}
