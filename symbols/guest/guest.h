/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames and the process of a sample in a virtual machine, from the guest's own memory. */
#pragma once

#include "symbols/guest/kernel.h"
#include "symbols/symbols.h"

/* The one function that stands for all of a guest's user code, which has no names. */
#define GUEST_USER_FUNCTION "[guest user code]"

struct guest_sample {
	const char *vm;
	uint32_t pid;
	uint64_t serial; /* tells apart the VMs that have had one pid */
	bool is_live;	 /* the VM runs here and now, so its memory may be read */
	bool wants_stacks;
	uint64_t time; /* on clock_now()'s clock */
	uint64_t ip;
	const struct raw_guest *state; /* or NULL */
};

struct guest_trace {
	struct module *module; /* of all the frames */
	struct guest_stack stack;
	bool has_process;
	struct guest_process process; /* its name ends in a NUL */
};

/*
 * A VM's first sample starts a search of its memory. Names are provisional until that is done. A
 * sample that wants stacks waits for it, since its stack bytes will not be kept.
 */
void symbols_trace_guest(struct symbols *symbols, const struct guest_sample *sample,
			 struct guest_trace *trace);
/* Takes the results of searches, and forgets VMs that have ended. At the last, waits for them. */
void symbols_review_guests(struct symbols *symbols, bool is_last);

/* For symbols.c. */
struct guests *guests_create(void);
void guests_destroy(struct guests *guests);
