// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The functions that are being timed: finds each by its name, and keeps its probes in place while
 * the target forks, calls exec and loads libraries. All of it can block, and one thread at a time
 * may call it.
 */
#pragma once

#include "capture/calls/placement.h"

enum {
	TIMED_MAX = 64
};

enum timed_state {
	TIMED_OFF,
	TIMED_WAITING, /* for a file that has it */
	TIMED_ON,
};

struct timed {
	enum timed_state state;
	struct probe_name name;
	struct probe_search search;
	struct map examined;	 /* by code_mapping_key() */
	char *function, *module; /* as it was found */
	size_t breakpoints;	 /* that it may use */
	bool told_of_gap, told_of_callers;
	VEC(struct probe_plan *) plans;
	VEC(struct placement *) placements;
};

/* A function's number is its index plus 1. Each is called in the thread that is at work. */
struct timing_listener {
	void *context;
	void (*started)(void *context, uint32_t number, const char *function, const char *module);
	void (*stopped)(void *context, uint32_t number, const char *function, const char *problem);
	void (*notice)(void *context, const char *text);
};

struct timing {
	struct timing_listener listener;
	struct prober prober;
	struct code_files files;
	VEC(struct timed) functions; /* they never move */
};

void timing_init(struct timing *timing, const struct source_setup *setup,
		 struct timing_listener listener);
void timing_deinit(struct timing *timing);
/* Adds the functions of --calls. Fails if one cannot be timed, now or later. */
bool timing_add(struct timing *timing, const char *list, struct error *err);
/* Places the probes of those. A launched command has not yet called exec. */
bool timing_start(struct timing *timing, struct error *err);
/* Starts or stops one function. A notice tells how that went. */
void timing_toggle(struct timing *timing, const char *name);
/* Removes a function's probes. */
void timing_stop(struct timing *timing, uint32_t number, const char *problem);
/* Tells of the functions that have not been found yet. */
void timing_tell_of_missing(struct timing *timing);
/* Removes all probes, and tells of the functions that were never found. */
void timing_finish(struct timing *timing);

/* Takes a fork, exec or exit. */
void timing_follow(struct timing *timing, const struct raw_event *event);
/* Takes a RAW_MMAP, whose code may be running by now. */
void timing_see_mapping(struct timing *timing, const struct raw_event *mmap);
/* Looks at all that a process has mapped, while it is held. */
void timing_see_process(struct timing *timing, pid_t pid);
/* A call of the function will return to this address. */
void timing_see_caller(struct timing *timing, uint32_t number, pid_t pid, uint64_t address);
/* Whether a function has no probes yet. */
bool timing_is_waiting(const struct timing *timing);
