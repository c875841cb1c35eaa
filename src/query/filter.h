/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The selection: which samples a view shows, and which frames it leaves out. Starts as `{ 0 }`. */
#pragma once

#include "profile/profile.h"
#include "query/call_choice.h"

enum filter_kind {
	FILTER_NONE,
	/* These take a list with commas, and keep what matches any item. */
	FILTER_PID,
	FILTER_TID,
	FILTER_COMM, /* the name of a thread or of its process */
	FILTER_CPU,
	FILTER_VM, /* a name or pid */
	FILTER_VCPU,
	FILTER_GUEST_PROCESS, /* a name or pid */
	FILTER_CGROUP,	      /* and those below it */
	FILTER_WAIT,
	FILTER_MODULE, /* samples taken in it: a path or file name */
	FILTER_FILE,   /* samples taken in it: a source file's path, or the end of that */
	FILTER_HIDE_MODULE,
	/* These take a regular expression. */
	FILTER_FUNCTION, /* stacks that hold it */
	FILTER_HIDE,	 /* its time goes to the caller */
	/* These take a struct call_choice. */
	FILTER_IN_CALLS,      /* samples taken in the function's calls that reach the limit */
	FILTER_IN_FAST_CALLS, /* or in its other calls */
	FILTER_KINDS
};

/* One thing to narrow to, as a row offers it. */
struct narrowing {
	enum filter_kind kind;
	const char *value; /* one item, taken literally: "412", "3", "/system.slice", "main" */
	const char *label; /* for the breadcrumb: "python3 (412)"; NULL shows the value */
	uint64_t serial;   /* distinguishes tasks that had one pid or tid; or 0 */
};

struct filter_term {
	enum filter_kind kind;
	char *text;  /* the value of its flag */
	char *label; /* for the breadcrumb: "process python3 (412)", "hide malloc"; not yet
			printable */
	uint64_t serial;
	struct filter_pattern *pattern;
};

/* Which frames stacks show. Terms match on all of them, whichever this is. */
enum frames {
	FRAMES_DEFAULT, /* none was asked for, so the output chooses; a query takes it as FRAMES_ALL
			 */
	FRAMES_MIXED,	/* a language's functions, and the native code that they call */
	FRAMES_NATIVE,
	FRAMES_RUNTIME,
	FRAMES_ALL,
};

struct filter {
	uint64_t from, to; /* [from, to); a `to` of 0 has no end */
	uint32_t event;	   /* its index plus 1; 0 is the first that has samples */
	bool no_inline;
	uint8_t frames;		       /* enum frames */
	bool fold_libraries;	       /* their time goes to their callers */
	VEC(struct filter_term) terms; /* all must hold; in the order added */
};

void filter_deinit(struct filter *filter);
/* `copy` is overwritten, and needs its own filter_deinit(). */
void filter_copy(struct filter *copy, const struct filter *filter);
/* Adds a term from what a user typed. Fails with a usage error. */
bool filter_add(struct filter *filter, enum filter_kind kind, const char *text, struct error *err);
/* Adds a term, unless the kind is FILTER_NONE or the same term is there already. */
bool filter_narrow(struct filter *filter, const struct narrowing *narrowing);
/* Removes the newest term, and says whether there was one. */
bool filter_pop(struct filter *filter);
/* A copy that drops no sample, and hides the same frames. It needs its own filter_deinit(). */
struct filter filter_only_hiding(const struct filter *filter);
/* A copy with the fast calls in place of the slow ones. It needs its own filter_deinit(). */
struct filter filter_of_fast_calls(const struct filter *filter);
/* The newest term about calls, or NULL. */
const struct filter_term *filter_calls_term(const struct filter *filter);
/* NULL for a term that is not about calls. */
const struct call_choice *filter_term_calls(const struct filter_term *term);
bool filter_has(const struct filter *filter, enum filter_kind kind);
/* "--pid" */
const char *filter_flag(enum filter_kind kind);

/* "mixed" */
const char *filter_frames_name(enum frames frames);

/* Whether any term drops samples by their stacks. */
bool filter_picks_stacks(const struct filter *filter);
/* Whether any term drops samples by something that readings of CPU time cannot follow. */
bool filter_picks_samples(const struct filter *filter);
/* Whether any term is about processes or threads. */
bool filter_picks_tasks(const struct filter *filter);
/* For readings, which have no stack. `thread` and `process` are rows of the segment. */
bool filter_takes_thread(const struct filter *filter, const struct segment *segment,
			 uint32_t thread);
/* Terms about single threads are not applied. */
bool filter_takes_process(const struct filter *filter, const struct segment *segment,
			  uint32_t process);
bool filter_takes_cpu(const struct filter *filter, uint32_t cpu);
/* Whether one term matches a function's name, a module's path or the name of a kind of wait. */
bool filter_term_matches(const struct filter_term *term, const char *text);

/* How much of the `span` before `time` lies in the window. */
static inline uint64_t filter_overlap(const struct filter *filter, uint64_t time, uint64_t span)
{
	return sub_or_zero(filter->to ? MIN(time, filter->to) : time,
			   MAX(sub_or_zero(time, span), filter->from));
}

static inline bool filter_takes_time(const struct filter *filter, uint64_t time)
{
	return time >= filter->from && (!filter->to || time < filter->to);
}
