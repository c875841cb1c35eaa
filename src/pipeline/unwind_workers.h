// SPDX-License-Identifier: GPL-2.0-or-later
/* Threads that share the unwinding of a large batch. They start when first needed. */
#pragma once
#include "pipeline/mailbox.h"
#include "pipeline/thread.h"

struct lanes {
	struct mailbox todo, done;
	VEC(struct thread_handle) threads;
};

void lanes_init(struct lanes *lanes);
void lanes_deinit(struct lanes *lanes);
/* How many lanes are worth having on the CPUs that this process may use. */
unsigned lanes_most(void);
/* As `spread` of struct resolver_options. The caller is lane 0. */
void lanes_spread(struct lanes *lanes, void (*work)(void *data, unsigned lane), void *data,
		  unsigned count);
