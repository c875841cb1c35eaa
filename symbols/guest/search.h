/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks through a guest's memory for the kernel that it runs now, in a thread of its own. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "symbols/guest/kernel.h"

struct guest_search_request {
	uint32_t pid;		/* of the VMM, unless `state` can open the memory */
	struct raw_guest state; /* of a sample, without its stack */
	uint64_t address;	/* sampled in the kernel, or 0 */
	uint64_t stopped;	/* the hash of a kernel whose clock has stopped, or 0 */
	bool is_quick;		/* look only in the likely places */
	bool wants_stacks;
};

struct guest_search_result {
	struct guest_kernel *kernel; /* or NULL, and then: */
	struct error why;
	bool is_hopeless; /* another search would fail too */
	uint64_t duration;
};

struct guest_search;

struct guest_search *guest_search_start(const struct guest_search_request *request);
bool guest_search_is_done(struct guest_search *search);
/* Waits until it is done or has been through the likely places, and says whether it is done. */
bool guest_search_wait(struct guest_search *search);
/* Cuts it short if it is not done, and frees it. The caller holds the kernel. */
struct guest_search_result guest_search_finish(struct guest_search *search);

/* The same work in the calling thread. Takes over `ram`. */
struct guest_search_result guest_search_run(struct guest_ram *ram,
					    const struct guest_search_request *request);
