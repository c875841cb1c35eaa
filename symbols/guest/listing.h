/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A guest's names from a file: a copy of its /proc/kallsyms, a System.map, or a vmlinux. */
#pragma once

#include "base/error.h"
#include "symbols/guest/slide.h"

/* Either way, `names->table` needs symtab_deinit(). */
bool guest_listing_read(const char *path, struct guest_names *names, struct error *err);
