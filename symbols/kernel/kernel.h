// SPDX-License-Identifier: GPL-2.0-or-later
/* The host's kernel, its modules and its BPF programs, named from /proc/kallsyms. */
#pragma once

#include "symbols/symbols.h"

struct kernel;

struct kernel *kernel_create(struct symbols *symbols);
void kernel_destroy(struct kernel *kernel);
/* Whether the samples come from the build of the kernel that runs here. */
bool kernel_is_running(struct kernel *kernel);
