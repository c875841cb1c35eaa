/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What sampletop asks of Xen from dom0. libraries.c does it; tests have a hypervisor of their own.
 */
#pragma once

#include "base/vec.h"
#include "symbols/guest/sample.h"

struct domain_info {
	uint32_t id;
	uint32_t vcpu_count; /* offline ones too */
	uint64_t cpu_time;
	bool is_paused;
};

struct domain_list {
	struct domain_info *at;
	size_t count, capacity;
};

enum vcpu_state {
	VCPU_OFFLINE,
	VCPU_BLOCKED,
	VCPU_RUNNABLE,
	VCPU_RUNNING,
};

struct vcpu_status {
	enum vcpu_state state;
	uint64_t cpu_time;
};

struct hypervisor {
	const struct hypervisor_ops *ops;
};

/* Any call about a domain fails once that is gone. */
struct hypervisor_ops {
	/* A handle does not survive a fork. */
	struct hypervisor *(*open)(struct error *err);
	void (*close)(struct hypervisor *xen);
	/* Sets the list to those that have not shut down, by id. */
	bool (*list)(struct hypervisor *xen, struct domain_list *domains);
	/* NULL until its creator has given it one. The caller frees it. */
	char *(*name)(struct hypervisor *xen, uint32_t domain);
	bool (*vcpu)(struct hypervisor *xen, uint32_t domain, uint32_t vcpu,
		     struct vcpu_status *info);
	/* Xen pauses the vCPU and resumes it within this one call. Sets CR3 and the registers. */
	bool (*registers)(struct hypervisor *xen, uint32_t domain, uint32_t vcpu, uint64_t *ip,
			  struct raw_guest *guest);
	/* Only for pauser.c. Pauses are counted, so these leave an operator's own in place. */
	bool (*pause)(struct hypervisor *xen, uint32_t domain);
	void (*unpause)(struct hypervisor *xen, uint32_t domain);
	/* False, with the reason, if its registers or its memory must not be read. */
	bool (*can_sample)(struct hypervisor *xen, uint32_t domain, struct error *err);
	/* Maps frames read-only, one after another, and sets an error or 0 for each. Or NULL. */
	void *(*map)(struct hypervisor *xen, uint32_t domain, const uint64_t *frames, int *errors,
		     size_t count);
	void (*unmap)(struct hypervisor *xen, void *pages, size_t count);
	/* For struct raw_guest: domain_memory_open() with these operations. */
	struct guest_memory *(*open_memory)(uint32_t domain, struct error *err);
};

/* Whether this kernel is Xen's control domain. */
bool hypervisor_is_here(void);
/* Xen's own libraries, loaded on demand. The error says what is missing, and what to do. */
struct hypervisor *hypervisor_open(struct error *err);

/* Takes NULL. */
static inline void hypervisor_close(struct hypervisor *xen)
{
	if (xen)
		xen->ops->close(xen);
}

static inline void domain_list_deinit(struct domain_list *list)
{
	vec_free(list);
}
