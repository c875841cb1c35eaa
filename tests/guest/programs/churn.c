// SPDX-License-Identifier: GPL-2.0-or-later
/* churn MODULE ROUNDS: load, sample with two contexts, kill -9, unload; amid forks and hotplug. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "device.h"

static void storm(void)
{
	for (;;) {
		pid_t pid = child_start();

		if (!pid)
			_exit(0);
		child_join(pid);
		usleep(PERIOD / USEC * 5);
	}
}

/* Tells the parent when it has samples, and carries on until it is killed. */
static void sample(struct sampletop_config config, pid_t target, int ready)
{
	config.rate = RATE / 4;

	struct context context = context_open(config, 64 * KIB);

	if (target) {
		context_follow(&context, target, SAMPLETOP_TASK_PROCESS);
		context_follow(&context, getpid(), 0);
	}
	CHECK(!COMMAND(context.fd, START, 0));
	while (!context_next_of(&context, SAMPLETOP_RECORD_SAMPLE))
		spin(PERIOD);
	CHECK(write(ready, "", 1) == 1 && !close(ready));
	for (;;) {
		CHECK(!COMMAND(context.fd, PAUSE, 0) && !COMMAND(context.fd, RESUME, 0));
		usleep(PERIOD / USEC * 20);
	}
}

static pid_t start_sampler(struct sampletop_config config, pid_t target, int ready)
{
	pid_t pid = child_start();

	if (!pid)
		sample(config, target, ready);
	return pid;
}

static void kill_sampler(pid_t pid)
{
	int status;

	CHECK(waitpid(pid, &status, 0) == pid && WTERMSIG(status) == SIGKILL);
}

static void run_round(const void *module, size_t size, unsigned round, pid_t target)
{
	struct sampletop_config tasks = {
		.target = SAMPLETOP_TARGET_TASKS,
		.max_tasks = 1024,
		.flags = SAMPLETOP_KERNEL_CHAIN | (round % 2 ? SAMPLETOP_SWITCHES : 0),
		.user_stack = SAMPLETOP_STACK_BYTES,
	};
	struct sampletop_config all = { .user_stack = SAMPLETOP_STACK_CHAIN };
	bool hotplug = cpu_count() > 1 && round % 10 < 2;
	pid_t samplers[2];
	int ready[2];
	char byte;

	if (round % 5 == 0) {
		all.nr_counters = 1;
		all.counters[0].type = PERF_TYPE_SOFTWARE;
	}
	CHECK(!syscall(SYS_init_module, module, size, "") && !pipe(ready));
	samplers[0] = start_sampler(tasks, target, ready[1]);
	samplers[1] = start_sampler(all, 0, ready[1]);
	close(ready[1]);
	CHECK(read(ready[0], &byte, 1) == 1 && read(ready[0], &byte, 1) == 1 && !close(ready[0]));
	REFUSED(syscall(SYS_delete_module, "sampletop", O_NONBLOCK), EWOULDBLOCK);
	if (hotplug)
		CHECK(try_write(CPU1_ONLINE, "0") && (round % 2 || try_write(CPU1_ONLINE, "1")));
	CHECK(!kill(samplers[0], SIGKILL) && !kill(samplers[1], SIGKILL));
	/* This one races with the contexts' end. */
	CHECK(!hotplug || try_write(CPU1_ONLINE, "1"));
	kill_sampler(samplers[0]);
	kill_sampler(samplers[1]);
	CHECK(!syscall(SYS_delete_module, "sampletop", O_NONBLOCK));
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);

	int fd = open(argv[1], O_RDONLY);
	off_t size = lseek(fd, 0, SEEK_END);
	const void *module = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	pid_t forker = child_start();

	if (!forker)
		storm();
	for (unsigned round = 0; round < strtoul(argv[2], NULL, 10); round++)
		run_round(module, size, round, forker);
	child_kill(forker);
	return 0;
}
