// SPDX-License-Identifier: GPL-2.0-or-later
/* The thread that stands between the library and the drain thread. */
#include "capture/alloc/wakeup.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/file.h"

static void futex_raise(_Atomic uint32_t *word)
{
	++*word;
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

static void *alloc_wakeup_run(void *data)
{
	struct alloc_wakeup *wakeup = data;
	struct preload_shared *shared = wakeup->shared;

	wakeup->robust.list.next = &wakeup->entry;
	wakeup->entry.next = &wakeup->robust.list;
	wakeup->robust.futex_offset =
		(long)((uintptr_t)&shared->reader - (uintptr_t)&wakeup->entry);
	syscall(SYS_set_robust_list, &wakeup->robust, sizeof(wakeup->robust));
	shared->reader = (uint32_t)gettid();
	for (;;) {
		uint32_t seen = shared->wakeups;

		if (wakeup->stopping)
			return NULL;
		eventfd_write(wakeup->fd, 1);
		syscall(SYS_futex, &shared->wakeups, FUTEX_WAIT, seen, NULL);
	}
}

bool alloc_wakeup_start(struct alloc_wakeup *wakeup, struct preload_shared *shared, int epoll,
			struct error *err)
{
	*wakeup = (struct alloc_wakeup){ .shared = shared,
					 .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (wakeup->fd < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, wakeup->fd,
					&(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
		return error_errno(err, "cannot make a descriptor");
	return thread_start(&wakeup->thread, "alloc", alloc_wakeup_run, wakeup, err);
}

void alloc_wakeup_stop(struct alloc_wakeup *wakeup)
{
	wakeup->stopping = true;
	futex_raise(&wakeup->shared->wakeups);
	thread_join(&wakeup->thread);
	file_close_at(&wakeup->fd);
}

void alloc_wakeup_writers(struct preload_shared *shared)
{
	if (atomic_exchange(&shared->waiting, false))
		futex_raise(&shared->releases);
}
