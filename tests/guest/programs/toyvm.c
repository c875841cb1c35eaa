// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * toyvm MODES SECONDS [WORD...]: the smallest x86-64 KVM guest that is worth profiling. Each letter
 * of MODES is a vCPU. `u` spins in user mode. `k` runs rounds in the guest's kernel: 300 million
 * instructions in guest_hot(), 100 million in guest_cold(), and one exit for I/O. A round of `p`
 * is five exits from guest_port(), with a pause of 10 ms after all but the last. Other words are
 * for whoever reads its arguments. It prints "ready" once the vCPUs exist.
 *
 * With `once` for SECONDS, it waits for a line of input, runs one round on each vCPU, prints
 * "done", and ends at the next line. After "done" come the nanoseconds that a `p` paused for, and
 * that its round took.
 *
 * toyvm symbols: prints the guest's symbols, as its /proc/kallsyms would.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "kvm.h"

/* All its memory is one large page, which is mapped both at 0 and here. */
#define KERNEL_BASE 0xffffffff80000000

enum {
	MEMORY = 2 << 20,
	TABLES = 0x1000,
	CODE = 0x10000,
	STACKS = 0x100000
};

extern const char guest_main[], guest_hot[], guest_cold[], guest_port[], guest_user[], guest_end[];

__asm__(".pushsection .rodata\n"
	"guest_main: call guest_hot; call guest_cold; out %al, $0x10; jmp guest_main\n"
	"guest_hot:  mov $6000000, %ecx; 1: " NOPS "dec %ecx; jnz 1b; ret\n"
	"guest_cold: mov $2000000, %ecx; 1: " NOPS "dec %ecx; jnz 1b; ret\n"
	"guest_port: out %al, $0x11; jmp guest_port\n"
	"guest_user: " NOPS "jmp guest_user\n"
	"guest_end:\n"
	".popsection");

struct vcpu {
	int fd;
	char mode;
	struct kvm_run *run;
};

static bool runs_once;
static uint64_t pauses_took, round_took;
static pthread_barrier_t round_edge;

static uint64_t address_of(const char *label)
{
	return CODE + ((uintptr_t)label - (uintptr_t)guest_main);
}

static void memory_create(int vm)
{
	char *memory =
		mmap(NULL, MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t *top = (uint64_t *)(memory + TABLES), *upper = top + 512, *middle = upper + 512;

	top[0] = top[511] = (TABLES + 0x1000) | PAGE_ANY;
	upper[0] = upper[510] = (TABLES + 0x2000) | PAGE_ANY;
	middle[0] = PAGE_ANY | PAGE_LARGE;
	memcpy(memory + CODE, guest_main, address_of(guest_end) - CODE);
	checked(vm, KVM_SET_USER_MEMORY_REGION,
		&(struct kvm_userspace_memory_region){ .memory_size = MEMORY,
						       .userspace_addr = (uintptr_t)memory });
}

static void vcpu_run_to_exit(const struct vcpu *vcpu)
{
	while (ioctl(vcpu->fd, KVM_RUN, 0))
		if (errno != EINTR)
			err(1, "KVM_RUN");
	if (vcpu->run->exit_reason != KVM_EXIT_IO)
		errx(1, "the guest stopped for reason %u", vcpu->run->exit_reason);
}

static void vcpu_run_round(const struct vcpu *vcpu)
{
	uint64_t began = clock_now();

	vcpu_run_to_exit(vcpu);
	for (int i = 0; vcpu->mode == 'p' && i < 4; i++) {
		uint64_t paused = clock_now();

		usleep(10000);
		pauses_took += clock_now() - paused;
		vcpu_run_to_exit(vcpu);
		round_took = clock_now() - began;
	}
}

static void *vcpu_run(void *vcpu)
{
	for (;;) {
		if (runs_once)
			pthread_barrier_wait(&round_edge);
		vcpu_run_round(vcpu);
		if (runs_once)
			pthread_barrier_wait(&round_edge);
	}
	return NULL;
}

static void vcpu_start(int kvm, int vm, uintptr_t number, char mode)
{
	bool is_user = mode == 'u';
	uint64_t start = address_of(is_user ? guest_user : mode == 'p' ? guest_port : guest_main);
	struct vcpu *vcpu = malloc(sizeof(*vcpu));
	pthread_t thread;

	vcpu->mode = mode;
	vcpu->fd = vcpu_create(kvm, vm, number);
	vcpu->run = mmap(NULL, (size_t)checked(kvm, KVM_GET_VCPU_MMAP_SIZE, NULL),
			 PROT_READ | PROT_WRITE, MAP_SHARED, vcpu->fd, 0);

	struct kvm_sregs state = vcpu_long_mode(vcpu->fd, is_user ? 3 : 0, TABLES);

	checked(vcpu->fd, KVM_SET_SREGS, &state);
	checked(vcpu->fd, KVM_SET_REGS,
		&(struct kvm_regs){ .rip = is_user ? start : KERNEL_BASE + start,
				    .rsp = STACKS + 0x1000 * number,
				    .rflags = 2 });
	pthread_create(&thread, NULL, vcpu_run, vcpu);
}

static void run_once(void)
{
	char line[16];

	(void)!fgets(line, sizeof(line), stdin);
	pthread_barrier_wait(&round_edge);
	pthread_barrier_wait(&round_edge);
	printf("done %lu %lu\n", pauses_took, round_took);
	fflush(stdout);
	(void)!fgets(line, sizeof(line), stdin);
}

#define PRINT_SYMBOL(label) printf("%016lx T " #label "\n", KERNEL_BASE + address_of(label))

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "symbols")) {
		PRINT_SYMBOL(guest_main);
		PRINT_SYMBOL(guest_hot);
		PRINT_SYMBOL(guest_cold);
		PRINT_SYMBOL(guest_port);
		PRINT_SYMBOL(guest_user);
		return 0;
	}
	if (argc < 3)
		errx(2, "usage: toyvm MODES SECONDS|once [WORD...]");

	int kvm = open("/dev/kvm", O_RDWR), vm = checked(kvm, KVM_CREATE_VM, NULL);

	runs_once = !strcmp(argv[2], "once");
	pthread_barrier_init(&round_edge, NULL, (unsigned)strlen(argv[1]) + 1);
	memory_create(vm);
	for (uintptr_t number = 0; argv[1][number]; number++)
		vcpu_start(kvm, vm, number, argv[1][number]);
	puts("ready");
	fflush(stdout);
	if (runs_once)
		run_once();
	else
		sleep((unsigned)strtoul(argv[2], NULL, 10));
	return 0;
}
