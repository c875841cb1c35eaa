// SPDX-License-Identifier: GPL-2.0-or-later
/* The thread that writes chunks to a recording, so that a slow disk holds up nothing else. */
#pragma once
#include "pipeline/handoff.h"
#include "base/thread.h"
#include "recording/writer.h"

struct recorder {
	struct writer *writer; /* NULL where nothing is recorded */
	struct handoff queue;
	struct thread_handle thread;
	_Atomic uint64_t size;
	atomic_bool failed; /* then `err` says why */
	struct error err;
};

bool recorder_open(struct recorder *recorder, const char *path, struct error *err);
bool recorder_start(struct recorder *recorder, struct error *err);
/* Holds the chunk. Waits only when the disk is far behind. */
void recorder_add(struct recorder *recorder, struct chunk *chunk);
/* Waits until all is written and the file is whole, or that has failed. */
void recorder_finish(struct recorder *recorder);
void recorder_deinit(struct recorder *recorder);
