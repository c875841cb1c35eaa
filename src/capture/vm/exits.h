// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts the exits of every vCPU by reason. */
#pragma once

#include "capture/source.h"

struct vm_exits;

struct vm_exits_reader {
	void *context;
	/* Called for a thread's first exit in each reading; returns whether to count it. */
	bool (*takes)(void *context, const struct raw_event *exit, uint32_t vcpu);
};

/* NULL where tracefs or the privilege is missing. */
struct vm_exits *vm_exits_open(const struct source_setup *setup, uint64_t now);
void vm_exits_destroy(struct vm_exits *exits); /* takes NULL */
void vm_exits_drain(struct vm_exits *exits, const struct vm_exits_reader *reader);
/* Adds a row for each thread and reason, and one with no thread for the exits that were lost. */
void vm_exits_read(struct vm_exits *exits, struct raw_batch *batch, uint64_t now);
