/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines and inlined calls of a Go program that has no DWARF, from the runtime's own tables. */
#pragma once

#include "symbols/dwarf/debuginfo.h"
#include "symbols/elf/binary.h"

/* As debuginfo_lookup(). False unless it is such a program, and its inlined calls can be read. */
bool go_lines_lookup(struct binary *binary, const uint64_t *offsets, size_t count,
		     debuginfo_found *found, void *context);
