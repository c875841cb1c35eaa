// SPDX-License-Identifier: GPL-2.0-or-later
/* The operations of each kind of target. Private to this folder. */
#pragma once

#include "capture/perf_abi.h"
#include "capture/target/target.h"

extern const struct target_ops target_command_ops, target_processes_ops, target_own_processes_ops,
	target_threads_ops, target_cpus_ops, target_cgroup_ops, target_domains_ops;

/* The least that can be asked of perf_event_open: it tests whether a target may be profiled. */
extern const struct perf_event_attr target_probe;
