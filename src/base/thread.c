// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

bool thread_start(struct thread_handle *thread, const char *name, void *(*run)(void *data),
		  void *data, struct error *err)
{
	sigset_t all, before;

	sigfillset(&all);
	/* Faults are left open, for the handlers that restore the terminal. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGILL);
	sigdelset(&all, SIGFPE);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int number = pthread_create(&thread->id, NULL, run, data);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	thread->started = !number;
	errno = number;
	if (number)
		return error_errno(err, "cannot start a thread");
	pthread_setname_np(thread->id, name);
	return true;
}

void thread_join(struct thread_handle *thread)
{
	if (thread->started)
		pthread_join(thread->id, NULL);
	thread->started = false;
}

void thread_ask_priority(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr;

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_OTHER)
		return;
	attr.runtime = 100 * USEC;
	syscall(SYS_sched_setattr, 0, &attr, 0);
	setpriority(PRIO_PROCESS, 0, attr.nice - 15);
}
