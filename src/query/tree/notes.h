/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a reader of a tree should know about its selection: the calls, the wakers, the peak. */
#pragma once

#include "query/tree/tree.h"

/* For a tree whose totals are summed. False if cancelled. */
bool notes_add(struct tree *tree, const struct query *query);
