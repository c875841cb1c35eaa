// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Holds a launched command each time that it maps code while it starts, so that probes are in
 * place before that code runs. It traces system calls with ptrace, and changes no memory.
 */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/thread.h"

struct startup {
	pid_t pid;
	/* Called in the tracing thread while the command is held. Returns whether to go on. */
	bool (*code_mapped)(void *context, pid_t pid, bool is_exec);
	void *context;

	struct thread_handle thread;
	sem_t attached;
	/* The code that it mapped before this time has been shown to `code_mapped`. */
	_Atomic uint64_t traced_until;
};

/* For a command that has not yet called exec. Where ptrace is refused, nothing is held. */
bool startup_follow(struct startup *startup, struct error *err);
/* Lets the command go, if it is still traced. */
void startup_end(struct startup *startup);
