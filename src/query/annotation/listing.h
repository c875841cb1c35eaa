// SPDX-License-Identifier: GPL-2.0-or-later
/* What an annotation knows of its function's code, before that is laid out in rows. */
#pragma once

#include "query/annotation/annotation.h"
#include "symbols/elf/reopened.h"
#include "symbols/disasm/disassembly.h"

/* A line of a function. Equal places are one object, and so are their equal strings. */
struct place {
	const char *function, *file;
	uint32_t line;
	const struct place *caller; /* into which it is inlined, or NULL */
};

/* An address that the profile has, with its selected samples. */
struct spot {
	uint64_t address;
	const struct place *place;
	struct figures figures;
	struct callee callee; /* the one that most samples were taken under */
	uint64_t callee_weight;
};

/* An instruction. Where the code is not available, each spot stands for one. */
struct operation {
	uint64_t address, target;
	const char *text, *undecoded;
	const char *target_name;   /* of the function that holds the target, or NULL */
	uint64_t target_start;	   /* 0 if that is in another module */
	const struct place *place; /* or NULL */
	uint8_t size, flow;
};

/* One symbol's code: the function itself, or another that it is inlined into. */
struct body {
	const char *name, *build_id;
	uint64_t start, size;
	enum arch arch;
	bool in_file; /* the module's file has this very code */
	bool decoded;
	VEC(struct operation) operations;
	VEC(struct spot) spots; /* by address */
	uint64_t weight;
};

struct listing {
	const char *function, *module;
	VEC(struct body *) bodies;
	struct figures figures;
	uint64_t whole;

	enum module_kind kind;
	const char *advice; /* the module's */
	uint32_t user;	    /* as in struct module_row */
	bool intel;
	struct reopened *file; /* or NULL */
	const char *file_id;   /* the build id that it was last opened with, or NULL */

	struct map names; /* of the module's sampled functions, by listing_code_key() */
	struct map texts, places, body_index;
	struct arena arena;
};

struct listing *listing_create(const char *function, const char *module);
void listing_destroy(struct listing *listing);
/* These last as long as the listing. */
const char *listing_text(struct listing *listing, const char *text);
const struct place *listing_place(struct listing *listing, struct place place);
uint64_t listing_code_key(const char *build_id, uint64_t start);
/* The body with this one's build id and start, which is added if there is none. */
struct body *listing_body(struct listing *listing, struct body body);

/* tally.c: finds the bodies, and their spots in the selection. False if cancelled. */
bool listing_tally(struct listing *listing, const struct query *query);
/* Gives a body its operations. */
void listing_decode(struct listing *listing, struct body *body, const struct profile *profile);

static inline void figures_add(struct figures *sum, const struct figures *part)
{
	sum->samples += part->samples;
	sum->self += part->self;
	sum->calls += part->calls;
}
