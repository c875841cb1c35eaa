// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/wakers.h"

#include "base/map.h"

bool outside_wakers_is_new(struct outside_wakers *wakers, const struct raw_event *wakeup,
			   uint64_t version)
{
	uint64_t *cached = &wakers->named[wakeup->tid % ARRAY_SIZE(wakers->named)];
	uint64_t hash = map_mix((uint64_t)wakeup->pid << 32 | wakeup->tid, version);
	bool is_new = wakeup->pid && *cached != hash;

	*cached = hash;
	return is_new;
}

static void add_name(struct raw_batch *batch, const struct raw_event *wakeup, uint32_t tid,
		     const char *name)
{
	if (name)
		raw_batch_add(batch, RAW_TASK, wakeup->time - 1, wakeup->pid, tid)->task.name =
			arena_strdup(&batch->arena, name);
}

void outside_wakers_name(struct raw_batch *batch, const struct raw_event *wakeup,
			 const char *thread_name, const char *process_name)
{
	if (wakeup->tid != wakeup->pid)
		add_name(batch, wakeup, wakeup->pid, process_name);
	add_name(batch, wakeup, wakeup->tid, thread_name);
}
