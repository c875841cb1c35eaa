// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reaches Xen through libxenctrl, libxenstore and libxenforeignmemory. They are loaded at run time,
 * so one program runs with and without them. libxenctrl has no stable ABI: only the version that
 * the build saw, XEN_VERSION, will do.
 */
#include "base/file.h"
#include "capture/xen/hypervisor.h"

enum {
	FEATURE_DOM0 = 11 /* XENFEAT_dom0 */
};

bool hypervisor_is_here(void)
{
	AUTO_FREE char *features = file_read_text("/sys/hypervisor/properties/features");

	return features && strtoull(features, NULL, 16) >> FEATURE_DOM0 & 1;
}

#if !defined(XEN_VERSION) || !defined(__x86_64__)

struct hypervisor *hypervisor_open(struct error *err)
{
	error_set(err,
		  "this sampletop was built without Xen's libraries; build it again on x86-64, "
		  "on Debian after: sudo apt-get install libxen-dev");
	return NULL;
}

#else

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <xenctrl.h>
#include <xenforeignmemory.h>
#include <xenstore.h>

#include "capture/xen/memory.h"

#define CR4_LA57 (1UL << 12)

enum {
	DOMAINS_AT_ONCE = 32
};

// clang-format off
#define CONTROL_CALLS(X) \
	X(xc_interface_open) X(xc_interface_close) X(xc_domain_getinfolist) X(xc_vcpu_getinfo) \
	X(xc_vcpu_getcontext) X(xc_domain_pause) X(xc_domain_unpause) \
	X(xc_domain_get_guest_width) X(xc_domain_get_pod_target)
#define STORE_CALLS(X) X(xs_open) X(xs_close) X(xs_read)
#define MEMORY_CALLS(X) \
	X(xenforeignmemory_open) X(xenforeignmemory_close) X(xenforeignmemory_map) \
	X(xenforeignmemory_unmap)
#define DECLARE(call) __typeof__(call) *(call);
#define LOAD(call) self->call = library_find(library, #call, &missing);

struct libraries {
	struct hypervisor hypervisor;
	xentoollog_logger logger;
	xc_interface *control;
	xenforeignmemory_handle *memory;
	struct xs_handle *store; /* opened when it is first needed */
	CONTROL_CALLS(DECLARE)
	STORE_CALLS(DECLARE)
	MEMORY_CALLS(DECLARE)
};
// clang-format on

#define LIBRARIES(base) CONTAINER_OF(base, struct libraries, hypervisor)

static void *library_find(const char *library, const char *call, const char **missing)
{
	void *handle = dlopen(library, RTLD_NOW), *found = handle ? dlsym(handle, call) : NULL;

	if (!found && !*missing)
		*missing = library;
	return found;
}

/* Returns the name of a library that is missing, or NULL. They stay loaded. */
static const char *libraries_load(struct libraries *self)
{
	const char *library = "libxenctrl.so." XEN_VERSION, *missing = NULL;

	CONTROL_CALLS(LOAD)
	library = "libxenstore.so.4";
	STORE_CALLS(LOAD)
	library = "libxenforeignmemory.so.1";
	MEMORY_CALLS(LOAD)
	return missing;
}

/* Their own logger would write over the screen. */
static void libraries_log(UNUSED xentoollog_logger *logger, UNUSED xentoollog_level level,
			  UNUSED int number, UNUSED const char *context, UNUSED const char *format,
			  UNUSED va_list args)
{
}

static void libraries_close(struct hypervisor *xen)
{
	struct libraries *self = LIBRARIES(xen);

	if (self->store)
		self->xs_close(self->store);
	if (self->memory)
		self->xenforeignmemory_close(self->memory);
	if (self->control)
		self->xc_interface_close(self->control);
	free(self);
}

static bool libraries_list(struct hypervisor *xen, struct domain_list *domains)
{
	struct libraries *self = LIBRARIES(xen);
	xc_domaininfo_t infos[DOMAINS_AT_ONCE];
	int count = DOMAINS_AT_ONCE;

	domains->count = 0;
	for (uint32_t next = 0; count == DOMAINS_AT_ONCE;) {
		count = self->xc_domain_getinfolist(self->control, next, DOMAINS_AT_ONCE, infos);
		for (const xc_domaininfo_t *info = infos; info < infos + MAX(count, 0); info++) {
			next = info->domain + 1U;
			if (!(info->flags & (XEN_DOMINF_dying | XEN_DOMINF_shutdown)))
				vec_push(domains,
					 (struct domain_info){
						 .id = info->domain,
						 /* It is all ones until the first vCPU exists. */
						 .vcpu_count = info->max_vcpu_id + 1,
						 .cpu_time = info->cpu_time,
						 .is_paused = info->flags & XEN_DOMINF_paused });
		}
	}
	return count >= 0;
}

static char *libraries_name(struct hypervisor *xen, uint32_t domain)
{
	struct libraries *self = LIBRARIES(xen);
	AUTO_FREE char *path = mem_printf("/local/domain/%u/name", domain);
	unsigned size;

	if (!self->store)
		self->store = self->xs_open(0);
	return self->store ? self->xs_read(self->store, XBT_NULL, path, &size) : NULL;
}

static bool libraries_vcpu(struct hypervisor *xen, uint32_t domain, uint32_t vcpu,
			   struct vcpu_status *info)
{
	xc_vcpuinfo_t got;

