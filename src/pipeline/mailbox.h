// SPDX-License-Identifier: GPL-2.0-or-later
/* A queue of pointers between threads, which never makes the sender wait. */
#pragma once
#include <pthread.h>

#include "base/vec.h"

struct mailbox {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(void *) items;
	bool closed;
};

#define MAILBOX_INIT \
	((struct mailbox){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER })

void mailbox_put(struct mailbox *mailbox, void *item);
/* The oldest item. NULL if there is none and either `wait` is false or the mailbox is closed. */
void *mailbox_take(struct mailbox *mailbox, bool wait);
void mailbox_close(struct mailbox *mailbox);
/* The items that are left are the caller's to take first. */
void mailbox_deinit(struct mailbox *mailbox);
