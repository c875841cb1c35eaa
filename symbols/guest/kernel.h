/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One boot of a guest's Linux kernel: what was read of it once, and the way to read the rest. */
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "symbols/guest/btf.h"
#include "symbols/guest/kallsyms.h"
#include "symbols/guest/orc.h"

/* The kernel's image, a loaded module or a BPF program. */
struct guest_code {
	uint64_t start, end;
	uint64_t owner;	   /* the address of its struct module or bpf_ksym */
	uint64_t identity; /* tells it from other code that later lies at its address */
	bool is_bpf, is_read;
	struct symtab names;
	struct orc_table orc;
};

struct guest_codes {
	struct guest_code *at;
	size_t count, capacity;
};

/* Times are on the host's clock, as those of samples are. */
struct guest_kernel {
	size_t holders;
	struct vmcoreinfo info;
	struct guest_ram *ram; /* its own; NULL once this boot is over */
	struct guest_paging paging;
	struct guest_variables variables;
	struct guest_structs structs;
	struct guest_code image;
	struct orc_format orc_format;
	bool wants_stacks;

	/* clock.c */
	uint64_t clock, clock_read_at; /* the guest's nanoseconds since boot, as last read */
	uint64_t booted_at;	       /* when its clock was 0, leaving out pauses */
	bool has_ticked;

	/* modules.c */
	struct guest_codes modules; /* by address */
	uint64_t modules_read_at;
	uint64_t unloads; /* rises when code has gone, whose addresses may be used again */

	/* tasks.c: the addresses of task_structs, by stack and by top page table */
	struct map tasks_by_stack, tasks_by_table;
	uint64_t tasks_read_at;

	uint64_t paid_off_at; /* when the CPU time spent on its lists is a small share again */
};

static inline struct memory *guest_kernel_memory(struct guest_kernel *kernel)
{
	return &kernel->paging.memory;
}

/* Reads its function names. It has one holder, and does not own `ram` yet. */
struct guest_kernel *guest_kernel_open(struct guest_ram *ram, const struct vmcoreinfo *info,
				       struct error *err);
/* Takes over `ram`, and reads the layouts of its structs and, for stacks, its unwind tables. */
void guest_kernel_complete(struct guest_kernel *kernel, struct guest_ram *ram, bool wants_stacks);
/* For the end of a boot: frees all but the names, and never reads the guest again. */
void guest_kernel_detach(struct guest_kernel *kernel);
void guest_kernel_release(struct guest_kernel *kernel); /* takes NULL */

/* Whether the address is in its image's code, or where its modules go. */
bool guest_kernel_could_run(const struct guest_kernel *kernel, uint64_t address);
/* The code that has the address, or NULL. */
struct guest_code *guest_kernel_find_code(struct guest_kernel *kernel, uint64_t address);

/*
 * Work on its lists goes between these two, and only if the first gives true. That keeps a guest
 * with huge or ever-changing lists to a small share of a CPU.
 */
bool guest_kernel_begin_work(struct guest_kernel *kernel, uint64_t *mark);
void guest_kernel_end_work(struct guest_kernel *kernel, uint64_t mark);

/* clock.c */

enum guest_pulse {
	GUEST_STILL,	/* its clock has not moved since it was last read, or it has none */
	GUEST_TICKED,	/* so it still ran after that last reading */
	GUEST_REPLACED, /* its memory holds something else */
	GUEST_ENDED,	/* the VM is gone */
};

/* `was_behind`: the last reading did not reach a sample that had been taken before it. */
enum guest_pulse guest_kernel_read_clock(struct guest_kernel *kernel, bool was_behind);
/* Whether the last reading shows that this boot lasted until then. */
bool guest_kernel_ran_at(const struct guest_kernel *kernel, uint64_t time);

/* modules.c */

/* Makes sure that any module at an address that ran at that time is known, with its names. */
void guest_modules_update(struct guest_kernel *kernel, uint64_t address, uint64_t time);

/* tasks.c */

struct guest_process {
	uint32_t pid;
	char name[GUEST_NAME_BYTES];
};

/* False if it is not known where the kernel keeps its current task. */
bool guest_tasks_layout(const struct guest_kernel *kernel, struct guest_task_layout *layout);
/* The process of the task whose kernel stack had the address at that time. */
bool guest_tasks_find_by_stack(struct guest_kernel *kernel, uint64_t address, uint64_t time,
			       struct guest_process *process);
/* The process that a CR3 belonged to. */
bool guest_tasks_find_by_table(struct guest_kernel *kernel, uint64_t cr3, uint64_t time,
			       struct guest_process *process);

/* unwind.c */

enum {
	GUEST_FRAMES_MAX = 256
};

struct guest_stack {
	uint64_t addresses[GUEST_FRAMES_MAX]; /* leaf first; a caller's is its return address - 1 */
	size_t count;
	enum stack_end end;
	uint64_t outer_sp; /* the last stack pointer in the kernel: on the task's own stack */
};

/* Unwinds a sample that was taken in the kernel. */
void guest_unwind(struct guest_kernel *kernel, const struct raw_guest *state, uint64_t ip,
		  uint64_t time, struct guest_stack *stack);

/* list.c */

/* Walks a circular list_head. It ends early where a link is broken, as it is during a change. */
struct guest_list {
	struct memory *memory;
	uint64_t head, node, next;
	size_t *budget; /* each node takes one */
	bool is_broken;
};

struct guest_list guest_list_start(struct guest_kernel *kernel, uint64_t head, size_t *budget);
/* Moves `node` on; false at the end. */
bool guest_list_next(struct guest_list *list);
