# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites of the guest `xen`: starts Xen's daemons in dom0, and domains that run our commands.

PATH=$GUEST_XEN/tools:$GUEST_XEN/usr/bin:$PATH
export LD_LIBRARY_PATH=$GUEST_XEN/usr/lib/x86_64-linux-gnu

# The daemons and domains outlast the test that starts them, so they lose its TEST_TMP.
xen_daemon() { env -u TEST_TMP setsid "$@" </dev/null; }

xen_start() {
	modprobe -a xenfs xen_evtchn xen_gntdev xen_privcmd
	mount -t xenfs xenfs /proc/xen
	mkdir -p /var/{lib/xen,lib/xenstored,log/xen/console,lock} /run/{xen,xenstored} /etc/xen
	ln -s /run /var/run
	echo 'autoballoon="off"' >/etc/xen/xl.conf
	xen_daemon xenstored
	xen_daemon xen-init-dom0
	xen_daemon xenconsoled --log=guest
	mkdir -p /run/domain/{dev,proc}
	cp /bin/busybox /run/domain
	cat >/run/domain/init <<-'END'
		#!/busybox sh
		/busybox mkdir /bin
		/busybox --install -s /bin
		mount -t devtmpfs dev /dev
		mount -t proc proc /proc
		stty -echo
		echo ready
		while read -r command; do eval "$command"; done
	END
	chmod +x /run/domain/init
	(cd /run/domain && find . | /bin/busybox cpio -o -H newc) >/run/domain.cpio
}

domain_console() { echo "/var/log/xen/console/guest-$1.log"; }

# domain_create NAME pv|pvh VCPUS. They keep off dom0's CPU, so that a busy one is never preempted.
domain_create() {
	cat >"/run/$1.cfg" <<-END
		name="$1"
		type="$2"
		vcpus=$3
		cpus="1"
		memory=176
		kernel="$GUEST_XEN/vmlinux"
		ramdisk="/run/domain.cpio"
		extra="console=hvc0 quiet mitigations=off cryptomgr.notests init_on_alloc=0 nowatchdog"
	END
	xen_daemon xl create -q -e "/run/$1.cfg"
	wait_for grep -qs ready "$(domain_console "$1")"
}

# domain_run NAME COMMAND: returns when its shell has run that
domain_run() {
	local mark=done-$RANDOM$RANDOM
	echo "$2; echo $mark" >"$(xenstore-read "/local/domain/$(xl domid "$1")/console/tty")"
	wait_for grep -q "$mark" "$(domain_console "$1")"
}
