/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ORC, the unwind tables of Linux on x86-64, in each of their formats. */
#pragma once

#include "symbols/guest/sample.h"

/* Neither is named by the tables, and distributions backport both. */
struct orc_format {
	bool has_end_type;  /* from 6.4: "undefined" and "end of stack" are types */
	bool is_renumbered; /* registers are numbered as in 7.2 */
};

struct orc_table {
	uint64_t address; /* of `ips`, each of which is relative to its own place */
	size_t count;
	int32_t *ips;
	struct orc_entry *entries;
};

enum orc_frame {
	ORC_UNDEFINED,
	ORC_END_OF_STACK,
	ORC_CALL,	  /* a return address lies just below the frame's address */
	ORC_REGS,	  /* a struct pt_regs lies at it */
	ORC_REGS_PARTIAL, /* what the CPU pushes for an interrupt lies at it */
};

/* Beside the values of enum guest_register. */
enum {
	ORC_BASE_NONE = GUEST_REGISTERS,
	ORC_BASE_FRAME,
	ORC_BASE_SP_INDIRECT,
	ORC_BASE_BP_INDIRECT,
	ORC_BASE_BAD,
};

struct orc_rule {
	enum orc_frame frame;
	unsigned base, bp_base; /* of the frame's address, and of where BP is saved */
	int offset, bp_offset;
	bool is_interrupt; /* the next address is not one after a call */
};

/* Leaves the table empty if it cannot be read. */
void orc_table_read(struct orc_table *table, struct memory *memory, uint64_t ips, uint64_t entries,
		    uint64_t count);
void orc_table_deinit(struct orc_table *table);
/* Judged by the commonest entry, which is for a call and is based on the stack pointer. */
struct orc_format orc_table_format(const struct orc_table *table);
struct orc_rule orc_table_find(const struct orc_table *table, struct orc_format format,
			       uint64_t address);
