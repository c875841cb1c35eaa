// SPDX-License-Identifier: GPL-2.0-or-later
/* The Health view's rows about wakers and timed calls. */
#include "query/calls.h"
#include "query/health/checks.h"
#include "query/intervals.h"

enum {
	UNTIMED_PERCENT = 1 /* of a function's calls: enough to move its p99 */
};

static bool checks_add_wakers(struct checks *checks)
{
	const struct profile *profile = checks->query->profile;
	const char *why_not = intervals_why_no_wakers(profile);
	uint64_t ended = 0, known = 0;
	struct interval_scan intervals;

	if (!checks->summary.has_waits)
		return true;
	if (why_not) {
		checks_add(checks, 0, (struct check){ .name = "Wakers", .detail = why_not });
		return true;
	}
	interval_scan_init(&intervals, checks->query, INTERVALS_WAITS | INTERVALS_WAKERS);
	for (const struct whole_interval *wait; (wait = interval_scan_next(&intervals));) {
		ended += wait->waker.known || (!wait->is_open && wait->slice.wait != WAIT_CPU);
		known += wait->waker.known;
	}
	checks_add(
		checks, 0,
		(struct check){
			.name = "Wakers",
			.detail =
				intervals_why_some_lack_wakers(profile)
					?: "Waits whose waker is known, of those that a wakeup ended.",
			.type = CELL_COUNT,
			.value = cell_count(known),
			.share = cell_percent(known, ended) });
	return interval_scan_finish(&intervals);
}

static void checks_add_function(struct checks *checks, const struct timed_function *function)
{
	checks_add(checks, 0,
		   (struct check){ .name = sheet_printf(checks->sheet, "Calls of %s",
							function->site.function),
				   .detail = function->problem ? sheet_printf(checks->sheet,
									      "No longer timed: %s",
									      function->problem)
							       : NULL,
				   .type = CELL_COUNT,
				   .value = cell_count(function->calls) });
	if (function->untimed)
		checks_add(
			checks, 1,
			(struct check){
				.name = "untimed",
				.detail =
					"Their return was not seen, so the percentiles lack them.",
				.type = CELL_COUNT,
				.value = cell_count(function->untimed),
				.share = cell_percent(function->untimed, function->calls),
				.warns = function->untimed * 100 >=
					 function->calls * UNTIMED_PERCENT });
	if (function->probe_hits)
		checks_add(checks, 1,
			   (struct check){
				   .name = "probes' cost",
				   .detail = "Time taken from the target, as a share of one core.",
				   .type = CELL_DURATION,
				   .value = { .count = function->probe_cost,
					      .set = true,
					      .estimate = true },
				   .share = cell_percent(function->probe_cost,
							 checks->summary.elapsed) });
}

bool checks_add_intervals(struct checks *checks)
{
	CLEANUP(call_table_deinit) struct call_table table = { 0 };

	if (!checks_add_wakers(checks) || !call_table_build(&table, checks->query))
		return false;
	vec_for_each(function, &table.functions)
		checks_add_function(checks, function);
	return true;
}
