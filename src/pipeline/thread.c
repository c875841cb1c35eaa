// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/thread.h"

#include <errno.h>
#include <signal.h>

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
