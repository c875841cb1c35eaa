/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's account of each task that exits (taskstats): the only source of the final peak
 * memory of a process that is not our child. It needs CAP_NET_ADMIN outside any container, and it
 * reports every task of the machine.
 */
#pragma once

#include <sys/types.h>

#include "base/map.h"

struct exit_record {
	uint64_t peak;	       /* of its process, in bytes */
	uint64_t major_faults; /* of the thread */
};

struct exit_records {
	int socket; /* -1 where there are none */
	uint16_t family;
	struct map newer, older; /* tid to struct exit_record, until it is taken */
};

/* False if the kernel refuses. Call exit_records_deinit() anyway. */
bool exit_records_open(struct exit_records *records);
/* A task's record is sent before perf_event's exit record. False if it was lost. */
bool exit_records_take(struct exit_records *records, pid_t tid, struct exit_record *record);
/* Forgets the records that nobody has taken since the call before the last. */
void exit_records_expire(struct exit_records *records);
void exit_records_deinit(struct exit_records *records);
