// SPDX-License-Identifier: GPL-2.0-or-later
/* The optional parts of a perf.data's header, which perf calls features. */
#pragma once

#include "capture/perfdata/header.h"

enum {
	PERFDATA_FEATURE_BUILD_IDS = 2
};

bool perfdata_feature_is_wanted(uint64_t feature);
/* Takes what it can from a wanted one. */
void perfdata_feature_read(struct perfdata_header *header, uint64_t feature, struct cursor bytes);
/* Gives a mapping that has no build id the one that the header has for its path, if any. */
void perfdata_feature_identify(const struct perfdata_header *header, struct mapping *mapping);
