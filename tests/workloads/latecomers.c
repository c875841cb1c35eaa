// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A process to attach to, with a second thread and a child. It prints that thread's id, and waits
 * for a line of input. Each of these functions then takes so many page faults (see faults.h):
 *
 *   11  early_thread    12  early_child    13  main_thread
 *   14  late_thread     15  late_child     and late_library() of LIBRARY is called
 *
 * latecomers LIBRARY
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

#include "faults.h"

static int gate[2];

static void pass_gate(void)
{
	char byte;

	if (read(gate[0], &byte, 1) != 1)
		_exit(1);
}

static NOINLINE void *early_thread(void *unused)
{
	dprintf(STDOUT_FILENO, "%d\n", gettid());
	pass_gate();
	FAULT(11);
	return unused;
}

static NOINLINE void early_child(void)
{
	FAULT(12);
}

static NOINLINE void main_thread(void)
{
	FAULT(13);
}

static NOINLINE void *late_thread(void *unused)
{
	FAULT(14);
	return unused;
}

static NOINLINE void late_child(void)
{
	FAULT(15);
}

/* After a fork, the first use of each page of code or stack is a fault. */
static NOINLINE void run_child(void (*work)(void))
{
	close(gate[1]);
	touch_code();
	pass_gate();
	work();
	_exit(0);
}

int main(int argc, char **argv)
{
	pthread_t early, late;

	if (argc < 2 || pipe(gate))
		return 1;
	if (!fork())
		run_child(early_child);
	pthread_create(&early, NULL, early_thread, NULL);
	if (getchar() == EOF || write(gate[1], "123", 3) != 3)
		return 1;
	main_thread();
	pthread_join(early, NULL);
	if (!fork())
		run_child(late_child);
	pthread_create(&late, NULL, late_thread, NULL);

	void *library = dlopen(argv[1], RTLD_NOW);
	void (*late_library)(void) = library ? dlsym(library, "late_library") : NULL;

	if (late_library)
		late_library();
	pthread_join(late, NULL);
	while (wait(NULL) > 0)
		continue;
	return !late_library;
}
