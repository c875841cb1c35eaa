// SPDX-License-Identifier: GPL-2.0-or-later
/* The flags of the commands that can show source. The set takes a struct source_map. */
#pragma once

#include "cli/command.h"
#include "query/annotation/source_map.h"

extern const struct flag_set source_flags;
