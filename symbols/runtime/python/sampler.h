/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the Python frames that were read right after each sample, until the sample is unwound.
 * CPython's frames are in the heap, so the copy of the stack lacks them, and they soon move on.
 * All calls are safe in any thread, and only python_sampler_read() can wait for the target.
 */
#pragma once

#include "symbols/symbols.h"

/* The frame that stands under a Python function while its thread waits for the GIL. */
#define PYTHON_GIL_WAIT "[waiting for the GIL]"

struct python_sampler;
struct python_binary;
struct python_functions;
struct python_snapshot;
struct sampletop_lists;

/* The unwinders of `symbols` will use it, so destroy it after they have stopped. */
struct python_sampler *python_sampler_create(struct symbols *symbols);
void python_sampler_destroy(struct python_sampler *sampler);

struct python_functions *python_sampler_functions(struct python_sampler *sampler);
/* The kernel module's descriptor, until it is replaced with -1. */
void python_sampler_use_module(struct python_sampler *sampler, int device);
/* Has the module, if there is one, copy a thread's frames from now on. */
void python_sampler_ask_module(struct python_sampler *sampler, const struct sampletop_lists *lists);

/* Which processes run Python. These may come out of order. */
void python_sampler_map(struct python_sampler *sampler, uint32_t pid, const struct mapping *mapping,
			uint64_t time);
void python_sampler_fork(struct python_sampler *sampler, uint32_t pid, uint32_t parent,
			 uint64_t time);
/* The process has ended, or called exec. */
void python_sampler_leave(struct python_sampler *sampler, uint32_t pid, uint64_t time);
/* For an interpreter that its file's name did not give away. */
void python_sampler_add(struct python_sampler *sampler, uint32_t pid,
			const struct python_binary *binary, uint64_t time);
/* For 0, whether it watches any. */
bool python_sampler_watches(struct python_sampler *sampler, uint32_t pid);

/* Reads a thread's frames now, for its samples at these times. */
void python_sampler_read(struct python_sampler *sampler, uint32_t pid, uint32_t tid,
			 const uint64_t *times, size_t count);
/* The same for a thread whose stack was copied while it was blocked, and which may still be. */
void python_sampler_read_blocked(struct python_sampler *sampler, uint32_t pid,
				 const struct unwind_input *sample);
/* A copy of what was read for a sample, which the caller frees; or NULL. */
struct python_snapshot *python_sampler_find(struct python_sampler *sampler, uint32_t tid,
					    uint64_t time);
