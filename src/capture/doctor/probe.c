// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests what the kernel lets this user do, by doing it to this process. */
#include "capture/doctor/probe.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/module/device.h"
#include "capture/tracefs.h"
#include "capture/xen/hypervisor.h"

#define LARGE_RING MIB /* sixteen of the largest stacks */
#define KVM_EXIT_ID "/events/kvm/kvm_exit/id"

static const struct perf_event_attr user_clock = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

static int open_on_self(struct perf_event_attr attr, int cpu)
{
	attr.size = sizeof(attr);
	return syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A little time in user mode, and a little in the kernel. Returns the thread's CPU time. */
static uint64_t work(void)
{
	for (volatile int i = 0; i < 200; i++)
		;
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* Works until a sample arrives. Sets *refusal to the errno of perf_event_open, or 0. */
static struct finding take_sample(struct perf_event_attr attr, int *refusal)
{
	size_t size = 2 * (size_t)getpagesize();
	struct perf_event_mmap_page *ring;
	AUTO_CLOSE int fd = -1;
	bool arrived = false;

	attr.sample_period = MSEC;
	attr.sample_type = PERF_SAMPLE_IP;
	fd = open_on_self(attr, -1);
	*refusal = fd < 0 ? errno : 0;
	if (fd < 0)
		return FINDING_FAILED(diagnosis_of_perf(*refusal));
	ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return FINDING_FAILED(diagnosis_of_locked_memory());
	for (uint64_t until = work() + 2 * SEC; !arrived && work() < until;)
		arrived = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	munmap(ring, size);
	if (!arrived)
		return FINDING_FAILED(diagnosis_make("run it outside this sandbox or emulator",
						     "the event opens, but gives no samples"));
	return FINDING_OK("took a sample of this process in %s mode",
			  attr.exclude_user ? "kernel" : "user");
}

/* Some filters, such as systemd's, kill the caller instead of refusing it. */
static bool is_call_fatal(void)
{
	pid_t child = fork();
	int status = 0;

	if (child == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		_exit(diagnosis_try_event(user_clock));
	}
	return child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
	       WTERMSIG(status) == SIGSYS;
}

struct finding probe_sampling(void)
{
	int refusal;

	if (is_call_fatal())
		return FINDING_FAILED(diagnosis_of_seccomp());
	return take_sample(user_clock, &refusal);
}

struct finding probe_kernel_samples(void)
{
	struct perf_event_attr attr = user_clock;
	struct finding finding;
	int refusal;

	attr.exclude_kernel = 0;
	attr.exclude_user = 1;
	finding = take_sample(attr, &refusal);
	if (finding.verdict == VERDICT_OK)
		return finding;
	return FINDING_LIMITED(refusal == EACCES ? diagnosis_of_kernel_samples()
						 : finding.diagnosis);
}

struct finding probe_whole_system(void)
{
	if (!diagnosis_may_watch_cpus())
		return FINDING_LIMITED(diagnosis_of_whole_system());
	return FINDING_OK("this user may profile whole CPUs and cgroups");
}

struct finding probe_kernel_symbols(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *line = NULL;
	size_t room = 0, named = 0;

	if (file) {
		while (getline(&line, &room, file) > 0)
			named += strtoull(line, NULL, 16) != 0;
		fclose(file);
	}
	if (!named)
		return FINDING_LIMITED(diagnosis_of_kernel_symbols());
	return FINDING_OK("/proc/kallsyms gives %s addresses", text_count(named).text);
}

struct finding probe_module(void)
{
	struct kmod_device device;
	struct error err;
	struct finding finding = kmod_device_open(&device, &err)
					 ? FINDING_OK("opened %s, whose ABI is %u",
						      SAMPLETOP_DEVICE, device.info.abi_version)
					 : FINDING_LIMITED(diagnosis_from_error(&err));

	kmod_device_close(&device);
	return finding;
}

/* Whether every CPU can have a ring of that size at once. */
static bool rings_fit(const struct cpuset *cpus, size_t size)
{
	AUTO_FREE void **rings = mem_alloc(cpuset_count(cpus), sizeof(*rings));
	size_t count = 0;
	bool fit;

	size += getpagesize();
	cpuset_for_each(cpu, cpus) {
		AUTO_CLOSE int fd = open_on_self(user_clock, cpu);

		rings[count] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (rings[count] == MAP_FAILED)
			break;
		count++;
	}
	fit = count == cpuset_count(cpus);
	while (count)
		munmap(rings[--count], size);
	return fit;
}

struct finding probe_locked_memory(void)
{
	struct cpuset cpus;
	struct error err;

	if (!cpuset_read(&cpus, CPUSET_ONLINE, &err))
		return FINDING_FAILED(diagnosis_make(
			"mount sysfs with: sudo mount -t sysfs sys /sys", "%s", err.message));
	if (!rings_fit(&cpus, LARGE_RING))
		return FINDING_LIMITED(diagnosis_of_locked_memory());
	return FINDING_OK("mapped a ring buffer of %s for each CPU", text_size(LARGE_RING).text);
}

/* Returns errno, which is ENOENT also for an event that opens and then counts nothing. */
static int count_hardware(uint64_t event)
{
	struct perf_event_attr attr = user_clock;
	AUTO_CLOSE int fd = -1;
	uint64_t count = 0;

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = event;
	fd = open_on_self(attr, -1);
	if (fd < 0)
		return errno;
	/* Long enough to be scheduled, if the counters are multiplexed. */
	for (uint64_t until = work() + 200 * MSEC; !count && work() < until;)
		if (read(fd, &count, sizeof(count)) < 0)
			return errno;
	return count ? 0 : ENOENT;
}

struct finding probe_pmu(void)
{
	int refusal = count_hardware(PERF_COUNT_HW_CPU_CYCLES);

	if (refusal == ENOENT || refusal == ENODEV || refusal == EOPNOTSUPP)
		return FINDING_LIMITED(diagnosis_of_pmu());
	if (refusal)
		return FINDING_LIMITED(diagnosis_of_perf(refusal));
	return FINDING_OK("counted cycles%s", count_hardware(PERF_COUNT_HW_INSTRUCTIONS)
						      ? ", but not instructions"
						      : " and instructions");
}

struct finding probe_kvm(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_RAW };
	AUTO_FREE char *id = NULL;
	int refusal;

	if (access("/sys/class/misc/kvm", F_OK))
		return FINDING_LIMITED(diagnosis_of_kvm());

	AUTO_CLOSE int mount = tracefs_mount();

	id = mount < 0 ? file_read_text("/sys/kernel/tracing" KVM_EXIT_ID)
		       : file_read_text("/proc/self/fd/%d" KVM_EXIT_ID, mount);
	if (!id)
		return FINDING_LIMITED(diagnosis_of_tracefs(errno));
	attr.config = strtoull(id, NULL, 10);
	refusal = diagnosis_try_event(attr);
	if (refusal)
		return FINDING_LIMITED(diagnosis_of_perf(refusal));
	return FINDING_OK("opened the tracepoint of VM exits");
}

struct finding probe_xen(void)
{
	CLEANUP(domain_list_deinit) struct domain_list domains = { 0 };
	struct error err;

	if (!hypervisor_is_here())
		return FINDING_LIMITED(diagnosis_make("", "this is not Xen's dom0"));

	struct hypervisor *xen = hypervisor_open(&err);

	if (!xen)
		return FINDING_LIMITED(diagnosis_from_error(&err));
	xen->ops->list(xen, &domains);
	hypervisor_close(xen);
	return FINDING_OK("Xen's libraries work; domains besides dom0: %zu",
			  (size_t)sub_or_zero(domains.count, 1));
}
