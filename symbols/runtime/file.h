/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks into the ELF file that holds a runtime. Addresses are link-time ones. */
#pragma once

#include "symbols/elf/image.h"

struct runtime_file {
	Elf *elf;	  /* NULL if the file cannot be read, and then nothing is found */
	const char *name; /* the last part of its path */
	bool is_program;  /* and no library */
};

/* The address of a symbol that the file exports, or 0. It reads only the dynamic symbols. */
uint64_t runtime_file_export(const struct runtime_file *file, const char *name);
/* The same among all its symbols. */
uint64_t runtime_file_symbol(const struct runtime_file *file, const char *name);
/* Calls `found` for each defined symbol with that prefix; twice if both tables have it. */
void runtime_file_symbols(const struct runtime_file *file, const char *prefix,
			  void (*found)(void *context, const char *name, uint64_t address,
					uint64_t size),
			  void *context);
/* The bytes that a section has there before relocation; zeros in .bss. */
bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *into, size_t size);
