// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a command under ptrace, and makes the loaded module report the next ABI version to it. */
#include <err.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kmod/abi.h"

/* At each entry to a system call and each return from one. */
static void follow_call(pid_t child)
{
	static unsigned long info; /* the address of the answer that is on its way */
	struct __ptrace_syscall_info call = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call);
	/* The version is the low half of the first word. */
	if (info)
		ptrace(PTRACE_POKEDATA, child, info, ptrace(PTRACE_PEEKDATA, child, info, 0) + 1);
	info = 0;
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == SYS_ioctl &&
	    (unsigned)call.entry.args[1] == SAMPLETOP_IOC_INFO)
		info = call.entry.args[2];
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2)
		errx(2, "usage: next_abi COMMAND...");

	pid_t child = fork();

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	while (waitpid(child, &status, 0) == child) {
		if (!WIFSTOPPED(status))
			return WIFEXITED(status) ? WEXITSTATUS(status) : 125;
		ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD);
		follow_call(child);
		ptrace(PTRACE_SYSCALL, child, 0, 0);
	}
	err(125, "wait");
}
