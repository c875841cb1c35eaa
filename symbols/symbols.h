/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Addresses in, frames and names out.
 *
 * Threads: one thread makes all the calls in this header, except that other threads may run
 * unwinder_run() on unwinders of their own while that thread does nothing else here, and that
 * module_hold() and module_release() are safe anywhere.
 */
#pragma once

#include "base/error.h"
#include "symbols/declaration.h"
#include "symbols/types.h"
#include "symbols/unwind/unwinder.h"

struct symbols; /* every module seen, by identity */
struct module;	/* a file by identity, the kernel, the vDSO, one process's JIT code, a guest */
struct space;	/* the executable mappings of one process, now */

/*
 * `offset` is a link-time address where the file could be read, and otherwise whatever tells the
 * place apart; reused JIT addresses get different offsets. A caller's is its return address - 1.
 * `module` is never NULL, and lives as long as a space maps it or someone holds it.
 */
struct frame {
	struct module *module;
	uint64_t offset;
};

struct symbols_options {
	enum arch arch;
	bool offline; /* the processes ran elsewhere or earlier: nothing in /proc is theirs */
	bool no_runtimes;
};

struct symbols *symbols_create(const struct symbols_options *options);
void symbols_destroy(struct symbols *symbols);
/* Frees the modules that nothing maps or holds, beyond a bounded number of recent ones. */
void symbols_collect(struct symbols *symbols);

/* A sentence for the user that has not been taken yet, or NULL. The caller frees it. */
char *symbols_take_notice(struct symbols *symbols);

/* Reads [VM=]FILE of --guest-symbols; `vm` is a name or pid, or NULL for every guest. */
bool symbols_add_guest(struct symbols *symbols, const char *vm, const char *path,
		       struct error *err);
/* Where a source finds the layouts of guests' tasks, as they become known. */
struct guest_task_layouts *symbols_guest_task_layouts(struct symbols *symbols);
/* Offline: where the recorded kernel or one of its modules lay, as perf.data describes it. */
void symbols_map_kernel(struct symbols *symbols, const struct mapping *mapping);
/* Reads the kernel's names, which takes a tenth of a second. The first kernel frame does it too. */
void symbols_load_kernel(struct symbols *symbols);
struct frame symbols_kernel_frame(struct symbols *symbols, uint64_t address);

/* An empty space: that of a process first seen, or after exec. `parent` may be NULL. */
struct space *space_create(struct symbols *symbols, uint32_t pid, const struct space *parent);
struct space *space_fork(const struct space *parent, uint32_t pid);
void space_destroy(struct space *space);
/* Replaces whatever it overlaps, and opens the file now, through live thread `tid` if it can. */
void space_map(struct space *space, const struct mapping *mapping, uint32_t tid, uint64_t time);
/* Has the file opened at once, ahead of space_map(). Safe in any thread, and never blocks. */
void symbols_preopen(struct symbols *symbols, const struct mapping *mapping, uint32_t tid);
struct frame space_frame(struct space *space, uint64_t address, uint64_t time);

struct module_info {
	uint64_t serial; /* never used for another module, and never 0 */
	enum module_kind kind;
	enum arch arch;
	unsigned flags;	  /* enum module_flag */
	const char *path; /* or "[kernel]", "[ext4]", "[vdso]", "[jit]", "[guest]", "[unknown]" */
	const char *build_id; /* in hex, or "" */
	uint64_t stamp;	      /* without a build id, a hash of the file that stands for one; or 0 */
	const char *advice;   /* why names are missing and what would bring them, or "" */
};

struct symbol {
	const char *name; /* demangled; "module+0xSTART" where there is none; valid until the next
			     call */
	uint64_t start, size;
	bool provisional; /* a name may still appear, as in a JIT map: ask again later */
};

void module_hold(struct module *module);
void module_release(struct module *module);
const struct module_info *module_info(const struct module *module);
/* From symbol tables alone, so it is quick. */
struct symbol module_symbol(struct module *module, uint64_t offset);
/*
 * The same, but a part such as "f.cold" has the name of its function. The declaration is filled in
 * where other symbols have that name too, and is valid as long as the name.
 */
struct symbol module_function(struct module *module, uint64_t offset,
			      struct declaration *declaration);
/* The same for all offsets that share the answer above for good, and cheaper to get; or 0. */
uint64_t module_function_key(struct module *module, uint64_t offset);
/* The enum function_flag of a native function, by the name that module_function() gave. */
unsigned module_function_flags(struct module *module, const char *function);

/* A place in a function of a runtime's language. Unknown parts are 0 or NULL. */
struct runtime_place {
	const char *function; /* qualified: "Parser.parse", "java.util.HashMap.get" */
	const char *file;     /* as the process sees it */
	uint32_t line;
	uint32_t first_line; /* of the function, which tells it from others of its name and file */
	unsigned flags;	     /* enum function_flag */
};

/* A runtime frame's places, innermost first, which last as long as the module. Others have 0. */
size_t module_places(struct module *module, uint64_t offset, const struct runtime_place **places);
