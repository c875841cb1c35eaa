// SPDX-License-Identifier: GPL-2.0-or-later
/* Spends its time in a BPF program called `slow_filter`, for so many milliseconds. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../workloads/burn.h"

enum {
	LENGTH = 1000
};

int main(int argc, char **argv)
{
	static struct bpf_insn code[LENGTH];
	static char packet[64];
	union bpf_attr request;

	code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	request.insn_cnt = LENGTH;
	request.insns = (uintptr_t)code;
	request.license = (uintptr_t) "GPL";
	strcpy(request.prog_name, "slow_filter");

	long program = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));

	memset(&request, 0, sizeof(request));
	request.test.prog_fd = (uint32_t)program;
	request.test.data_in = (uintptr_t)packet;
	request.test.data_size_in = sizeof(packet);
	request.test.repeat = 20000;
	/* The profiler may look up its name late, so a child keeps the program loaded. */
	if (!fork()) {
		close_range(0, 2, 0);
		return pause();
	}

	long until = burn_clock() + (argc > 1 ? strtol(argv[1], NULL, 10) : 0);

	while (burn_clock() < until)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request))) {
			perror("bpf");
			return 1;
		}
	return 0;
}
