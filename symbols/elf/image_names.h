// SPDX-License-Identifier: GPL-2.0-or-later
/* The names in an ELF file's tables. */
#pragma once

#include "symbols/elf/image.h"
#include "symbols/elf/symtab.h"

/* Adds the functions of .symtab, .dynsym and MiniDebugInfo. Returns whether it is unstripped. */
bool image_names_add(Elf *elf, struct symtab *table);
/* Adds `name@plt` for each stub. The table must be sorted, and needs sorting again afterwards. */
void image_names_add_stubs(Elf *elf, int fd, enum arch arch, struct symtab *table);
