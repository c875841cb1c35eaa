/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Classifies the functions on a stack by name: what a blocked thread waits for, and who asked. */
#pragma once

#include "profile/rows.h"

struct function_class {
	uint8_t wait;	    /* enum wait_kind: a thread that blocks in it waits for this */
	bool for_work;	    /* a thread that blocks in it has nothing to do: epoll_wait */
	bool never_idle;    /* a thread that blocks in it has work to do: a mutex, a disk */
	bool overrides;	    /* its kind of wait counts, and not that of the functions it calls */
	bool scheduler;	    /* it is on the stack of every wait */
	bool interrupt;	    /* it handles an interrupt */
	bool no_user_stack; /* the process's memory is being replaced or torn down */
};

/* Matches the whole name, less the prefixes and suffixes that compilers and libcs add. */
struct function_class wait_classify(const char *function, bool in_kernel);
/* Whether this function of Python's library takes a lock in order to wait for work. */
bool wait_in_python_is_for_work(const char *function);
/* Whether user code belongs to libc or a language's library, so that its caller asked to wait. */
bool wait_is_in_runtime(const char *module_name, const char *function);
