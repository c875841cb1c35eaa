/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Handles of capstone, which any number of threads may each have their own of. */
#pragma once

#include <capstone.h>

#include "symbols/types.h"

/* False unless the architecture is x86-64 or arm64. cs_close() ends it. */
bool capstone_handle_open(enum arch arch, csh *handle);
