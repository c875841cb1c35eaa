/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The thread that stands between the library and the drain thread. The library has no descriptors,
 * so it wakes a futex, which this thread passes on to epoll. The thread also owns the robust futex
 * that tells the library when sampletop has ended, even by SIGKILL.
 */
#pragma once

#include <linux/futex.h>

#include "base/thread.h"
#include "preload/abi.h"

struct alloc_wakeup {
	struct preload_shared *shared;
	int fd;
	struct thread_handle thread;
	atomic_bool stopping;
	struct robust_list_head robust;
	struct robust_list entry;
};

/* Call alloc_wakeup_stop() even if it fails. */
bool alloc_wakeup_start(struct alloc_wakeup *wakeup, struct preload_shared *shared, int epoll,
			struct error *err);
/* The library then stops sampling. It may be called twice. */
void alloc_wakeup_stop(struct alloc_wakeup *wakeup);
/* Wakes the writers that wait for room. */
void alloc_wakeup_writers(struct preload_shared *shared);
