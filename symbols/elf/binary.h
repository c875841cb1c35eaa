// SPDX-License-Identifier: GPL-2.0-or-later
/* The modules that are ELF files, the vDSO among them. Their tables are read when first needed. */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "symbols/unwind/cfi.h"
#include "symbols/files/locate.h"
#include "symbols/module.h"
#include "symbols/elf/symtab.h"

struct binary {
	struct module module;
	struct layout layout;
	struct root *root;
	struct mapping mapping; /* the first, to find the file again */
	uint32_t tid;
	struct stat status;
	bool is_readable;
	bool is_rebuilt; /* `fd` is a copy from rebuild.h, which cannot be found again */
	bool is_from_memory;
	bool is_foreign; /* it could be opened, and is no ELF file */
	bool sought_runtime;
	const struct runtime_ops *runtime; /* of the runtime that it holds, or NULL */

	pthread_mutex_t file_lock; /* guards `fd`, and is taken last */
	int fd;			   /* -1 if descriptors were short */

	pthread_mutex_t lock; /* guards the rest */
	bool has_names, has_cfi[2];
	bool has_all_names; /* and not just the exported ones */
	struct symtab names;
	struct go_table *go;
	struct cfi *cfi[2];    /* by enum cfi_section */
	struct map rule_index; /* an offset to its index in `rules`, plus 1 */
	VEC(struct rule) rules;
};

/* The module for a mapping of a file or of the vDSO. One that cannot be read says why. */
struct binary *binary_get(struct symbols *symbols, const struct mapped_file *mapped);
/* Safe in any thread. */
void binary_preopen(struct symbols *symbols, const struct mapped_file *mapped);

/* NULL for other kinds. */
static inline struct binary *binary_of(struct module *module)
{
	return module->info.kind == MODULE_FILE || module->info.kind == MODULE_VDSO
		       ? (struct binary *)module
		       : NULL;
}

/* As module_file_open(). With `keep`, the file is in use, and may get a descriptor from the
 * reserve. */
int binary_descriptor(struct binary *binary, bool keep);
/* Whether a descriptor from module_file_open() still holds what was mapped. */
bool binary_is_intact(const struct binary *binary, int fd);
/* Copies the bytes at a link-time address, and returns how many there were. */
size_t binary_read(struct binary *binary, uint64_t address, void *bytes, size_t size);

struct binary_name {
	const char *name; /* mangled, or NULL */
	bool has_aliases, is_local;
};

/* What the symbol table calls the code at an offset. Safe in any thread. */
struct binary_name binary_name_at(struct binary *binary, uint64_t offset);
/* Searches all the symbols, so it is slow. Safe in any thread. */
bool binary_has_symbol(struct binary *binary, const char *name);

/* binary_tables.c. Safe in any thread. */
struct symbol binary_symbol(struct module *module, uint64_t offset);
struct rule binary_rule(struct binary *binary, uint64_t offset, bool after_call);
/* Whether the instruction before this address is a call, or may be. */
bool binary_follows_call(struct binary *binary, uint64_t address);
void binary_drop_tables(struct binary *binary);
