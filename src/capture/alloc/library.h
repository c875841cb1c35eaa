/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the library that --alloc preloads, and tells it what it needs to know. */
#pragma once

#include "capture/target/launch.h"
#include "preload/abi.h"

/* Has the waiting command preload it, ahead of the user's own LD_PRELOAD. */
bool library_preload(struct launch *launch, int segment, uint64_t cookie, struct error *err);
/* Fills in shared->python. */
void library_describe_python(struct preload_shared *shared);
