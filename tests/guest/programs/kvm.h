// SPDX-License-Identifier: GPL-2.0-or-later
/* What the programs that run a KVM guest on x86-64 share. */
#pragma once

#include <err.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
	PAGE_ANY = 7, /* present, writable, and open to user mode */
	PAGE_LARGE = 0x80,
	CR4_PAE = 0x20,
	CR4_LA57 = 0x1000,
	CPUID_ENTRIES = 128
};

/* Loops of 50 instructions. An emulator counts a nop but spends no time on it. */
#define NOPS ".rept 48; nop; .endr; "

static inline int checked(int fd, unsigned long request, void *argument)
{
	int result = ioctl(fd, request, argument);

	if (result < 0)
		err(1, "ioctl %#lx", request);
	return result;
}

/* With all that the CPU has. */
static inline int vcpu_create(int kvm, int vm, uintptr_t number)
{
	struct kvm_cpuid2 *cpuid =
		calloc(1, sizeof(*cpuid) + CPUID_ENTRIES * sizeof(cpuid->entries[0]));
	int fd = checked(vm, KVM_CREATE_VCPU, (void *)number);

	cpuid->nent = CPUID_ENTRIES;
	checked(kvm, KVM_GET_SUPPORTED_CPUID, cpuid);
	checked(fd, KVM_SET_CPUID2, cpuid);
	free(cpuid);
	return fd;
}

/* For KVM_SET_SREGS. */
static inline struct kvm_sregs vcpu_long_mode(int fd, uint8_t ring, uint64_t tables)
{
	struct kvm_segment code = { .limit = ~0U,
				    .selector = 8 | ring,
				    .type = 11,
				    .present = 1,
				    .dpl = ring,
				    .s = 1,
				    .l = 1,
				    .g = 1 },
			   data = code;
	struct kvm_sregs state;

	data.selector += 8;
	data.type = 3;
	data.l = 0;
	checked(fd, KVM_GET_SREGS, &state);
	state.cs = code;
	state.ds = state.es = state.ss = data;
	state.cr3 = tables;
	state.cr4 = CR4_PAE;
	state.cr0 = 0x80000033; /* paging and protection */
	state.efer = 0x500;	/* long mode */
	return state;
}
