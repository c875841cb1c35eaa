// SPDX-License-Identifier: GPL-2.0-or-later
/* This process's connection to sampletop, and the ids and times that its records carry. */
#include "preload/session.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <fcntl.h>

#include "preload/next.h"

static struct {
	bool has_tried;
	struct preload_shared *_Atomic shared;
	/*
	 * In a page that reads as zeros after any kind of fork. A child of vfork shares it, as it
	 * shares the heap, so what that child allocates is its parent's.
	 */
	_Atomic uint32_t *pid;
	_Atomic uint64_t time;
} session;

static __thread struct {
	uint32_t pid, tid;
} thread;

/* Some programs, such as bash, have a getenv() of their own that does not work this early. */
static const char *environment_find(const char *prefix)
{
	for (char **entry = environ; *entry; entry++) {
		size_t length = 0;

		while (prefix[length] && prefix[length] == (*entry)[length])
			length++;
		if (!prefix[length])
			return *entry + length;
	}
	return NULL;
}

/* Moves on past the number and the character after it. */
static uint64_t text_take_number(const char **text)
{
	uint64_t number = 0;

	for (; **text >= '0' && **text <= '9'; ++*text)
		number = 10 * number + (uint64_t)(**text - '0');
	*text += **text != '\0';
	return number;
}

static bool namespace_differs(const char *path, uint64_t inode)
{
	struct stat file = { 0 };

	return inode && !SYSCALL(newfstatat, AT_FDCWD, path, &file, 0) && file.st_ino != inode;
}

static struct preload_shared *session_attach(const char *value)
{
	uint64_t id = text_take_number(&value), cookie = text_take_number(&value);
	struct shmid_ds segment = { 0 };

	if (SYSCALL(shmctl, id, IPC_STAT, &segment) ||
	    segment.shm_segsz != sizeof(struct preload_shared))
		return NULL;

	long address = SYSCALL(shmat, id, NULL, 0);
	struct preload_shared *shared = (struct preload_shared *)address;

	if (address < 0)
		return NULL;
	if (shared->version != PRELOAD_ABI_VERSION || shared->cookie != cookie ||
	    shared->reader & FUTEX_OWNER_DIED) {
		SYSCALL(shmdt, shared);
		return NULL;
	}
	SYSCALL(madvise, shared, sizeof(*shared), MADV_DONTDUMP);
	return shared;
}

static void session_start(void)
{
	const char *value = environment_find(PRELOAD_VARIABLE "=");
	struct preload_shared *shared = value ? session_attach(value) : NULL;

	if (!shared)
		return;
	if (namespace_differs("/proc/self/ns/pid", shared->pid_namespace) ||
	    namespace_differs("/proc/self/ns/time", shared->time_namespace)) {
		shared->foreign++;
		return;
	}

	long page = SYSCALL(mmap, NULL, sizeof(*session.pid), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page < 0 || SYSCALL(madvise, page, sizeof(*session.pid), MADV_WIPEONFORK))
		return;
	session.pid = (_Atomic uint32_t *)page;
	*session.pid = (uint32_t)SYSCALL(getpid, 0);
	session.shared = shared;
}

struct preload_shared *session_shared(void)
{
	if (!session.has_tried && environ) {
		session.has_tried = true;
		session_start();
	}

	struct preload_shared *shared = session.shared;

	if (!shared || shared->reader & FUTEX_OWNER_DIED)
		return NULL;
	if (*session.pid)
		return shared;
	/* After a fork. Only a child in another pid namespace cannot see its parent. */
	if (!SYSCALL(getppid, 0)) {
		shared->foreign++;
		session.shared = NULL;
		return NULL;
	}
	*session.pid = (uint32_t)SYSCALL(getpid, 0);
	return shared;
}

bool session_is_pending(void)
{
	return !session.has_tried;
}

uint32_t session_pid(void)
{
	return *session.pid;
}

uint32_t session_tid(void)
{
	uint32_t pid = session_pid();

	if (thread.pid != pid) {
		/* A child of vfork must not leave its id in its parent's variable. */
		if (SYSCALL(getpid, 0) != pid)
			return pid;
		thread.tid = (uint32_t)SYSCALL(gettid, 0);
		thread.pid = pid;
	}
	return thread.tid;
}

uint64_t session_time(void)
{
	struct timespec now = { 0 };

	if (next.clock_gettime)
		next.clock_gettime(CLOCK_MONOTONIC, &now);
	else
		SYSCALL(clock_gettime, CLOCK_MONOTONIC, &now);

	uint64_t time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	uint64_t last = session.time;

	while (!atomic_compare_exchange_weak(&session.time, &last, MAX(time, last + 1)))
		;
	return MAX(time, last + 1);
}
