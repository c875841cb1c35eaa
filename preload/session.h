/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This process's connection to sampletop, and the ids and times that its records carry. */
#pragma once

#include "preload/abi.h"
#include "preload/base.h"

/* NULL if there is no reader, or no longer one. The first call attaches. */
struct preload_shared *session_shared(void);
/* Whether that first call came too early, before the environment was set up. */
bool session_is_pending(void);

/* The rest need a session_shared() that was not NULL. */
uint32_t session_pid(void);
uint32_t session_tid(void);
/* Later than every time that the process has had before. */
uint64_t session_time(void);
