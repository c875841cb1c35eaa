/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Processes and threads through time, with their address spaces and their rows. */
#pragma once

#include "resolve/trace.h"

struct process {
	struct process_row row; /* but for its texts, and an id that holds only in `segment` */
	uint32_t segment;	/* the number, plus 1, of the last segment that has its row */
	char *name, *arguments, *cgroup, *vm;
	struct space *space;
	size_t threads, living; /* that point to it; of those, that have not exited */
	bool leader_exited;
	bool is_loading; /* it has called exec, and has mapped nothing since */
};

struct thread {
	struct thread_row row; /* likewise */
	uint32_t segment;
	bool sampled; /* under this row, which must therefore keep its name */
	char *name;
	struct process *process;
	size_t holders;	       /* open intervals; it does not expire while there are any */
	struct map guest_rows; /* ids in `guest_segment`, by a hash of the guest task */
	uint32_t guest_segment;
};

/* Set the first three, and zero the rest. */
struct tasks {
	struct symbols *symbols;
	bool lazy;		       /* a task gets a row only when something refers to it */
	bool inherited;		       /* as `inherited_events` of struct resolver_options */
	struct map threads, processes; /* by tid and pid, ended ones too for a while */
	VEC(struct thread *) ended;    /* in the order of their ends */
	uint64_t serials;
};

void tasks_deinit(struct tasks *tasks);
/* The thread, which is created if this is the first that is heard of it. */
struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);
/* Applies a RAW_MMAP, RAW_COMM, RAW_FORK, RAW_EXIT or RAW_TASK. `time` is the profile's. */
void tasks_apply(struct tasks *tasks, struct open_segment *segment, const struct raw_event *event,
		 uint64_t time);
/* Forgets the threads that ended so long ago that nothing more will be heard of them. */
void tasks_expire(struct tasks *tasks, uint64_t time);
/* The thread's id in the segment, where it and its process are added if need be. */
uint32_t thread_id(struct thread *thread, struct open_segment *segment);
/* The same for the row of a vCPU's thread that is about one task of its guest. */
uint32_t thread_guest_id(struct thread *thread, struct open_segment *segment, uint32_t guest_pid,
			 const char *guest_name);
void thread_set_vcpu(struct thread *thread, struct open_segment *segment, uint32_t vcpu);
