/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Raw events: what every source gives to resolve/. Their times are on clock_now()'s clock. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "profile/schema.h"
#include "symbols/guest/sample.h"

enum raw_kind {
	RAW_SAMPLE,
	RAW_SWITCH_OUT, /* uses `sample`: state, and the stacks if it has them */
	RAW_SWITCH_IN,
	RAW_MMAP,
	RAW_KERNEL_MMAP, /* perf.data only */
	RAW_COMM,
	RAW_FORK,
	RAW_EXIT,
	RAW_TASK, /* facts from /proc */
	RAW_ROW,  /* a reading, loss or notice, or a part of the run's description */
	/* These use `sample`, and its `subject` as each says. They are never thinned. */
	RAW_WAKEUP, /* by this thread, with its stack; the tid that it woke */
	RAW_CALL,   /* entry to a timed function; the stack pointer */
	RAW_RETURN, /* with no stack; the stack pointer */
	RAW_ALLOC,  /* the block's address; `weight` is the bytes that it stands for */
	RAW_FREE,   /* with no stack; the block's address */
};

/* Whether its `sample` has a stack to unwind. */
static inline bool raw_kind_has_stack(enum raw_kind kind)
{
	return kind == RAW_SAMPLE || kind == RAW_SWITCH_OUT || kind == RAW_WAKEUP ||
	       kind == RAW_CALL || kind == RAW_ALLOC;
}

/* Whether it is something that a thread did, and changes no task or mapping. */
static inline bool raw_kind_is_activity(enum raw_kind kind)
{
	return kind <= RAW_SWITCH_IN || kind >= RAW_WAKEUP;
}

/* What a RAW_ALLOC or RAW_FREE is about. */
enum raw_block {
	RAW_BLOCK_HEAP,
	RAW_BLOCK_MAPPING, /* a free is of any `size` bytes, which may be parts of mappings */
	RAW_BLOCK_NONE,	   /* a free of nothing: the program has loaded the preloaded library */
};

/* Why a thread left its CPU. */
enum raw_state {
	RAW_STATE_UNKNOWN,
	RAW_STATE_RUNNABLE,
	RAW_STATE_SLEEPING,
	RAW_STATE_IO
};

/* Arrays need not be aligned. Chains are leaf first, without perf's context markers. */
struct raw_sample {
	uint64_t weight;
	uint64_t subject; /* see enum raw_kind */
	uint64_t size;	  /* of an allocation, in bytes */
	uint64_t caller;  /* of a call: its return address */
	uint64_t ip;	  /* used where no chain has the leaf; the guest's in a guest, or 0 */
	const void *kernel_chain; /* 64-bit addresses */
	const void
		*user_chain; /* a frame-pointer chain; it is the stack where no bytes were copied */
	const void *registers; /* as regs_from_perf() takes them, or NULL */
	uint64_t register_mask;
	const void *stack; /* the pieces, or else the bytes from the user stack pointer up */
	const struct stack_piece *pieces;
	const struct raw_member *members;
	const struct raw_guest *guest; /* or NULL */
	const void *payload; /* a copy of a runtime's structures, for its reader; or NULL */
	uint32_t payload_size;
	uint32_t stack_size;
	uint32_t probe; /* the timed function's number, from 1 */
	uint32_t vcpu;	/* plus 1, or 0 */
	uint16_t kernel_count, user_count, member_count, piece_count;
	uint8_t event;	    /* an event_row's id */
	uint8_t mode;	    /* enum sample_mode */
	uint8_t state;	    /* enum raw_state */
	uint8_t wait;	    /* enum wait_kind, if the source knows it */
	uint8_t copy_end;   /* enum copy_end: of `stack`, or else of `user_chain` */
	uint8_t block;	    /* enum raw_block */
	uint8_t site;	    /* enum probe_site */
	uint8_t wake_cause; /* enum wakeup_cause */
	bool outside;	    /* a waker that is not in the target, and so has no user stack */
	bool is_32bit;
	bool kernel_cut; /* `kernel_chain` lacks its outer frames */
	bool precise; /* `ip` and `mode` are the event's, and the rest is from a later interrupt */
	bool shed;    /* the stack bytes were dropped */
	bool unsampled; /* no tick took it: it stands for time in tasks too short to be sampled */
};

