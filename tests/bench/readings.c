// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * readings PROCESSES BUSY SECONDS: starts so many children, of which BUSY run between any two
 * readings. Prints the CPU time of the first reading of their memory in ms, and then the percent
 * of a core that later ones take, with those of the system's memory.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/readings/system_memory.h"
#include "capture/source.h"

enum {
	WARM_UP = 12 /* readings without a pause, which spend what the budget starts with */
};

static pid_t start_child(bool is_busy)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		sleep(is_busy ? 1 : 3600);
}

static uint64_t read_once(struct source *tasks, struct source *memory, struct raw_batch *batch)
{
	uint64_t now = clock_now();

	raw_batch_reset(batch);
	tasks->ops->read(tasks, batch, now);

	uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	memory->ops->read(memory, batch, now);
	memory->ops->poll(memory, batch, now);
	system_memory_read("/proc", NULL);
	return clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
}

int main(int argc, char **argv)
{
	struct target target = { .kind = TARGET_PROCESSES };
	struct source_shared shared = { 0 };
	struct source_setup setup = { .options = &(struct capture_options){ 0 },
				      .target = &target,
				      .shared = &shared };
	struct error err;

	if (argc != 4)
		return 2;
	for (long i = 0; i < strtol(argv[1], NULL, 10); i++) {
		pid_t pid = start_child(i < strtol(argv[2], NULL, 10));

		if (pid < 0)
			return 1;
		vec_push(&target.ids, pid);
		vec_push(&target.places, (struct target_place){ pid, pid });
	}

	struct source *tasks = task_source_open(&setup, &err);
	struct source *memory = memory_source_open(&setup, &err);
	struct raw_batch *batch = raw_batch_create();

	tasks->ops->start(tasks, batch, clock_now(), &err);
	tasks->ops->stop(tasks); /* so that it skips no reading */

	uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID), cost = 0;

	raw_batch_reset(batch);
	memory->ops->start(memory, batch, clock_now(), &err);
	if (batch->events.count != target.ids.count)
		return 1;
	printf("%.3f ", (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - before) / MSEC);
	sleep(1);
	for (int i = 0; i < WARM_UP; i++)
		read_once(tasks, memory, batch);

	uint64_t began = clock_now();

	for (long left = strtol(argv[3], NULL, 10); left > 0; left--) {
		sleep(1);
		cost += read_once(tasks, memory, batch);
	}
	printf("%.4f\n", 100.0 * (double)cost / (double)(clock_now() - began));
	vec_for_each(pid, &target.ids)
		kill(*pid, SIGKILL);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
