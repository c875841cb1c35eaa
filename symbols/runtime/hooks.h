/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where spaces and the unwinder call on the runtimes of a process. */
#pragma once

#include "symbols/elf/binary.h"
#include "symbols/runtime/runtime.h"

/* detect.c. A file has been mapped at `bias`; `is_program` if it is the process's first. */
void runtimes_map(struct space *space, struct binary *binary, uint64_t bias, bool is_program);
void runtimes_fork(struct space *child, const struct space *parent);
/* The process has ended, or called exec. */
void runtimes_leave(struct space *space);
/* Attaches if that is due. If it returns true, the runtime is attached and locked. */
bool runtime_lock(struct runtime *runtime, uint64_t time);

/* stack.c. For a walk's frame number `index`, or SIZE_MAX on trial: as runtime_ops.step(). */
bool runtimes_step(struct walk *walk, const struct rule *rule, size_t index, enum stack_end *end);
/* Forgets what was placed at native frames from `index` on. */
void runtimes_rewind(struct unwinder *unwinder, size_t index);
/* Lets each runtime finish the stack, and merges their frames into it. `walk` may be NULL. */
void runtimes_finish(struct unwinder *unwinder, struct space *space,
		     const struct unwind_input *input, struct walk *walk,
		     struct unwind_result *result);
