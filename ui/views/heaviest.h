// SPDX-License-Identifier: GPL-2.0-or-later
/* The heaviest stack through a function. */
#pragma once

#include "query/tree/tree.h"

/* The node of the label with this id that weighs most, then its callers up to the root. */
struct sheet *heaviest_sheet(const struct tree *tree, uint64_t id);
