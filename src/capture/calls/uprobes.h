// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Defines uprobes in tracefs, for perf_event_open to open as tracepoints. A definition does nothing
 * until then, and then only in the tasks that it is opened on.
 *
 * The `uprobe` PMU needs no tracefs, but cannot be inherited: each fork reads the event's path
 * again, from the target's memory and with the target's privileges, and so the fork fails.
 */
#pragma once

#include "base/error.h"
#include "capture/perf_abi.h"
#include "symbols/probe/sites.h"

struct uprobes {
	int tracefs, definitions;
	char group[48];
	VEC(int) holders; /* one for each event that was defined, or -1 */
};

/* False if this user or kernel cannot have them. Call uprobes_deinit() anyway. */
bool uprobes_init(struct uprobes *uprobes, struct error *err);
/* Every event that was opened on them must be closed. It takes some 50 ms a definition. */
void uprobes_deinit(struct uprobes *uprobes);
/*
 * Defines one event for all these places in a file, and sets the type and config of `attr`.
 * `is_for_us` if it will be opened on this process.
 */
bool uprobes_define(struct uprobes *uprobes, const struct probe_file *file,
		    const struct probe_spots *spots, bool is_for_us, struct perf_event_attr *attr,
		    struct error *err);
