// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a command under a seccomp filter that answers perf_event_open as containers do. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned int action_named(const char *name)
{
	if (!strcmp(name, "allow"))
		return SECCOMP_RET_ALLOW;
	if (!strcmp(name, "kill"))
		return SECCOMP_RET_KILL_PROCESS;
	return SECCOMP_RET_ERRNO | (strcmp(name, "ENOSYS") ? EPERM : ENOSYS);
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: confine allow|kill|EPERM|ENOSYS COMMAND...\n", stderr);
		return 2;
	}

	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action_named(argv[1])),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };

	if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		execvp(argv[2], argv + 2);
	perror("confine");
	return 127;
}
