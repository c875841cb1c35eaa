/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recognises the instructions at which V8's generated code has no frame of its own. */
#pragma once

#include "symbols/runtime/v8/code.h"
#include "symbols/types.h"

enum v8_edge {
	V8_IN_FRAME,
	V8_BEFORE_FRAME, /* the stack is as the call left it, and a register has the closure */
	V8_HALF_BUILT,	 /* the caller's frame pointer is saved, and still in its register */
	V8_AFTER_FRAME,
	V8_RETURN_IN_R10, /* x86-64 has popped the return address, to drop extra arguments */
};

/* `offset` is that of the next instruction to run. */
enum v8_edge v8_edge_at(enum arch arch, const struct v8_code *code, uint64_t offset);
