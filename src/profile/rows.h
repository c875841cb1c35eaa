/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rows of a profile's tables. They are plain numbers, so that one schema (schema.c) can check,
 * copy and encode them all. Recordings store the enums' values: add new ones at the end.
 *
 * - Times are nanoseconds since the run began. A reading covers the `span` before its `time`, and
 *   holds what was added in that span.
 * - A text_id is an offset into the segment's text; 0 is "".
 * - Other references are indexes into a table of the same segment. Row 0 of such a table is all
 *   zeros, and stands for "none" or "unknown". Events, CPUs and counters are the exception: they
 *   count from 0, and have the same index in every segment.
 * - A row that starts with `id` is replaced by a later one with the same id.
 */
#pragma once

#include "symbols/types.h"

typedef uint32_t text_id;

enum {
	CPU_NONE = UINT16_MAX,
	EVENTS_MAX = 64
};

/* The run. Every segment repeats these four tables. */

enum run_flag {
	RUN_LAUNCHED = 1 << 0,	  /* the target is a command that the run started */
	RUN_SYSTEM_WIDE = 1 << 1, /* the target is CPUs or a cgroup, not chosen tasks */
	RUN_NO_KERNEL = 1 << 2,	  /* time in the kernel was not sampled */
	RUN_IMPORTED = 1 << 3,	  /* from a perf.data */
	RUN_ENDED = 1 << 4,
	RUN_COMMAND_ENDED = 1 << 5, /* exit_status is known */
	RUN_BUSY_CHILDREN = 1 << 6, /* the target idles, and children that are not profiled work */
	RUN_MODULE_POSSIBLE = 1 << 7, /* sampled without the module, on a kernel that can load it */
	RUN_FAST_CLOCK = 1 << 8,      /* short tasks were sampled at a higher rate, and thinned */
	RUN_WAKERS = 1 << 9,	      /* who ended each wait was recorded */
	RUN_OWN_WAKERS = 1 << 10,     /* but only what happened while the target ran */
};

enum call_graph {
	CALL_GRAPH_DWARF,
	CALL_GRAPH_FP,
	CALL_GRAPH_NONE
};

struct run_row {
	uint32_t id;	/* 0 */
	text_id target; /* "python3 (4121)", "whole system" */
	text_id backend, command_line, version, host, kernel, cpu_model;
	uint32_t flags;	      /* enum run_flag */
	uint32_t exit_status; /* as a shell gives it */
	uint8_t arch, call_graph;
	uint64_t began;	 /* on the wall clock, since 1970 */
	uint64_t origin; /* time 0 on the clock of the raw events */
};

enum event_flag {
	EVENT_TIME = 1 << 0,	/* weights are nanoseconds */
	EVENT_OFF_CPU = 1 << 1, /* time spent blocked or waiting for a CPU */
	EVENT_MEMBER = 1 << 2,	/* read at each sample of `leader`; its weights are the deltas */
	EVENT_CALLS = 1 << 3,	/* time spent in calls of timed functions */
	EVENT_BYTES = 1 << 4,	/* weights are bytes */
	EVENT_LEVEL = 1 << 5,	/* samples raise and lower a level: see SAMPLE_FREED */
	EVENT_FAULTS = 1 << 6,	/* page faults stand in for allocations */
};

struct event_row {
	uint32_t id;
	text_id name;
	uint32_t flags; /* enum event_flag */
	uint32_t leader;
	uint64_t frequency, period; /* as asked for; one of them is 0 */
};

struct cpu_row {
	uint32_t id; /* the CPU's number */
	uint32_t core, socket;
	text_id type; /* on a hybrid machine */
	uint8_t present;
};

enum counter_flag {
	COUNTER_CPU_TIMES = 1 << 0, /* enabled and running times are the CPU's, not the task's */
	COUNTER_TIME = 1 << 1,	    /* it counts nanoseconds */
	COUNTER_COPY = 1 << 2,	    /* its group repeats the one before it, for another core type */
	COUNTER_METRIC = 1 << 3, /* computed from its group's counts; `scale` holds the formula */
};

/* A group's members follow its leader. */
struct counter_row {
	uint32_t id;
	uint32_t leader;
	uint32_t flags; /* enum counter_flag */
	text_id name;
	text_id problem; /* why it may not be counted */
	text_id unit;
	text_id scale; /* a decimal factor from counts to `unit`, as sysfs gives it */
};

/* Definitions. */

struct process_row {
	uint32_t id;
	uint32_t pid, inner_pid; /* inner_pid is the one in its container, or 0 */
	text_id name, arguments, cgroup;
	text_id vm;	     /* its name, if the process runs a virtual machine */
	uint64_t serial;     /* the same in every segment, and never another process's */
	uint64_t parent;     /* a serial, or 0 */
	uint64_t start, end; /* 0 if it was there first, and while it lives */
};

