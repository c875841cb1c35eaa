/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stack can be copied only while its domain is paused, and Xen does not end a pause when its
 * caller dies. So a process of its own does the pausing: it finishes each pause whatever becomes of
 * sampletop, and sampletop finishes it if that process is killed.
 */
#pragma once

#include "capture/xen/hypervisor.h"

enum {
	SNAPSHOTS_MOST = 64,
	SNAPSHOT_STACK_BYTES = 32 * KIB,
};

struct snapshot {
	uint32_t vcpu;
	bool is_taken;
	uint64_t ip;
	struct raw_guest guest;
	char stack[SNAPSHOT_STACK_BYTES];
};

struct pauser;

struct pauser *pauser_create(struct hypervisor *xen, struct error *err);
/* Takes NULL. */
void pauser_destroy(struct pauser *pauser);
/*
 * Returns a snapshot of each of these vCPUs, all from one pause, and sets how long that was. They
 * last until the next call. NULL if the process has ended.
 */
const struct snapshot *pauser_take(struct pauser *pauser, uint32_t domain, const uint32_t *vcpus,
				   size_t count, uint64_t *duration);
