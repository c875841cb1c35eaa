/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The offsets of the few members of a guest kernel's structs that are read, from its BTF. */
#pragma once

#include "base/macros.h"

#define GUEST_NO_MEMBER UINT32_MAX

/* A part is usable if its `is_known` is set. */
struct guest_structs {
	struct {
		uint32_t tasks, thread_node, signal, group_leader, tgid, comm, stack, mm,
			start_time;
		uint32_t signal_threads, mm_pgd;
		bool is_known;
	} task;
	struct {
		uint32_t state, list, text, text_size, kallsyms;
		uint32_t symbols, symbol_count, strings;  /* in mod_kallsyms */
		uint32_t orc_count, orc_ips, orc_entries; /* or GUEST_NO_MEMBER */
		bool is_known;
	} module;
	struct {
		uint32_t start, end, name, list;
		bool is_known;
	} bpf;
};

/* The bytes may be anything. */
void guest_structs_from_btf(struct guest_structs *structs, const void *bytes, size_t size);
