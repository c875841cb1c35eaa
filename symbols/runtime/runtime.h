/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a language's folder implements, and what it may call.
 *
 * A runtime adds its frames to a stack, and takes none away. Each of its frames is put in as the
 * caller of the native frame that runs it: the interpreter's loop, or the generated code. Queries
 * then choose which of the two kinds to show.
 *
 * attach(), step() and finish() run in any unwinding thread, but for one process only one at a
 * time. They run up to half a second after the sample, when the process may have ended.
 */
#pragma once

#include <pthread.h>

#include "symbols/runtime/file.h"
#include "symbols/runtime/functions.h"
#include "symbols/runtime/memory.h"
#include "symbols/space.h"

struct runtime;
struct walk; /* symbols/unwind/walk.h */

enum runtime_status {
	RUNTIME_STARTING, /* it has not set up its structures yet: attach() is tried again */
	RUNTIME_ATTACHED,
	RUNTIME_REFUSED, /* for good; runtime_notice() has said why */
};

/* One frame of a walk, whose registers are walk->regs. */
struct runtime_step {
	/* It may be a copy that tries a step, so keep a stack's state in walk->runtime_state. */
	struct walk *walk;
	uint64_t address;  /* the pc, less 1 in a caller */
	bool is_generated; /* or else the code is in the runtime's file */

	uint64_t frame;	    /* out: from runtime_frame(), what runs here; or 0 */
	enum stack_end end; /* out, if step() returns true: GO_ON, or why the stack ends */
};

/* A whole user stack, leaf first. */
struct runtime_stack {
	const struct unwind_input *input;
	struct space *space;
	struct walk *walk; /* as it ended, with the stack's copy; NULL for a frame-pointer chain */
	struct frame *frames; /* with room for STACK_MAX_FRAMES; finish() may add outer ones */
	const uint64_t *sps;  /* each frame's stack pointer, which is 0 if unknown */
	size_t count;
	enum stack_end end;
	unsigned flags; /* out: enum unwind_flag */
	struct unwinder *unwinder;
};

/* Only `language`, `module` and `detect` are needed. */
struct runtime_ops {
	const char *language; /* in messages: "Python" */
	const char *module;   /* the path of its frames' module: "[python]" */
	const char *heap; /* in messages, if it keeps its objects where --alloc cannot see them */
	/* Asked once of every file that any process maps, so look at the name first. */
	bool (*detect)(const struct runtime_file *file);

	/* At the process's first sample, and in a forked child again. Sets runtime->state. */
	enum runtime_status (*attach)(struct runtime *runtime, const struct runtime_file *file);
	/* Frees runtime->state, if that is set. */
	void (*detach)(struct runtime *runtime);
	/*
	 * For each frame in generated code or in the runtime's file. Returns true if it has moved
	 * the walk to the caller, or ended it. Otherwise it leaves the registers to the usual
	 * rules.
	 */
	bool (*step)(struct runtime *runtime, struct runtime_step *step);
	/* Once for each stack, after the walk. */
	void (*finish)(struct runtime *runtime, struct runtime_stack *stack);
	/*
	 * Whether a function of the runtime's file belongs to the interpreter or VM, and is no
	 * native code that the program calls. The name is demangled; a nameless one is not asked
	 * about.
	 */
	bool (*is_internal)(const char *function);
	bool steps_without_rule; /* step() is needed only where no unwind rule is known */
	bool reads_no_memory; /* or can do without: it needs no permission, and works on a perf.data
			       */
};

/* The linker gathers these into the table of runtimes. */
#define RUNTIME(ops)                                     \
	static const struct runtime_ops *const ops##_row \
		__attribute__((used, section("runtimes"))) = &(ops)

/* One runtime in one process. It is the module of its frames. */
struct runtime {
	struct module module;
	const struct runtime_ops *ops;
	void *state;
	struct memory *memory;
	uint32_t pid;
	enum arch arch;
	struct module *file; /* held; it was detected there */
	uint64_t bias;	     /* an address in the process, less its link-time address in `file` */

	/* The rest is for symbols/runtime/ itself. */
	pthread_mutex_t lock;
	enum runtime_status status;
	uint64_t next_attach; /* a sample's time */
	unsigned attempts;
	struct process_memory process;
	struct root *root;
	struct runtime_functions functions;
};

/*
 * Interns a frame, and returns its id. `places` are innermost first: all but the last are inlined.
 * It copies and hashes the texts, so cache the id. 0 if the process has too many frames.
 */
uint64_t runtime_frame(struct runtime *runtime, const struct runtime_place *places, size_t count);
/* The frame that stands for those which could not be read, or failed a check. */
uint64_t runtime_unread_frame(struct runtime *runtime);
/*
 * Makes a frame the caller of native frame `index`; with stack->count, the outermost of all.
 * Several at one index are given innermost first.
 */
void runtime_place(struct runtime *runtime, struct runtime_stack *stack, size_t index,
		   uint64_t frame);
/* The native frame whose part of the stack holds the address, or stack->count. */
size_t runtime_stack_find(const struct runtime_stack *stack, uint64_t address);
/* Tells the user a whole sentence, once for all processes. */
void runtime_notice(struct runtime *runtime, const char *format, ...) PRINTF(2, 3);
/* The notice for a version that cannot be read. Returns RUNTIME_REFUSED. */
enum runtime_status runtime_refuse_version(struct runtime *runtime, const char *version,
					   const char *known_versions);

/* Not attached yet, with no file; symbols_destroy() frees it. Tests replace its `memory`. */
struct runtime *runtime_create(struct symbols *symbols, const struct runtime_ops *ops,
			       uint32_t pid);
/* Frees the state, and keeps the frames. */
void runtime_detach(struct runtime *runtime);

/* NULL for other kinds. */
static inline struct runtime *runtime_of(struct module *module)
{
	return module->info.kind == MODULE_RUNTIME ? (struct runtime *)module : NULL;
}
