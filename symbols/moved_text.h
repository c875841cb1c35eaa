/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recognises a file's code that a process has copied onto anonymous or huge pages at the same
 * address, as `node --use-largepages=on` does. It looks like generated code, but keeps its names.
 */
#pragma once

#include "symbols/space.h"

typedef VEC(struct region) region_list;

/* Whether a region of a file still holds the file's code, now that other memory is mapped there. */
bool moved_text_is_at(const struct space *space, const struct region *region, uint32_t tid);
/* Finds the code that a live process moved before we saw it. The modules are not held. */
void moved_text_find(const struct space *space, uint32_t tid, region_list *found);
