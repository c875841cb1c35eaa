// SPDX-License-Identifier: GPL-2.0-or-later
/* KVM guests, known by their descriptors whatever program runs them. */
#pragma once

#include "capture/target/target.h"

struct vcpu_descriptor {
	int fd;
	uint32_t number;
};

struct vcpu_list {
	struct vcpu_descriptor *at;
	size_t count, capacity;
};

/* Whether any VM can exist. */
bool vm_kvm_is_loaded(void);
/* Whether the process runs a VM. Sets the list to its vCPUs. */
bool vm_examine(pid_t pid, struct vcpu_list *vcpus);
/* The name that its owner gave it, or else the process's. The caller frees it. */
char *vm_name(pid_t pid);
/* The same from arguments that each end in a NUL; NULL if they give none. */
char *vm_name_in_arguments(const char *arguments, size_t size);
/* The vCPU that a thread runs plus 1, or 0 if it runs none or /proc does not tell now. */
uint32_t vm_vcpu_of_thread(pid_t pid, pid_t tid, const struct vcpu_list *vcpus);

/* Adds to target->ids each VM that a list of names or pids means. */
bool vm_find_pids(const char *name, struct target *target, struct error *err);
