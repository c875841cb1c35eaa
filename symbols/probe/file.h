// SPDX-License-Identifier: GPL-2.0-or-later
/* A program or library in which functions may be probed. For one thread at a time. */
#pragma once

#include <sys/stat.h>

#include "symbols/elf/image.h"
#include "symbols/elf/symtab.h"

struct probe_file {
	int fd;
	char *path;
	struct stat status;
	struct layout layout;
	char *interpreter; /* its dynamic loader, or NULL */

	/* From probe_file_load(). */
	bool is_loaded;
	bool is_go, is_stripped;
	struct symtab aliases; /* every name, never sorted */
	struct symtab names;   /* one name an address */
};

/* Takes over the descriptor, which may be -1. NULL unless it is ELF for this architecture. */
struct probe_file *probe_file_create(int fd, const char *path);
void probe_file_destroy(struct probe_file *file);
/* Reads its names, from its debug file too, unless it has them. */
void probe_file_load(struct probe_file *file);
void probe_file_unload(struct probe_file *file);
/* A descriptor of its separate debug file, or -1. */
int probe_file_open_debug(const struct probe_file *file);

/* Copies the bytes at a link-time address, and returns how many there were. */
size_t probe_file_read(const struct probe_file *file, uint64_t address, void *bytes, size_t size);
/* The offset in the file of a link-time address. */
uint64_t probe_file_offset(const struct probe_file *file, uint64_t address);
/* Whether it calls dlopen or exec, so that code may come which is not there yet. */
bool probe_file_loads_code(const struct probe_file *file);
/* Whether the function at this address is an IFUNC, which only chooses the code that will run. */
bool probe_file_is_indirect(const struct probe_file *file, uint64_t address);
bool probe_file_is_system_library(const struct probe_file *file);
