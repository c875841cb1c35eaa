// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The functions that are being timed: keeps their probes in place while the target forks, calls
 * exec and loads libraries. All of it can block, and one thread at a time may call it.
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
void timing_notice(const struct timing *timing, const char *format, ...) PRINTF(2, 3);
/* Closes the files that hold no timed function, and frees the names of the others. */
void timing_trim_files(struct timing *timing);

uint32_t timed_number(const struct timing *timing, const struct timed *timed);
void timed_remove_probes(struct timed *timed);
void timed_deinit(struct timed *timed);

/* Another name for a function that is being timed, or NULL. */
struct timed *timing_find_twin(struct timing *timing, const struct probe_function *function);
/* Plans the probes for what its search has found. */
bool timing_plan(struct timing *timing, struct timed *timed, struct error *err);
/* Places those in all of the target. */
bool timing_place_function(struct timing *timing, struct timed *timed, struct error *err);
/* Removes a function's probes, and tells the listener. */
void timing_stop(struct timing *timing, uint32_t number, const char *problem);
/* The same, with a notice. */
void timing_fail(struct timing *timing, struct timed *timed, const struct error *err);

/* Takes a fork, exec or exit. */
void timing_follow(struct timing *timing, const struct raw_event *event);
/* Takes a RAW_MMAP, whose code may be running by now. */
void timing_see_mapping(struct timing *timing, const struct raw_event *mmap);
/* Looks at all that a process has mapped, while it is held. */
void timing_see_process(struct timing *timing, pid_t pid);
/* Takes a RAW_CALL whose return address may have no probe yet. */
void timing_see_caller(struct timing *timing, const struct raw_event *call);
/* Whether a function has no probes yet. */
bool timing_is_waiting(const struct timing *timing);
