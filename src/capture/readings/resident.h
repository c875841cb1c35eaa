/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One process's memory: reads it, and works out what is known of its peak. */
#pragma once

#include "capture/raw.h"
#include "capture/readings/exit_records.h"

struct watched_process {
	pid_t pid;
	bool is_new;	/* it began during the run, so all its faults count */
	bool is_read;	/* at least once */
	bool is_silent; /* a kernel thread, a zombie, gone, or the command before its exec */
	bool leader_exited;
	uint64_t peak;	       /* the kernel's high-water mark, which starts anew at each exec */
	uint64_t earlier_peak; /* the most seen in the programs that it ran before */
	uint64_t first_faults, faults;

	/* For the source. */
	size_t index;
	uint64_t read_at, unread_cpu;
};

/* Adds a reading, unless the process has no memory to read. Faults cost as much again. */
void resident_read(struct watched_process *process, struct raw_batch *batch, uint64_t now,
		   bool with_faults);
void resident_exec(struct watched_process *process);
/* Adds its last row, from the kernel's account of its exit. */
void resident_exit(struct watched_process *process, struct raw_batch *batch, uint64_t time,
		   const struct exit_record *record);
/* The peak of the launched command before its exec, while it is a copy of this program. */
uint64_t resident_before_exec(pid_t pid);
/* Adds the last row of the launched command. False if it cannot be waited for yet. */
bool resident_reap(struct watched_process *process, struct raw_batch *batch, uint64_t now,
		   uint64_t before_exec);
