// SPDX-License-Identifier: GPL-2.0-or-later
/* Works out why the kernel refused something, and words the cause and the fix. */
#include "capture/doctor/diagnosis.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

#define SUDO_OR_SYSCTL "run with sudo, or allow it with: sudo sysctl kernel."

static const struct perf_event_attr own_user_time = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

struct diagnosis diagnosis_make(const char *remedy, const char *cause_format, ...)
{
	struct diagnosis diagnosis;
	va_list args;

	va_start(args, cause_format);
	vsnprintf(diagnosis.cause, sizeof(diagnosis.cause), cause_format, args);
	va_end(args);
	snprintf(diagnosis.remedy, sizeof(diagnosis.remedy), "%s", remedy);
	return diagnosis;
}

bool diagnosis_fail(struct diagnosis diagnosis, struct error *err)
{
	return error_set(err, "%s; %s", diagnosis.cause, diagnosis.remedy);
}

struct diagnosis diagnosis_from_error(const struct error *err)
{
	const char *end = strchrnul(err->message, ';');

	return diagnosis_make(end + strspn(end, "; "), "%.*s", (int)(end - err->message),
			      err->message);
}

int diagnosis_try_event(struct perf_event_attr attr)
{
	AUTO_CLOSE int fd = -1;

	attr.size = sizeof(attr);
	attr.disabled = 1;
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? errno : 0;
}

static int paranoid_level(void)
{
	return file_read_number(2, "/proc/sys/kernel/perf_event_paranoid");
}

/* Namespace records need the same capability that overrides perf_event_paranoid. */
static bool is_privileged(void)
{
	struct perf_event_attr attr = own_user_time;

	attr.namespaces = 1;
	return diagnosis_try_event(attr) == 0;
}

bool diagnosis_may_watch_cpus(void)
{
	return paranoid_level() <= 0 || is_privileged();
}

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* The kernel answers unknown flags with EINVAL, so any other error comes from a seccomp filter. */
static bool is_filtered(void)
{
	if (prctl(PR_GET_SECCOMP) == 0)
		return false;
	return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ULONG_MAX) < 0 && errno != EINVAL;
}

static bool is_locked_down(const char *selected)
{
	AUTO_FREE char *modes = file_read_text("/sys/kernel/security/lockdown");

	return modes && strstr(modes, selected);
}

static bool kernel_has_modules(void)
{
	return !access("/proc/modules", F_OK);
}

static bool modules_are_disabled(void)
{
	return file_read_number(0, "/proc/sys/kernel/modules_disabled") != 0;
}

struct diagnosis diagnosis_of_seccomp(void)
{
	return diagnosis_make(
		"start the container with --cap-add PERFMON (SYS_ADMIN on Debian and Ubuntu "
		"hosts), or profile it from the host",
		"a seccomp filter, as containers have, blocks perf_event_open");
}

/* perf_event_paranoid is above `needed`. Root gets here only when a container limits it. */
static struct diagnosis of_level(int needed, const char *consequence)
{
	AUTO_FREE char *remedy = mem_printf(
		"%sperf_event_paranoid=%d",
		geteuid()
			? SUDO_OR_SYSCTL
			: "root lacks CAP_SYS_ADMIN here, so run outside the container, or on the "
			  "host: sudo sysctl kernel.",
		needed);

	return diagnosis_make(remedy, "kernel.perf_event_paranoid is %d, which %s",
			      paranoid_level(), consequence);
}

static struct diagnosis of_security_module(void)
{
	return diagnosis_make("look for the denial with: sudo journalctl -g 'perf_event|perfmon'",
			      "a security policy, such as SELinux's, forbids the event");
}

struct diagnosis diagnosis_of_kernel_samples(void)
{
	if (paranoid_level() > 1 && !is_privileged())
		return of_level(1, "keeps this user from sampling kernel code");
	return of_security_module();
}

struct diagnosis diagnosis_of_whole_system(void)
{
	return of_level(0, "limits this user to their own processes");
}

static struct diagnosis of_denial(void)
{
	if (diagnosis_try_event(own_user_time)) {
		if (paranoid_level() <= 2)
			return of_security_module();
		if (geteuid() && has_capability(CAP_PERFMON))
			return of_level(2, "forbids profiling even with CAP_PERFMON");
		return of_level(2, "forbids all profiling to this user");
	}
	if (!diagnosis_may_watch_cpus())
		return paranoid_level() > 1
			       ? of_level(0, "limits this user to the user-mode code of their own "
					     "processes")
			       : diagnosis_of_whole_system();
	if (!is_privileged())
		return diagnosis_make("run with sudo",
				      "this user may not profile that process or use that event");
	if (is_locked_down("[confidentiality]"))
		return diagnosis_make("boot without lockdown=confidentiality",
				      "the kernel is locked down");
	return of_security_module();
}

static struct diagnosis of_descriptors(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return diagnosis_make(
		"raise it with: sudo prlimit --pid $$ --nofile=1048576",
		"each event needs a descriptor for each CPU and thread, and the limit is %llu",
		(unsigned long long)limit.rlim_cur);
}

