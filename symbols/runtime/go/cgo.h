/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the goroutine behind a call into C code that has broken the chain of frame pointers. */
#pragma once

#include "symbols/runtime/go/chain.h"

/* As go_chain_append(), from the process's memory. `fp` is the frame pointer at the call. */
enum stack_end go_cgo_append(struct runtime *runtime, struct runtime_stack *stack, uint64_t fp);
void go_cgo_deinit(struct go_process *go);
