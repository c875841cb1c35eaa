/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A live process's mappings and memory, for code that cannot be found through its file. */
#pragma once

#include "base/vec.h"
#include "symbols/types.h"

struct process_map {
	struct mapping mapping; /* its path is "" for anonymous memory */
	bool executable;
};

struct process_maps {
	VEC(struct process_map) all; /* by address; empty if the process is out of reach */
	char *text;
};

void process_maps_read(struct process_maps *maps, uint32_t tid);
void process_maps_deinit(struct process_maps *maps);
/* A descriptor whose offsets are addresses, or -1. This needs the right to trace the process. */
int process_open_memory(uint32_t tid);
