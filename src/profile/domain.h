/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A Xen domain is stored as a process, and its vCPUs as threads, with ids above any of Linux's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	DOMAIN_PIDS = 1 << 30,
	DOMAIN_VCPU_BITS = 13
};

/* That of vCPU 0 is also the domain's pid. */
static inline uint32_t domain_tid(uint32_t domain, uint32_t vcpu)
{
	return DOMAIN_PIDS | domain << DOMAIN_VCPU_BITS | vcpu;
}

static inline bool pid_is_domain(uint32_t pid)
{
	return pid >> 30 == 1;
}

static inline uint32_t domain_of_pid(uint32_t pid)
{
	return (pid - DOMAIN_PIDS) >> DOMAIN_VCPU_BITS;
}
