// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/startup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/file.h"

enum {
	SYSTEM_CALLS_MAX = 4000
};

enum verdict {
	VERDICT_FOLLOW,
	VERDICT_HOLD_AFTER, /* the call maps code */
	VERDICT_LET_GO,
};

/* A traced process does not get the privileges of a setuid program. */
static bool is_privileged_program(pid_t pid, uint64_t name_address)
{
	AUTO_FREE char *memory_path = mem_printf("/proc/%d/mem", pid);
	AUTO_CLOSE int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
	char name[PATH_MAX] = "";
	struct stat status;

	if (pread(memory, name, sizeof(name) - 1, (off_t)name_address) <= 0)
		return true;

	AUTO_FREE char *path =
		mem_printf("/proc/%d/%s/%s", pid, *name == '/' ? "root" : "cwd", name);

	return !stat(path, &status) && (status.st_mode & (S_ISUID | S_ISGID) ||
					getxattr(path, "security.capability", NULL, 0) > 0);
}

/*
 * The start is over before anything that tracing could disturb: debuggers and leak checkers need
 * ptrace themselves, and even an ignored signal would cut a traced wait short.
 */
static enum verdict judge_call(pid_t pid, uint64_t number, const uint64_t *arguments)
{
	switch (number) {
	case SYS_mmap:
	case SYS_mprotect:
		return arguments[2] & PROT_EXEC ? VERDICT_HOLD_AFTER : VERDICT_FOLLOW;
	case SYS_execve:
		return is_privileged_program(pid, arguments[0]) ? VERDICT_LET_GO : VERDICT_FOLLOW;
#ifdef SYS_fork
	case SYS_fork:
	case SYS_vfork:
	case SYS_epoll_wait:
#endif
	case SYS_clone:
	case SYS_clone3:
	case SYS_execveat:
	case SYS_ptrace:
	case SYS_seccomp:
	case SYS_epoll_create1:
	case SYS_epoll_pwait:
	case SYS_io_setup:
	case SYS_io_uring_setup:
	case SYS_rt_sigtimedwait:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_setsockopt:
		return VERDICT_LET_GO;
	default:
		return VERDICT_FOLLOW;
	}
}

/* The status of its next stop, or 0 once it has ended. It stays a zombie for whoever launched it.
 */
static int startup_wait(pid_t pid)
{
	siginfo_t info = { 0 };

	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return info.si_code == CLD_TRAPPED ? info.si_status : 0;
}

static enum verdict startup_see_call(const struct startup *startup, enum verdict before)
{
	struct __ptrace_syscall_info call = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, startup->pid, sizeof(call), &call);
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY)
		return judge_call(startup->pid, call.entry.nr, call.entry.args);
	return call.op == PTRACE_SYSCALL_INFO_EXIT &&
			       (before != VERDICT_HOLD_AFTER ||
				startup->code_mapped(startup->context, startup->pid, false))
		       ? VERDICT_FOLLOW
		       : VERDICT_LET_GO;
}

static void startup_trace(struct startup *startup)
{
	enum verdict verdict = VERDICT_FOLLOW;

	for (int stops = 0, status; (status = startup_wait(startup->pid)); stops++) {
		long signal = 0;

		if (status == (SIGTRAP | 0x80)) {
			verdict = startup_see_call(startup, verdict);
		} else if (status >> 8 == PTRACE_EVENT_EXEC) {
			if (!startup->code_mapped(startup->context, startup->pid, true))
				verdict = VERDICT_LET_GO;
		} else if (status != (SIGTRAP | PTRACE_EVENT_STOP << 8)) {
			signal = status >> 8 ? 0 : status;
			verdict = VERDICT_LET_GO;
		}
		if (verdict == VERDICT_LET_GO || stops == 2 * SYSTEM_CALLS_MAX) {
			startup->traced_until = clock_now();
			ptrace(PTRACE_DETACH, startup->pid, NULL, signal);
			return;
		}
		ptrace(PTRACE_SYSCALL, startup->pid, NULL, NULL);
	}
}

/* However this thread ends, the kernel then lets the command go on. */
static void *startup_run(void *data)
{
	struct startup *startup = data;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);

	bool is_traced = !ptrace(PTRACE_SEIZE, startup->pid, NULL,
				 (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC)) &&
			 !ptrace(PTRACE_INTERRUPT, startup->pid, NULL, NULL);

	startup->traced_until = is_traced ? UINT64_MAX : 0;
	sem_post(&startup->attached);
	if (is_traced)
		startup_trace(startup);
	return NULL;
}

bool startup_follow(struct startup *startup, struct error *err)
{
	sem_init(&startup->attached, 0, 0);
	return thread_start(&startup->thread, "startup", startup_run, startup, err) &&
	       !TEMP_FAILURE_RETRY(sem_wait(&startup->attached));
}

void startup_end(struct startup *startup)
{
	if (startup->thread.started)
		pthread_cancel(startup->thread.id);
	thread_join(&startup->thread);
}
