// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/mailbox.h"

void mailbox_put(struct mailbox *mailbox, void *item)
{
	pthread_mutex_lock(&mailbox->lock);
	vec_push(&mailbox->items, item);
	pthread_mutex_unlock(&mailbox->lock);
	pthread_cond_signal(&mailbox->changed);
}

void *mailbox_take(struct mailbox *mailbox, bool wait)
{
	void *item = NULL;

	pthread_mutex_lock(&mailbox->lock);
	while (wait && !mailbox->items.count && !mailbox->closed)
		pthread_cond_wait(&mailbox->changed, &mailbox->lock);
	if (mailbox->items.count) {
		item = mailbox->items.at[0];
		vec_remove(&mailbox->items, 0, 1);
	}
	pthread_mutex_unlock(&mailbox->lock);
	return item;
}

void mailbox_close(struct mailbox *mailbox)
{
	pthread_mutex_lock(&mailbox->lock);
	mailbox->closed = true;
	pthread_mutex_unlock(&mailbox->lock);
	pthread_cond_broadcast(&mailbox->changed);
}

void mailbox_deinit(struct mailbox *mailbox)
{
	vec_free(&mailbox->items);
}