/*
 * A thread under one name: after exec or a rename it has a new row with the same serial. A vCPU's
 * thread also has one for each task of the guest that it was seen to run.
 */
struct thread_row {
	uint32_t id;
	uint32_t process;
	uint32_t tid;
	uint32_t vcpu; /* the vCPU that it runs plus 1, or 0 */
	text_id name;
	uint64_t serial;
	uint64_t start, end;
	uint64_t cpu_time; /* all of it, if it began and ended in the run; or 0 */
	uint32_t guest_pid;
	text_id guest_name; /* 0 in a row that is about no guest task */
};

struct module_row {
	uint32_t id;
	text_id path, build_id, advice;
	uint8_t kind, arch; /* these three as in struct module_info */
	uint16_t flags;
	uint32_t user;	/* the uid of the first sampled process that ran it plus 1, or 0 */
	uint64_t stamp; /* tells apart files at one path that have no build id; or 0 */
};

/* It is hashed as bytes, so it has no padding. Queries decide which rows are one function. */
struct function_row {
	text_id name;
	uint32_t module;
	uint64_t start, size; /* of its code; 0 in the row that its inlined copies use */
	/* Where it is declared. With no line, `file` is the symbol table's, and `column` numbers
	 * the symbols of one name. */
	text_id file;
	uint32_t line;
	uint32_t column;
	uint32_t flags; /* enum function_flag */
};

struct location_row {
	uint32_t function;
	uint32_t caller; /* the earlier location into which this one is inlined, or 0 */
	text_id file;
	uint32_t line;
};

/* Sent with a symbol table's name at once, and again when debug info has a better location. */
struct frame_row {
	uint32_t id;
	uint32_t module;
	uint32_t location; /* the innermost */
	uint64_t offset;
};

/*
 * Stacks form a tree, and a stack's id is its leaf's. The first STACK_ROOTS rows are roots with no
 * frame; the root that a stack leads to is its enum stack_end.
 */
enum {
	STACK_ROOTS = 32
};

struct stack_row {
	uint32_t parent; /* an earlier row */
	uint32_t frame;
};

/* The machine code of a sampled function. It may stand in another segment than its samples. */
struct code_row {
	uint32_t module;
	uint32_t bytes; /* an offset into TABLE_CODE_BYTES */
	uint32_t size;
	uint64_t start;
};

enum source_flag {
	SOURCE_NEWER = 1 << 0, /* the file was already newer than the binary */
};

/* A line of a hot function's source, as it was during the run. Like code, it may be in any segment.
 */
struct source_row {
	uint32_t module;
	text_id file; /* as in location_row */
	uint32_t line;
	text_id text;
	uint8_t flags; /* enum source_flag */
};

/* Samples. */

enum sample_mode {
	MODE_USER,
	MODE_KERNEL,
	MODE_INTERRUPT,
	MODE_GUEST_KERNEL,
	MODE_GUEST_USER,
	MODE_COUNT
};

enum wait_kind {
	WAIT_NONE,
	WAIT_UNKNOWN,
	WAIT_LOCK,
	WAIT_SLEEP,
	WAIT_IO,
	WAIT_CPU,
	WAIT_POLL, /* for an event on any of several descriptors: epoll_wait, poll, select */
	WAIT_COUNT
};

/* The only frame of the samples that stand for CPU time in tasks that ended before their next one.
 */
#define UNSAMPLED_FUNCTION "[short tasks, not sampled]"

enum sample_flag {
	SAMPLE_CONTINUED = 1 << 0, /* not the first slice of its interval */
	SAMPLE_OPEN = 1 << 1,	   /* not the last slice */
	SAMPLE_HOLDS_GIL = 1 << 2, /* the thread held CPython's global interpreter lock */
	SAMPLE_UNTIMED = 1 << 3,   /* the last slice of a call whose return was not seen */
	SAMPLE_FREED = 1 << 4,	   /* it lowers the level */
	SAMPLE_IN_CALL = 1 << 5,   /* a wait that began inside a timed call */
};

/*
 * A slice of a wait or a call covers the `weight` before its `time`. The slices of one interval
 * agree in their thread's serial, event and depth.
 *
 * A segment starts with SAMPLE_CONTINUED rows that restate each EVENT_LEVEL, so the level at any
 * time is the signed sum of one segment's rows up to then.
 */
struct sample_row {
	uint64_t time, weight;
	uint32_t stack, thread;
	uint16_t cpu; /* or CPU_NONE */
	uint8_t event, mode, wait, flags;
	uint16_t depth; /* of a call: how many timed calls were open around it */
};

enum wakeup_cause {
	WAKEUP_TASK,
	WAKEUP_INTERRUPT,
	WAKEUP_TIMER,
	WAKEUP_COUNT
};

