/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a function's presence on a stack says about the sample. */
#pragma once

#include "profile/rows.h"

struct role {
	uint8_t wait;	    /* enum wait_kind: a thread that blocks in it waits for this */
	bool interrupt;	    /* it handles an interrupt */
	bool no_user_stack; /* the process's memory is being replaced or torn down */
};

struct role role_of_kernel_function(const char *name);
/* For when the kernel's part of a stack is not known. */
struct role role_of_user_function(const char *name);
