// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds, in DWARF, where a function was inlined. Those calls have no entry that could be probed. */
#pragma once

#include "base/buffer.h"
#include "symbols/probe/file.h"
#include "symbols/probe/name.h"

/*
 * Adds the first few functions that it was inlined into, and returns whether there were any. It
 * reads no more than about `most` bytes of .debug_info.
 */
bool probe_list_inliners(const struct probe_file *file, const struct probe_name *name,
			 enum name_match least, uint64_t most, struct buffer *text);