/* The thread's open wait was ended. From then until its last slice, the thread was runnable. */
struct wakeup_row {
	uint64_t time;
	uint32_t thread;
	uint32_t waker, stack; /* a thread and its stack; 0 where unknown */
	uint8_t cause;
};

/* Readings. Each starts with its time. */

/* The target's CPU time, and the profiler's own. */
struct usage_row {
	uint64_t time, span;
	uint64_t user, kernel;
	uint64_t own_cpu, own_memory; /* own_memory is the resident size then */
};

/* An offline CPU has no readings. `user` leaves out `guest`. */
struct cpu_time_row {
	uint64_t time, span;
	uint64_t user, kernel, interrupt, guest, idle, steal;
	uint32_t cpu, khz; /* khz is 0 where unknown */
};

/* Time that no reading of a living thread covers was spent blocked. */
struct task_time_row {
	uint64_t time, span;
	uint64_t user, kernel, runnable;
	uint32_t thread;
};

/* The members of a group have one row each, with the same times. */
struct count_row {
	uint64_t time, span;
	uint64_t raw, enabled, running;
	uint32_t counter;
	uint32_t thread; /* a thread of the process or VM that was counted apart, or 0 */
	uint16_t cpu;	 /* or CPU_NONE */
};

struct vm_exit_row {
	uint64_t time, span;
	uint64_t count;
	uint32_t thread;
	text_id reason;
	uint64_t duration; /* from the exits to the next entries, or 0 if unknown */
	uint32_t stack;	   /* the guest code that caused them, or 0 */
};

enum memory_flag {
	MEMORY_ENDED = 1 << 0,	       /* the process's last row; it has no sizes but `peak` */
	MEMORY_PEAK_AT_LEAST = 1 << 1, /* `peak` is a lower bound */
	/* Only `peak`: the largest of the command's, and of the descendants that it waited for. */
	MEMORY_FAMILY_PEAK = 1 << 2,
};

/* A process's memory, in bytes. It holds until the process's next reading. */
struct memory_row {
	uint64_t time;
	uint64_t anonymous, file, shared, swap;
	uint64_t peak;	       /* the most that was resident since the process began */
	uint64_t major_faults; /* since it began, or since the run did if that was later */
	uint32_t thread;       /* the process's first */
	uint8_t flags;	       /* enum memory_flag */
};

enum system_memory_flag {
	SYSTEM_MEMORY_CGROUP = 1 << 0,
	SYSTEM_MEMORY_PRESSURE = 1 << 1, /* the stall times are known */
};

/* The memory of the target's cgroup, or of the machine. */
struct system_memory_row {
	uint64_t time, span;
	uint64_t used, limit, cache, swap;  /* then, in bytes; `cache` can be reclaimed */
	uint64_t some_stalled, all_stalled; /* time in which some or all tasks waited for memory */
	uint64_t oom_kills;
	uint8_t flags; /* enum system_memory_flag */
};

/* The probes of one timed function. */
struct probe_row {
	uint64_t time, span;
	uint64_t hits;
	uint64_t cost; /* the time that those took from the target, estimated */
	text_id function, module;
	text_id problem; /* why it is not timed from now on, or 0 */
};

enum loss_cause {
	LOSS_RING_FULL,	   /* samples that the kernel had no room for */
	LOSS_POOL_FULL,	   /* samples dropped because unwinding fell behind */
	LOSS_SAMPLER,	   /* ticks that the module could not turn into samples */
	LOSS_STACK_SHED,   /* samples kept without their stack bytes */
	LOSS_TASK_RECORDS, /* mapping and task records; /proc was read again */
	LOSS_THROTTLED,	   /* times that the kernel or the module held the rate down */
	LOSS_DAMAGE,	   /* bytes of a recording that could not be read */
	LOSS_PROBES,	   /* entries to and returns from timed functions */
	LOSS_ALLOCATIONS,  /* records of sampled allocations and their frees */
	LOSS_WAKEUPS,
	LOSS_ALLOC_RATE,   /* times that allocations were sampled at a lower rate */
	LOSS_LIVE_RATE,	   /* segments in which the table of live blocks was thinned */
	LOSS_HEAPS_UNSEEN, /* processes whose allocations are missing, or explain little of their
			      growth */
	LOSS_COUNT
};

static inline bool loss_is_of_samples(enum loss_cause cause)
{
	return cause <= LOSS_SAMPLER;
}

struct loss_row {
	uint64_t time, count;
	uint16_t cpu; /* or CPU_NONE */
	uint8_t cause;
};

/* The module's handler on one CPU. */
struct sampler_row {
	uint64_t time, span;
	uint64_t calls, total, least, greatest;
	uint64_t period; /* in force at the end */
	uint32_t cpu;
};

/* Something that a reader of the profile should know, as a sentence. */
struct notice_row {
	uint64_t time;
	text_id text;
};
