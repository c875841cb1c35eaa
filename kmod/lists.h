/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies linked lists out of a sampled thread's memory: the frames of an interpreter. */
#ifndef SAMPLETOP_LISTS_H
#define SAMPLETOP_LISTS_H

#include "context.h"

/* The command SET_LISTS. */
int st_lists_set(struct st_context *ctx, union st_argument *arg);
/* Writes runs for the current task, which is `tid`, as far as `end`. Returns where they stop. */
u8 *st_lists_copy(const struct st_context *ctx, u32 tid, u8 *next, u8 *end);

#endif
