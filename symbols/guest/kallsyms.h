/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the compressed tables behind a guest's /proc/kallsyms. */
#pragma once

#include "symbols/elf/symtab.h"
#include "symbols/guest/vmcoreinfo.h"

/* Addresses of the kernel's own data, or 0. A kernel without KALLSYMS_ALL lists only functions. */
struct guest_variables {
	uint64_t text_end, init_text_end;
	uint64_t orc_unwinder; /* a function that only a kernel with ORC has */
	uint64_t kasan;	       /* likewise, for KASAN, which doubles the size of stacks */
	uint64_t orc_ips, orc_ips_end, orc_entries;
	uint64_t btf, btf_end;
	uint64_t clock; /* nanoseconds since boot, set at each tick */
	uint64_t modules, bpf_programs, init_task;
	uint64_t cpu_count, cpu_offsets;
	uint64_t current_task, idle_threads; /* per-CPU */
};

/* Adds the functions to `table`, and sorts it. False if the tables make no sense. */
bool guest_kallsyms_read(struct memory *memory, const struct vmcoreinfo *info, struct symtab *table,
			 struct guest_variables *variables);
