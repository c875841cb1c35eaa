// SPDX-License-Identifier: GPL-2.0-or-later
/* The processes and threads that exist now. */
#pragma once

#include "capture/target.h"

struct id_list {
	pid_t *at;
	size_t count, capacity;
};

/* Each adds to the list. */
void roster_all_processes(struct id_list *pids);
/* Without the descendants of chosen processes. */
void roster_target_processes(const struct target *target, struct id_list *pids);
void roster_threads(pid_t pid, struct id_list *tids);
void roster_descriptors(pid_t pid, struct id_list *fds);

static inline void id_list_deinit(struct id_list *list)
{
	vec_free(list);
}
