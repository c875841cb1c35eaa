// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses which of a function's sites get probes. */
#pragma once

#include "base/error.h"
#include "symbols/probe/sites.h"

enum {
	PLAN_ANY_NUMBER = 1 << 20 /* of probes: they are uprobes */
};

struct probe_plan {
	struct probe_file *file;
	uint64_t entry; /* the first, which identifies the function in its file */
	struct probe_sites sites;
	bool learns; /* each new return address that its calls have is to get a probe too */
};

/* With at most `most` probes. Call probe_plan_deinit() anyway. */
bool probe_plan_init(struct probe_plan *plan, const struct probe_function *function, size_t most,
		     struct error *err);
void probe_plan_deinit(struct probe_plan *plan);
size_t probe_plan_count(const struct probe_plan *plan);
