// SPDX-License-Identifier: GPL-2.0-or-later
/* What all kinds of module share, and the set of them. Private to symbols/. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "symbols/files/root.h"
#include "symbols/symbols.h"

struct module_ops {
	/* The raw name, or NULL with whatever is known of the extent. */
	struct symbol (*symbol)(struct module *module, uint64_t offset);
	/* Frees what the kind adds, but not the module itself. May be NULL. */
	void (*deinit)(struct module *module);
	/* symtab_identify() for a symbol that has a name. May be NULL. */
	void (*identify)(struct module *module, struct symbol *symbol,
			 struct declaration *declaration);
};

/* The first member of each kind's own struct. */
struct module {
	struct module_info info;
	const struct module_ops *ops;
	struct symbols *symbols;
	atomic_size_t holders;
	uint64_t key;	    /* in symbols->binaries, or 0 */
	uint64_t last_used; /* symbols->clock when it was last mapped */
	char *path, *advice;
	char build_id[2 * BUILD_ID_MAX + 1];
};

/* Any unwinding thread may add one. */
struct notices {
	pthread_mutex_t lock;
	VEC(char *) waiting;
	struct map given; /* by hash */
};

struct symbols {
	struct symbols_options options;
	VEC(struct module *) modules;
	struct map binaries; /* by the identity in their mappings */
	struct roots roots;
	struct preopen *preopen;
	atomic_long spare_descriptors;
	uint64_t clock; /* counts modules made and mapped */
	struct module *unknown;
	struct kernel *kernel;
	struct guests *guests;
	struct notices notices;
	struct python_sampler *python; /* of a live session, which owns it; or NULL */
	char *name;		       /* the last that module_symbol() gave */
};

/* A zeroed struct of `size` bytes that starts with a module. Nothing holds it yet. */
void *module_create(struct symbols *symbols, size_t size, const struct module_ops *ops,
		    enum module_kind kind, const char *path);
void module_destroy(struct module *module);
void module_set_build_id(struct module *module, const uint8_t *bytes, size_t size);
/* Adds the flags, and says why. */
void module_advise(struct module *module, unsigned flags, const char *format, ...) PRINTF(3, 4);
void module_clear_advice(struct module *module);
