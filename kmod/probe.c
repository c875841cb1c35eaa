// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/string.h>

#include "probe.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void match(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

int st_probe_attach(struct st_probe *probe, struct tracepoint *tracepoint, void *function,
		    void *data)
{
	int err = tracepoint_probe_register(tracepoint, function, data);

	if (!err)
		*probe = (struct st_probe){ tracepoint, function, data };
	return err;
}

int st_probe_attach_named(struct st_probe *probe, const char *name, void *function, void *data)
{
	struct search search = { .name = name };

	for_each_kernel_tracepoint(match, &search);
	return search.found ? st_probe_attach(probe, search.found, function, data) : -ENOENT;
}

bool st_probe_detach(struct st_probe *probe)
{
	if (!probe->tracepoint)
		return false;
	tracepoint_probe_unregister(probe->tracepoint, probe->function, probe->data);
	probe->tracepoint = NULL;
	return true;
}