struct diagnosis diagnosis_of_perf(int errnum)
{
	if (is_filtered() && (errnum != ENOSYS || !access("/sys/bus/event_source", F_OK)))
		return diagnosis_of_seccomp();
	switch (errnum) {
	case EACCES:
	case EPERM:
		return of_denial();
	case ENOSYS:
		return diagnosis_make("use a kernel built with CONFIG_PERF_EVENTS",
				      "this kernel or sandbox has no perf_event_open");
	case EMFILE:
		return of_descriptors();
	case ENFILE:
		return diagnosis_make("raise the sysctl fs.file-max",
				      "the system has run out of open files");
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return diagnosis_make("see what it has with: sampletop list",
				      "this machine does not support the event");
	case ESRCH:
		return diagnosis_make("check the pid", "the process has ended");
	case EBUSY:
		return diagnosis_make("end the other profiler",
				      "another program has exclusive use of the counters");
	default:
		return diagnosis_make("see what works here with: sampletop doctor",
				      "perf_event_open failed: %s", strerror(errnum));
	}
}

bool diagnosis_perf_refused(int errnum, struct error *err)
{
	diagnosis_fail(diagnosis_of_perf(errnum), err);
	err->number = errnum;
	return false;
}

struct diagnosis diagnosis_of_kernel_symbols(void)
{
	int level = file_read_number(0, "/proc/sys/kernel/kptr_restrict");

	if (access("/proc/kallsyms", F_OK))
		return diagnosis_make("use a kernel built with CONFIG_KALLSYMS",
				      "there is no /proc/kallsyms");
	if (level >= 2)
		return diagnosis_make("show them to root with: sudo sysctl kernel.kptr_restrict=1",
				      "kernel.kptr_restrict is %d, which hides the kernel's "
				      "addresses from everyone",
				      level);
	return diagnosis_make(SUDO_OR_SYSCTL "kptr_restrict=0 kernel.perf_event_paranoid=1",
			      "the kernel hides its addresses from this user");
}

struct diagnosis diagnosis_of_locked_memory(void)
{
	long long each = file_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb");
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return diagnosis_make(
		"end other profilers, or raise it with: sudo sysctl kernel.perf_event_mlock_kb=8192",
		"this user's ring buffers may lock only %s a CPU, plus %s (ulimit -l)",
		text_size(each * KIB).text, text_size(limit.rlim_cur).text);
}

struct diagnosis diagnosis_of_pmu(void)
{
	return diagnosis_make("if this is a VM, have its hypervisor expose the PMU; for QEMU: "
			      "-cpu host,pmu=on",
			      "this machine has no hardware counters");
}

static struct diagnosis of_absent_module(void)
{
	if (!access("/sys/module/sampletop", F_OK))
		return diagnosis_make("start the container with --device /dev/sampletop",
				      "the module is loaded, but /dev/sampletop is missing here");
	if (!kernel_has_modules())
		return diagnosis_make(
			"boot a kernel built with CONFIG_MODULES, or go on with --backend perf",
			"this kernel cannot load modules");
	if (modules_are_disabled())
		return diagnosis_make(
			"load it during boot, from /etc/modules-load.d",
			"the module is not loaded, and kernel.modules_disabled is set");
	if (is_locked_down("[integrity]") || is_locked_down("[confidentiality]"))
		return diagnosis_make(
			"sign it as sampletop-install(7) says, then: sudo modprobe sampletop",
			"the module is not loaded, and lockdown allows only signed modules");
	return diagnosis_make("run 'make kmod' and insmod it, or install sampletop-dkms and run: "
			      "sudo modprobe sampletop",
			      "the module is not loaded");
}

struct diagnosis diagnosis_of_module(int errnum)
{
	switch (errnum) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return of_absent_module();
	case EACCES:
	case EPERM:
		return diagnosis_make("run with sudo",
				      "opening /dev/sampletop needs access to the file, and "
				      "CAP_PERFMON or CAP_SYS_ADMIN");
	default:
		return diagnosis_make("look for the reason with: sudo dmesg",
				      "cannot open /dev/sampletop: %s", strerror(errnum));
	}
}

struct diagnosis diagnosis_of_module_abi(unsigned int loaded, unsigned int wanted)
{
	return diagnosis_make("install the module of this release, then: sudo rmmod sampletop && "
			      "sudo modprobe sampletop",
			      "the loaded module has ABI %u, and this program needs %u", loaded,
			      wanted);
}

struct diagnosis diagnosis_of_kvm(void)
{
	const char *remedy = "turn on virtualization in the firmware; on x86-64 also run: "
			     "sudo modprobe kvm_intel || sudo modprobe kvm_amd";

	if (!kernel_has_modules())
		remedy = "turn on virtualization in the firmware, and boot a kernel built with "
			 "CONFIG_KVM";
	else if (modules_are_disabled())
		remedy = "turn on virtualization in the firmware, and have KVM loaded during boot, "
			 "before kernel.modules_disabled is set";
	return diagnosis_make(remedy, "KVM is not running");
}

struct diagnosis diagnosis_of_tracefs(int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return diagnosis_make("run with sudo",
				      "this user may not read /sys/kernel/tracing");
	if (access("/sys/kernel/tracing/events", F_OK))
		return diagnosis_make("run: sudo mount -t tracefs tracefs /sys/kernel/tracing",
				      "tracefs is not mounted");
	return diagnosis_make(kernel_has_modules() ? "load the module that has it"
						   : "boot a kernel that was built with it",
			      "this kernel does not have the tracepoint");
}
