// SPDX-License-Identifier: GPL-2.0-or-later
/* Raw events that describe processes as /proc shows them now. */
#pragma once
#include "base/proc.h"
#include "capture/raw.h"

enum proc_scan_part {
	SCAN_ARGUMENTS = 1 << 0,
	SCAN_MAPPINGS = 1 << 1
};

/*
 * A RAW_TASK with the process's cgroup, inner pid and, if wanted, arguments. False if it lives
 * and has no arguments yet, as in the middle of an exec.
 */
bool proc_scan_facts(struct raw_batch *batch, uint64_t time, pid_t pid, unsigned parts);
/* All that, and their parents, threads and executable mappings. */
void proc_scan(struct raw_batch *batch, uint64_t time, const struct pid_list *pids, unsigned parts);
/* A command line as one text, in the batch's memory. */
const char *proc_scan_join(struct raw_batch *batch, char *const *words);
