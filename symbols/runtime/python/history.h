/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Python stacks that a process is known to have had, as a tree. A sample whose frames were read
 * too late still holds its innermost frame's address and instruction. If just one known stack ends
 * so, that is taken for it. Starts as `{ 0 }`.
 */
#pragma once

#include "symbols/runtime/python/check.h"

struct python_history {
	struct map nodes;      /* by a hash of the whole path */
	struct map by_address; /* the first of a list */
	struct arena arena;
};

void python_history_deinit(struct python_history *history);
void python_history_add(struct python_history *history, const struct python_snapshot *snapshot);
/*
 * The one known stack that fits the sample, and the frames that `late` shows to have lasted through
 * it; or NULL. `late` may be NULL. The caller frees the result.
 */
struct python_snapshot *python_history_find(const struct python_history *history,
					    const struct python_check *check,
					    const struct python_snapshot *late);
