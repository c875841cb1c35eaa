/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records who wakes each of the target's tasks: another task, an interrupt or a timer. */
#ifndef SAMPLETOP_WAKEUPS_H
#define SAMPLETOP_WAKEUPS_H

#include "context.h"

/* Both need the context's lock and its CPUs. Detach after a failure too. */
int st_wakeups_attach(struct st_context *ctx);
/* No probe is running when this returns. */
void st_wakeups_detach(struct st_context *ctx);

#endif
