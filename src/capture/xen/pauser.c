// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/xen/pauser.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "symbols/guest/paging.h"

#define PAUSER_NAME "xen-pauser"

/* The two processes share it, and take turns by sending a byte. */
struct job {
	uint32_t domain;
	size_t count;
	atomic_bool may_be_paused;
	uint64_t duration;
	struct snapshot snapshots[SNAPSHOTS_MOST];
};

struct pauser {
	struct hypervisor *xen;
	struct job *job;
	pid_t pid;
	int socket;
};

static void write_text(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	file_write_all(fd, text, strlen(text));
}

/*
 * What kills sampletop must not kill this process in the same instant: not a signal to its session
 * or its cgroup, nor one by name or command line, nor the OOM killer.
 */
static void pauser_detach(char *name, size_t size)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_MM, PR_SET_MM_ARG_START, name, 0, 0);
	prctl(PR_SET_MM, PR_SET_MM_ARG_END, name + size, 0, 0);
	if (!hypervisor_is_here())
		return;
	write_text("/proc/self/oom_score_adj", "-1000");
	write_text("/sys/fs/cgroup/cgroup.procs", "0");
	/* A domain should not wait for other work of dom0. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
}

static void job_run(struct job *job, struct hypervisor *xen, struct guest_memory *memory)
{
	uint64_t began = clock_now();

	job->may_be_paused = true;
	if (xen->ops->pause(xen, job->domain)) {
		for (struct snapshot *shot = job->snapshots; shot < job->snapshots + job->count;
		     shot++) {
			shot->is_taken = xen->ops->registers(xen, job->domain, shot->vcpu,
							     &shot->ip, &shot->guest);
			if (shot->is_taken && memory && guest_is_kernel_address(shot->ip))
				guest_copy_stack(&memory->memory, &shot->guest, shot->stack,
						 sizeof(shot->stack));
		}
		xen->ops->unpause(xen, job->domain);
	}
	job->may_be_paused = false;
	job->duration = clock_now() - began;
}

/* Ends when sampletop closes its socket, or dies. */
static _Noreturn void pauser_run(const struct hypervisor_ops *ops, struct job *job, int socket)
{
	char name[] = PAUSER_NAME, turn;
	struct map memories = { 0 };
	struct error err;

	pauser_detach(name, sizeof(name));
	dup2(socket, 0);
	syscall(SYS_close_range, 1, ~0U, 0);

	struct hypervisor *xen = ops->open(&err);

	while (xen && recv(0, &turn, 1, 0) > 0) {
		struct guest_memory *memory = map_get_pointer(&memories, job->domain);

		if (!memory && (memory = ops->open_memory(job->domain, &err)))
			map_put_pointer(&memories, job->domain, memory);
		job_run(job, xen, memory);
		send(0, &turn, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

struct pauser *pauser_create(struct hypervisor *xen, struct error *err)
{
	struct job *job =
		mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2] = { -1, -1 };
	pid_t pid = job == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
			    ? -1
			    : fork();

	if (!pid) {
		close(ends[0]);
		pauser_run(xen->ops, job, ends[1]);
	}
	if (pid < 0) {
		error_errno(err, "cannot start " PAUSER_NAME);
		file_close_at(&ends[0]);
		if (job != MAP_FAILED)
			munmap(job, sizeof(*job));
	}
	file_close_at(&ends[1]);
	return pid < 0 ? NULL
		       : mem_copy(&(struct pauser){ xen, job, pid, ends[0] },
				  sizeof(struct pauser));
}

void pauser_destroy(struct pauser *pauser)
{
	if (!pauser)
		return;
	shutdown(pauser->socket, SHUT_RDWR);
	close(pauser->socket);
	waitpid(pauser->pid, NULL, 0);
	munmap(pauser->job, sizeof(*pauser->job));
	free(pauser);
}

const struct snapshot *pauser_take(struct pauser *pauser, uint32_t domain, const uint32_t *vcpus,
				   size_t count, uint64_t *duration)
{
	struct job *job = pauser->job;
	char turn = 0;

	job->domain = domain;
	job->count = count;
	for (size_t i = 0; i < count; i++) {
		job->snapshots[i].vcpu = vcpus[i];
		job->snapshots[i].is_taken = false;
	}
	if (send(pauser->socket, &turn, 1, MSG_NOSIGNAL) > 0 &&
	    TEMP_FAILURE_RETRY(recv(pauser->socket, &turn, 1, 0)) > 0) {
		*duration = job->duration;
		return job->snapshots;
	}
	if (atomic_exchange(&job->may_be_paused, false))
		pauser->xen->ops->unpause(pauser->xen, domain);
	return NULL;
}