	if (LIBRARIES(xen)->xc_vcpu_getinfo(LIBRARIES(xen)->control, domain, vcpu, &got))
		return false;
	info->cpu_time = got.cpu_time;
	info->state = !got.online   ? VCPU_OFFLINE
		      : got.blocked ? VCPU_BLOCKED
		      : got.running ? VCPU_RUNNING
				    : VCPU_RUNNABLE;
	return true;
}

/* A PV domain's CR3 is always that of its kernel's tables, and is a machine address. */
static bool libraries_registers(struct hypervisor *xen, uint32_t domain, uint32_t vcpu,
				uint64_t *ip, struct raw_guest *guest)
{
	vcpu_guest_context_any_t context;

	if (LIBRARIES(xen)->xc_vcpu_getcontext(LIBRARIES(xen)->control, domain, vcpu, &context))
		return false;

	const cpu_user_regs_x86_64_t *regs = &context.x64.user_regs;

	*ip = regs->rip;
	*guest = (struct raw_guest){
		.registers = { regs->rax, regs->rdx, regs->rcx, regs->rbx, regs->rsi, regs->rdi,
			       regs->rbp, regs->rsp, regs->r8, regs->r9, regs->r10, regs->r11,
			       regs->r12, regs->r13, regs->r14, regs->r15 },
		.valid = (1U << GUEST_REGISTERS) - 1,
		.five_levels = context.x64.ctrlreg[4] & CR4_LA57,
		.cr3 = context.x64.ctrlreg[3],
	};
	return true;
}

static bool libraries_pause(struct hypervisor *xen, uint32_t domain)
{
	return !LIBRARIES(xen)->xc_domain_pause(LIBRARIES(xen)->control, domain);
}

static void libraries_unpause(struct hypervisor *xen, uint32_t domain)
{
	LIBRARIES(xen)->xc_domain_unpause(LIBRARIES(xen)->control, domain);
}

static bool libraries_can_sample(struct hypervisor *xen, uint32_t domain, struct error *err)
{
	struct libraries *self = LIBRARIES(xen);
	uint64_t pages = 0, in_reserve = 0, promised = 0;
	unsigned width = 0;

	/* The call fails for a PV domain. */
	if (!self->xc_domain_get_pod_target(self->control, domain, &pages, &in_reserve, &promised))
		return promised <= in_reserve ||
		       error_set(err,
				 "its memory is populated on demand, and reading it now could "
				 "crash it; wait until its balloon driver has reached its target");
	self->xc_domain_get_guest_width(self->control, domain, &width);
	return width != sizeof(uint32_t) ||
	       error_set(err, "it is a 32-bit PV domain, and only 64-bit ones can be read");
}

static void *libraries_map(struct hypervisor *xen, uint32_t domain, const uint64_t *frames,
			   int *errors, size_t count)
{
	return LIBRARIES(xen)->xenforeignmemory_map(LIBRARIES(xen)->memory, domain, PROT_READ,
						    count, frames, errors);
}

static void libraries_unmap(struct hypervisor *xen, void *pages, size_t count)
{
	LIBRARIES(xen)->xenforeignmemory_unmap(LIBRARIES(xen)->memory, pages, count);
}

static const struct hypervisor_ops libraries_ops;

static struct guest_memory *libraries_open_memory(uint32_t domain, struct error *err)
{
	return domain_memory_open(&libraries_ops, domain, err);
}

static const struct hypervisor_ops libraries_ops = {
	.open = hypervisor_open,
	.close = libraries_close,
	.list = libraries_list,
	.name = libraries_name,
	.vcpu = libraries_vcpu,
	.registers = libraries_registers,
	.pause = libraries_pause,
	.unpause = libraries_unpause,
	.can_sample = libraries_can_sample,
	.map = libraries_map,
	.unmap = libraries_unmap,
	.open_memory = libraries_open_memory,
};

static bool libraries_connect(struct libraries *self, struct error *err)
{
	CLEANUP(domain_list_deinit) struct domain_list domains = { 0 };
	const char *missing = libraries_load(self);

	if (missing)
		return error_set(err,
				 "%s is missing; build sampletop against the Xen that you run, or "
				 "on Debian run: sudo apt-get install libxenmisc" XEN_VERSION
				 " libxenstore4",
				 missing);
	self->control = self->xc_interface_open(&self->logger, &self->logger, 0);
	self->memory = self->control ? self->xenforeignmemory_open(&self->logger, 0) : NULL;
	if (!self->memory)
		return error_set(err, "cannot open /dev/xen/privcmd: %s; %s", strerror(errno),
				 geteuid() ? "run with sudo" : "run: modprobe xen_privcmd");
	return libraries_list(&self->hypervisor, &domains) ||
	       error_set(err, "Xen refuses the calls of libxenctrl " XEN_VERSION
			      "; build sampletop against the Xen that you run");
}

struct hypervisor *hypervisor_open(struct error *err)
{
	struct libraries *self = mem_new(struct libraries);

	self->hypervisor.ops = &libraries_ops;
	self->logger.vmessage = libraries_log;
	if (libraries_connect(self, err))
		return &self->hypervisor;
	libraries_close(&self->hypervisor);
	return NULL;
}

#endif
