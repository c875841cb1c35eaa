// SPDX-License-Identifier: GPL-2.0-or-later
/* A thread that takes no signal but its own faults. Starts as `{ 0 }`. */
#pragma once
#include <pthread.h>

#include "base/error.h"

struct thread_handle {
	pthread_t id;
	bool started;
};

bool thread_start(struct thread_handle *thread, const char *name, void *(*run)(void *data),
		  void *data, struct error *err);
/* Does nothing unless it was started. */
void thread_join(struct thread_handle *thread);
/* Asks for a short time slice and a lower nice value for this thread. Either may be refused. */
void thread_ask_priority(void);
