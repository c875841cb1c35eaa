// SPDX-License-Identifier: GPL-2.0-or-later
/* The queue of task layouts, from the resolver's thread to a source's. */
#include "symbols/guest/sample.h"

#include <pthread.h>

#include "base/vec.h"

struct guest_task_layouts {
	pthread_mutex_t lock;
	VEC(struct guest_task_layout) waiting;
};

enum {
	WAITING_MAX = 1024 /* not every source takes them */
};

struct guest_task_layouts *guest_task_layouts_create(void)
{
	struct guest_task_layouts *layouts = mem_new(struct guest_task_layouts);

	pthread_mutex_init(&layouts->lock, NULL);
	return layouts;
}

void guest_task_layouts_destroy(struct guest_task_layouts *layouts)
{
	pthread_mutex_destroy(&layouts->lock);
	vec_free(&layouts->waiting);
	free(layouts);
}

void guest_task_layouts_put(struct guest_task_layouts *layouts,
			    const struct guest_task_layout *layout)
{
	pthread_mutex_lock(&layouts->lock);
	for (size_t i = layouts->waiting.count; i--;)
		if (layouts->waiting.at[i].pid == layout->pid)
			vec_remove(&layouts->waiting, i, 1);
	if (layouts->waiting.count < WAITING_MAX)
		vec_push(&layouts->waiting, *layout);
	pthread_mutex_unlock(&layouts->lock);
}

bool guest_task_layouts_take(struct guest_task_layouts *layouts, struct guest_task_layout *layout)
{
	pthread_mutex_lock(&layouts->lock);

	bool found = layouts->waiting.count;

	if (found)
		*layout = layouts->waiting.at[--layouts->waiting.count];
	pthread_mutex_unlock(&layouts->lock);
	return found;
}
