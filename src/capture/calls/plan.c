// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A call ends at one of the function's own returns, unless it makes a tail call. Every call also
 * ends just after the instruction that made it, so probes in the callers can stand in for those on
 * returns: where there are tail calls, or more returns than breakpoints.
 */
#include "capture/calls/plan.h"

enum {
	CALLERS_MAX = 256
};

size_t probe_plan_count(const struct probe_plan *plan)
{
	size_t count = 0;

	for (size_t site = 0; site < SITE_KINDS; site++)
		count += plan->sites.of[site].count;
	return count;
}

bool probe_plan_init(struct probe_plan *plan, const struct probe_function *function, size_t most,
		     struct error *err)
{
	struct probe_sites *sites = &plan->sites;

	*plan = (struct probe_plan){ .file = function->file,
				     .entry = function->entries.at[0].address };
	probe_sites_find(sites, function);
	if (!sites->has_other_returns && probe_plan_count(plan) <= most)
		return true;

	size_t needed = probe_plan_count(plan) - sites->of[SITE_RETURN].count;

	if (needed >= most)
		return error_set(err, "it needs %zu hardware breakpoints, and %zu %s left for it",
				 needed + 1, most, most == 1 ? "is" : "are");
	probe_sites_add_callers(sites, function, MIN(most - needed, CALLERS_MAX));
	if (sites->has_other_returns && !sites->of[SITE_CALLER].count)
		probe_sites_follow_tail_calls(sites, function);
	if (!sites->has_other_returns && probe_plan_count(plan) <= most)
		return true;
	plan->learns = true;
	/* Go's calls are paired by their order, so each must end at just one probe. */
	if (probe_plan_count(plan) >= most || function->file->is_go)
		sites->of[SITE_RETURN].count = 0;
	return true;
}

void probe_plan_deinit(struct probe_plan *plan)
{
	probe_sites_deinit(&plan->sites);
}
