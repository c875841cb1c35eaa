// SPDX-License-Identifier: GPL-2.0-or-later
/* Threads that share the unwinding of a large batch. They start when first needed. */
#pragma once
#include "pipeline/mailbox.h"
#include "base/thread.h"

struct unwind_workers {
	struct mailbox todo, done;
	VEC(struct thread_handle) threads;
};

void unwind_workers_init(struct unwind_workers *workers);
void unwind_workers_deinit(struct unwind_workers *workers);
/* How many workers are worth having on the CPUs that this process may use. */
unsigned unwind_workers_max(void);
/* As `spread` of struct resolver_options. The caller is worker 0. */
void unwind_workers_spread(struct unwind_workers *workers,
			   void (*work)(void *data, unsigned worker), void *data, unsigned count);
