/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a domain's memory, through read-only mappings of its frames. */
#pragma once

#include "capture/xen/hypervisor.h"

/* With a handle of its own on the hypervisor. */
struct guest_memory *domain_memory_open(const struct hypervisor_ops *ops, uint32_t domain,
					struct error *err);
