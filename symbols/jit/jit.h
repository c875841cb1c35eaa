// SPDX-License-Identifier: GPL-2.0-or-later
/* The module of one process's generated code. Its offsets are an address and a generation. */
#pragma once

#include "symbols/files/locate.h"
#include "symbols/space.h"

struct jit;

struct jit_place {
	struct frame frame;
	bool is_trampoline; /* one of CPython's, which stand for Python functions */
	bool at_edge;	    /* the function may have no frame yet, or none any more */
	bool has_eh_frame;
};

/* The space holds it until jit_leave(). A forked child still runs the code of `parent`. */
struct jit *jit_create(const struct space *space, struct jit *parent, uint64_t time);
void jit_leave(struct jit *jit);
/* Safe in any thread. */
struct jit_place jit_locate(struct jit *jit, uint64_t address, uint64_t time);
/* A copy of the .eh_frame of a frame's function, to be freed; or NULL. Safe in any thread. */
void *jit_copy_eh_frame(struct frame frame, size_t *size, uint64_t *offset_in_code,
			uint64_t *code_size);

/* A runtime announces its jitdump by mapping it. */
bool jit_is_dump(const char *path);
void jit_add_dump(struct jit *jit, const struct mapped_file *mapped);

/* Names the page in which the kernel runs the instructions that uprobes have displaced. */
void jit_set_uprobes(struct jit *jit, uint64_t start, uint64_t size);

/* If this is the program or library of a known runtime, how to make it name its code; or NULL. */
const char *jit_advice_for(const char *path);
void jit_set_advice(struct jit *jit, const char *advice);
