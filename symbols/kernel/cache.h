/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the running kernel's own names from one run to the next, because the kernel takes 50 ms and
 * more to print them. They tell where it lies in memory, so the file is the user's alone.
 */
#pragma once

#include "symbols/elf/symtab.h"

/* The kernel without its modules. */
struct kernel_image {
	struct symtab names;	     /* sorted */
	uint64_t text, stext, etext; /* the symbols _text, _stext and _etext */
};

/* Identifies this boot, from the open /proc/kallsyms. It is 0 if that hides its addresses. */
uint64_t kernel_cache_key(int kallsyms);
/* False, with the image untouched, unless a whole, private file has that key. */
bool kernel_cache_load(struct kernel_image *image, uint64_t key);
/* Does nothing where there is no place for it. */
void kernel_cache_save(const struct kernel_image *image, uint64_t key);
