/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One VM through its boots: which kernel ran at the time of each sample. */
#pragma once

#include "symbols/guest/guest.h"
#include "symbols/guest/search.h"
#include "symbols/guest/span.h"

/* What the VMs share. */
struct guest_common {
	struct symbols *symbols;
	struct guest_task_layouts *layouts;
	uint64_t boots;	   /* found so far */
	unsigned searches; /* under way */
};

struct guest_vm;

/* `names` is its file of --guest-symbols, or NULL. */
struct guest_vm *guest_vm_create(struct guest_common *common, const struct guest_sample *first,
				 const struct guest_names *names);
void guest_vm_destroy(struct guest_vm *vm);
void guest_vm_trace(struct guest_vm *vm, const struct guest_sample *sample,
		    struct guest_trace *trace);
/* False once there is no more use for it. */
bool guest_vm_review(struct guest_vm *vm, bool is_last);
