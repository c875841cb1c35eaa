// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts and times the exits of every vCPU, by reason and by the guest's address. */
#pragma once

#include "capture/source.h"

struct vm_exits;

struct vm_exits_reader {
	void *context;
	/* Called for a thread's first exit in each reading; returns whether to count it. */
	bool (*takes)(void *context, const struct raw_event *exit, uint32_t vcpu);
};

/* NULL where tracefs is missing, or the privilege for whole CPUs. */
struct vm_exits *vm_exits_open(const struct source_setup *setup, uint64_t now);
/* Call it once for each VM: a target of tasks gets no event on whole CPUs. Takes NULL. */
void vm_exits_follow(struct vm_exits *exits, pid_t pid);
void vm_exits_destroy(struct vm_exits *exits); /* takes NULL */
void vm_exits_drain(struct vm_exits *exits, const struct vm_exits_reader *reader);
/*
 * Adds a row for each thread, reason and address, and one with no thread for the records that were
 * lost. An exit lasts until its vCPU's next entry, and its time goes into the reading after that.
 * The address is 1 for all of user mode, and 0 past a limit.
 */
void vm_exits_read(struct vm_exits *exits, struct raw_batch *batch, uint64_t now);
