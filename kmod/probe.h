/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function attached to a tracepoint. Few tracepoints are exported, so they are found by name. */
#ifndef SAMPLETOP_PROBE_H
#define SAMPLETOP_PROBE_H

#include <linux/tracepoint.h>

struct st_probe {
	struct tracepoint *tracepoint; /* NULL while detached */
	void *function;
	void *data; /* the function's first argument */
};

int st_probe_attach(struct st_probe *probe, struct tracepoint *tracepoint, void *function,
		    void *data);
/* For a tracepoint of the kernel proper. Fails with ENOENT if there is none of that name. */
int st_probe_attach_named(struct st_probe *probe, const char *name, void *function, void *data);

/*
 * Does nothing to a detached probe. Returns whether the function may still be running somewhere,
 * which tracepoint_synchronize_unregister() waits out.
 */
bool st_probe_detach(struct st_probe *probe);

#endif