/* What a member of the sampled group counted since its leader's previous sample. */
struct raw_member {
	uint64_t event, delta;
};

/* Each pointer may be NULL, and each number 0, for "unchanged". */
struct raw_task {
	const char *name;		     /* the thread's */
	const char *arguments, *cgroup, *vm; /* its process's */
	uint32_t parent, inner_pid;
	uint32_t vcpu;	   /* plus 1 */
	uint64_t cpu_time; /* all that the thread used, given once, as it ends */
};

enum {
	RAW_ROW_TEXTS = 8
};

/*
 * The resolver fills in the row's `time`, any `thread` field (from pid and tid; none if pid is 0),
 * and its text fields, in their order, from `texts`.
 */
struct raw_row {
	enum table_id table;
	void *row;
	uint64_t guest_ip; /* for a `stack` field, or 0 */
	const char *texts[RAW_ROW_TEXTS];
};

struct raw_event {
	uint64_t time;
	uint32_t pid, tid;
	uint16_t kind;
	uint16_t cpu; /* or CPU_NONE */
	union {
		struct raw_sample sample;
		struct mapping mmap;
		struct {
			const char *name;
			bool is_exec;
		} comm;
		struct {
			uint32_t parent_pid, parent_tid;
		} fork;
		struct raw_task task;
		struct raw_row row;
	};
};

/*
 * The events of one round of draining, in any order, and the memory that they point into. No later
 * batch should hold an event from before `watermark`; one that does is taken as it comes.
 */
struct raw_batch {
	VEC(struct raw_event *) events;
	struct arena arena;
	uint64_t watermark;
	size_t room;	   /* the bytes that samples may take: see raw_batch_add_sample() */
	size_t reserve;	   /* with less room left than this, thinning rises steeply */
	unsigned thinning; /* if above 1, one sample in this many is kept, with their weight */
	const struct stack_tops *tops; /* by which copies of stacks are shortened; or NULL */
	size_t can_wait; /* how many of the events lose nothing by being resolved late */
	uint64_t thinned, shed, dropped, random;
	struct raw_batch *next; /* for whoever holds it */
};

/* With unlimited room. */
struct raw_batch *raw_batch_create(void);
void raw_batch_destroy(struct raw_batch *batch);
/* Empties it for use again. */
void raw_batch_reset(struct raw_batch *batch);

/* A zeroed event with no CPU. Copy what it points to into batch->arena. */
struct raw_event *raw_batch_add(struct raw_batch *batch, enum raw_kind kind, uint64_t time,
				uint32_t pid, uint32_t tid);
/*
 * Copies a sample or switch, and all that it points to, out of a ring. Where room is short it
 * thins samples, then drops their stack bytes, and then whole samples, and counts all three.
 */
void raw_batch_add_sample(struct raw_batch *batch, const struct raw_event *event);
/* Copies any event but a RAW_ROW or RAW_TASK, likewise. */
void raw_batch_add_copy(struct raw_batch *batch, const struct raw_event *event);
/* Copies a row and its texts: as many as it has text fields, or NULL. Set pid and tid after. */
struct raw_event *raw_batch_add_row(struct raw_batch *batch, uint64_t time, enum table_id table,
				    const void *row, const char *const *texts);
/* Does nothing for a count of 0. */
void raw_batch_add_loss(struct raw_batch *batch, uint64_t time, unsigned cpu, enum loss_cause cause,
			uint64_t count);
void raw_batch_add_notice(struct raw_batch *batch, uint64_t time, const char *format, ...)
	PRINTF(3, 4);
