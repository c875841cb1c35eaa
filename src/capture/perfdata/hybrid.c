// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/hybrid.h"

#include "capture/events/pmu.h"

uint64_t perfdata_hybrid_pmu(const struct perfdata_event *event)
{
	if (event_is_generic(&event->attr))
		return event->attr.config >> PERF_PMU_TYPE_SHIFT;
	return event->name && pmu_is_core_type(event->name) ? event->attr.type : 0;
}

bool perfdata_hybrid_are_copies(const struct perfdata_event *a, const struct perfdata_event *b)
{
	const struct perf_event_attr *x = &a->attr, *y = &b->attr;

	if (!perfdata_hybrid_pmu(a) || !perfdata_hybrid_pmu(b) ||
	    perfdata_hybrid_pmu(a) == perfdata_hybrid_pmu(b) || x->freq != y->freq ||
	    x->exclude_user != y->exclude_user || x->exclude_kernel != y->exclude_kernel)
		return false;
	/* These need no names, which are lost with the end of a file. */
	if (event_is_generic(x) && event_is_generic(y))
		return x->type == y->type && (uint32_t)x->config == (uint32_t)y->config;
	return a->name && b->name && strchr(a->name, '/') && strchr(b->name, '/') &&
	       !strcmp(strchr(a->name, '/'), strchr(b->name, '/'));
}
