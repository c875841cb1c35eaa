// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/summary.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "query/frames.h"
#include "query/scan/cache.h"
#include "query/scan/scan.h"
#include "query/tree/self_time.h"
#include "query/views/times.h"

/* Less CPU time than either of these may lack samples by chance. */
enum {
	UNEXPLAINED_PERCENT = 15,
	UNEXPLAINED_SAMPLES = 50
};

/* Makes the text printable, and cuts it to fit at the end of a character. */
static void summary_copy(char *to, size_t size, const char *raw)
{
	AUTO_FREE char *text = text_printable(raw);
	size_t length = strnlen(text, size - 1);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	memcpy(to, text, length);
	to[length] = '\0';
}

static void summary_describe(struct summary *summary, const struct query *query)
{
	const struct profile *profile = query->profile;
	struct run_row run = query_run(profile);
	struct event_row event = query_event_row(profile, summary->event = query_event(query));

	summary_copy(summary->target, sizeof(summary->target), query_run_text(profile, run.target));
	summary_copy(summary->backend, sizeof(summary->backend),
		     query_run_text(profile, run.backend));
	summary_copy(summary->event_name, sizeof(summary->event_name),
		     query_is_wall(query) ? query_event_name(profile, summary->event)
					  : query_run_text(profile, event.name));
	summary->run_flags = run.flags;
	summary->exit_status = run.exit_status;
	summary->type = query_event_type(query);
	summary->window = query_window(query);
	summary->elapsed = summary->window.to - summary->window.from;
	summary->has_waits = query_events_of_type(profile, &event_type_off_cpu);
	summary->is_exact = summary->type->is_interval ||
			    (summary->type->unit == UNIT_BYTES && event.period == 1);
	if (summary->type == &event_type_faults)
		snprintf(summary->rate, sizeof(summary->rate), "from page faults");
	else if (summary->type->unit == UNIT_BYTES && summary->is_exact)
		snprintf(summary->rate, sizeof(summary->rate), "every block");
	if (*summary->rate || summary->is_exact || event.flags & EVENT_MEMBER)
		return;
	if (event.frequency)
		snprintf(summary->rate, sizeof(summary->rate), "%llu Hz",
			 (unsigned long long)event.frequency);
	else if (event.period)
		snprintf(summary->rate, sizeof(summary->rate), "every %s",
			 unit_text(summary->type->unit, event.period).text);
}

static const char *summary_find_advice(const struct profile *profile, const char *path)
{
	for (size_t i = profile->segments.count; i--;) {
		const struct segment *segment = profile->segments.at[i];

		vec_for_each(module, &segment->rows.modules)
			if (!strcmp(segment_text(segment, module->path), path))
				return segment_text(segment, module->advice);
	}
	return "";
}

/* `unnamed` has the amount of each module, by the address of its path. */
static void summary_advise(struct summary *summary, const struct profile *profile,
			   const struct paths *paths, const struct map *unnamed)
{
	const char *path = "";

	vec_for_each(site, &paths->sites)
		if (map_get(unnamed, (uintptr_t)site->module) > map_get(unnamed, (uintptr_t)path))
			path = site->module;

	const char *advice = summary_find_advice(profile, path);
	AUTO_FREE char *text = mem_printf("%s: %s", site_module_name(path), advice);

	summary_copy(summary->advice, sizeof(summary->advice), *advice ? text : "");
}

/* Frame-pointer stacks cannot be checked. They count as incomplete; if most are, no share is given.
 */
static void summary_count_complete(struct summary *summary)
{
	uint64_t complete = summary->ends[STACK_END_COMPLETE];
	uint64_t unchecked = summary->ends[STACK_END_UNCHECKED];

	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		summary->cut += stack_end_is_cut(end) ? summary->ends[end] : 0;

	uint64_t checked = complete + summary->cut;

	summary->complete_percent =
		checked > unchecked ? 100.0 * (double)complete / (double)(checked + unchecked) : -1;
}

static bool site_is_unsampled(const struct site *site)
{
	return *site->function == '[' && !strcmp(site->function, UNSAMPLED_FUNCTION);
}

static bool summary_count_samples(struct summary *summary, const struct query *query)
{
	CLEANUP(map_deinit) struct map unnamed = { 0 };
	/* Blocks differ so much in size that their number says little. */
	bool by_weight = summary->type->unit == UNIT_BYTES;
	uint64_t unnamed_weight = 0;
	struct scan scan;

	scan_init(&scan, query, SCAN_MERGED | SCAN_PATHS);
	while (scan_next_segment(&scan)) {
		const uint8_t *end_of = cache_of(scan.segment)->end_of.at;
		const struct paths *paths = scan.paths;

		summary->weight += scan_count_stacks(&scan);
		vec_for_each(stack, &scan.stacks) {
			const struct site *site =
				&paths->sites.at[paths->nodes.at[scan.path_of[*stack]].site];
			uintptr_t module = (uintptr_t)site->module;
			uint64_t samples = scan.stack_sums.at[*stack].samples;
			uint64_t weight = scan.stack_sums.at[*stack].weight;

			summary->samples += samples;
			if (site_is_unsampled(site)) {
				summary->short_samples += samples;
				continue;
			}
			summary->ends[end_of[*stack]] += samples;
			if (frames_lack_name(query->filter->frames, site)) {
				summary->unnamed += samples;
				unnamed_weight += weight;
				map_put(&unnamed, module,
					map_get(&unnamed, module) + (by_weight ? weight : samples));
			}
		}
		scan_trim_paths(&scan);
	}
	summary_count_complete(summary);
	summary->unnamed_percent =
		by_weight ? 100.0 * (double)unnamed_weight / (double)MAX(summary->weight, 1)
			  : summary_percent(summary, summary->unnamed);
	if (summary->unnamed_percent >= SUMMARY_UNNAMED_PERCENT)
		summary_advise(summary, query->profile, scan.paths, &unnamed);
	return scan_finish(&scan);
}

/* Each call counts once, whatever its slices, and nested calls add no time. */
static bool summary_count_calls(struct summary *summary, const struct query *query)
{
	CLEANUP(self_times_deinit) struct self_times self_times = { 0 };
	struct interval_scan intervals;

	interval_scan_init(&intervals, query, INTERVALS_CALLS);
	for (const struct whole_interval *call; (call = interval_scan_next(&intervals));) {
		uint32_t root = call->path;

		while (root >= STACK_ROOTS)
			root = intervals.scan.paths->nodes.at[root].parent;
		summary->samples++;
		summary->ends[root]++;
		summary->weight += self_times_add(&self_times, call);
	}
	summary_count_complete(summary);
	return interval_scan_finish(&intervals);
}

bool summary_takes_loss(const struct filter *filter, const struct loss_row *loss)
{
	return loss->cause == LOSS_DAMAGE || loss->cause == LOSS_ALLOCATIONS ||
	       loss->cause >= LOSS_ALLOC_RATE ||
	       (filter_takes_time(filter, loss->time) &&
		(loss->cpu == CPU_NONE || filter_takes_cpu(filter, loss->cpu)));
}

static void summary_read_segment(struct summary *summary, const struct filter *filter,
				 const struct segment *segment, uint64_t *covered)
{
	vec_for_each(loss, &segment->rows.losses)
		if (summary_takes_loss(filter, loss))
			summary->losses[loss->cause] += loss->count;
	if (!times_reach(filter, segment))
		return;
	vec_for_each(row, &segment->rows.usage) {
		uint64_t overlap = filter_overlap(filter, row->time, row->span);

		*covered += overlap;
		summary->own_cpu += times_part(filter, row->own_cpu, row->time, row->span);
		if (overlap)
			summary->own_memory = MAX(summary->own_memory, row->own_memory);
	}
}

/* Xen gives a domain's time as one figure, and nothing about its waits. */
static bool summary_is_of_domain(const struct summary *summary)
{
	return !strcmp(summary->backend, "xen");
}

static void summary_read(struct summary *summary, const struct query *query)
{
	struct times times = times_of(query);
	struct filter filter = times_filter(query);
	uint64_t covered = 0;

	vec_for_each(segment, &query->profile->segments)
		summary_read_segment(summary, &filter, *segment, &covered);
	for (enum loss_cause cause = 0; loss_is_of_samples(cause); cause++)
		summary->lost += summary->losses[cause];
	summary->lost_of_event = summary->lost;
	if (summary->type == &event_type_calls)
		summary->lost_of_event = summary->losses[LOSS_PROBES];
	else if (summary->type->unit == UNIT_BYTES)
		summary->lost_of_event = summary->losses[LOSS_ALLOCATIONS];
	summary->is_thinned = summary->type->unit == UNIT_BYTES && summary->is_exact &&
			      (summary->losses[LOSS_ALLOC_RATE] ||
			       (summary->type->is_level && summary->losses[LOSS_LIVE_RATE]));
	if (summary->is_thinned) {
		summary->is_exact = false;
		snprintf(summary->rate, sizeof(summary->rate), "thinned at random");
	}
	summary->cost_percent = covered && summary->own_memory
					? 100.0 * (double)summary->own_cpu / (double)covered
					: -1;
	summary->has_times = times.known;
	if (!times.known)
		return;

	uint64_t span = covered && !times.estimated ? covered : MAX(summary->elapsed, 1);
	uint64_t busy = times.user + times.kernel;

	summary->user = times.user;
	summary->kernel = times.kernel;
	summary->times_are_estimates = times.estimated > busy / 100;
	summary->unsampled_kernel = summary->run_flags & RUN_NO_KERNEL ? times.kernel : 0;
	summary->cores_busy = (double)busy / (double)span;
	summary->mostly_blocked = !summary_is_of_domain(summary) &&
				  !(summary->run_flags & (RUN_SYSTEM_WIDE | RUN_BUSY_CHILDREN)) &&
				  !filter_picks_tasks(query->filter) &&
				  !filter_calls_term(query->filter) && span >= 200 * MSEC &&
				  busy < span / 2 && busy + times_runnable(query) < span / 2;
}

static PRINTF(2, 3) void summary_warn(struct summary *summary, const char *format, ...)
{
	va_list args;

	if (summary->warning_count == SUMMARY_WARNINGS_MAX)
		return;
	va_start(args, format);
	vsnprintf(summary->warnings[summary->warning_count++], sizeof(summary->warnings[0]), format,
		  args);
	va_end(args);
}

double summary_percent(const struct summary *summary, uint64_t samples)
{
	return summary_real_samples(summary)
		       ? 100.0 * (double)samples / (double)summary_real_samples(summary)
		       : 0;
}

double summary_short_tasks_percent(const struct summary *summary)
{
	return summary->weight ? 100.0 * (double)summary->short_weight / (double)summary->weight
			       : 0;
}

double summary_lost_percent(const struct summary *summary)
{
	uint64_t taken = summary->taken + summary->lost;

	return taken ? 100.0 * (double)summary->lost / (double)taken : 0;
}

/* Losses belong to no task or event, so they are set against all the samples of the window. */
static bool summary_count_taken(struct summary *summary, const struct query *query)
{
	struct filter window = { .from = query->filter->from, .to = query->filter->to };
	struct query all = *query;
	struct scan scan;

	all.filter = &window;
	scan_init(&scan, &all, SCAN_ALL_EVENTS | SCAN_MERGED);
	/* These have losses of their own. */
	scan.events &= ~(query_events_of_type(query->profile, &event_type_calls) |
			 query_events_of_type(query->profile, &event_type_alloc));
	while (scan_next_segment(&scan))
		while (scan_next(&scan))
			summary->taken += scan.samples;
	return scan_finish(&scan);
}

static bool summary_weigh_short_tasks(struct summary *summary, const struct query *query)
{
	struct scan scan;

	scan_init(&scan, query, SCAN_MERGED | SCAN_PATHS);
	while (scan_next_segment(&scan)) {
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			uint32_t site = scan.paths->nodes.at[scan.path_of[sample->stack]].site;

			if (site_is_unsampled(&scan.paths->sites.at[site]))
				summary->short_weight += scan.weight;
		}
		scan_trim_paths(&scan);
	}
	return scan_finish(&scan);
}

/*
 * A clock's samples add up to the CPU time. Those of a recording of format 1.0 do not where tasks
 * were short, and nothing in it says so.
 */
static void summary_compare_with_clock(struct summary *summary, const struct query *query)
{
	uint64_t cpu_time = summary->user + summary->kernel;
	uint64_t missing = sub_or_zero(cpu_time, summary->weight);

	if (summary->type->on_cpu && summary->type->unit == UNIT_NANOSECONDS &&
	    event_name_modes(summary->event_name) == (EVENT_MODE_USER | EVENT_MODE_KERNEL) &&
	    !(summary->run_flags & (RUN_NO_KERNEL | RUN_SYSTEM_WIDE)) && !summary->lost &&
	    !filter_picks_samples(query->filter) && summary->samples &&
	    missing > MAX(cpu_time / 100 * UNEXPLAINED_PERCENT,
			  UNEXPLAINED_SAMPLES * (summary->weight / summary->samples)))
		summary->unexplained = missing;
}

bool summary_misses_kernel(const struct summary *summary)
{
	return summary->unsampled_kernel > MAX((summary->user + summary->kernel) / 5, 20 * MSEC) &&
	       summary->type->on_cpu;
}

/* Reading debug info takes a moment at the start, however cheap the rest is. */
bool summary_costs_much(const struct summary *summary)
{
	return summary->cost_percent >= SUMMARY_COST_PERCENT * MAX(summary->cores_busy, 1) &&
	       summary->elapsed >= 5 * SEC;
}

static void summary_add_warnings(struct summary *summary)
{
	uint64_t cpu_time = summary->user + summary->kernel;

	if (summary->losses[LOSS_DAMAGE])
		summary_warn(summary, "damaged recording");
	if (summary_lost_percent(summary) >= SUMMARY_LOST_PERCENT)
		summary_warn(summary, "%.1f%% lost", summary_lost_percent(summary));
	if (summary->losses[LOSS_PROBES])
		summary_warn(summary, "probe hits lost");
	if (summary->losses[LOSS_ALLOCATIONS])
		summary_warn(summary, "allocations lost");
	if (summary->losses[LOSS_HEAPS_UNSEEN] && summary->type->unit == UNIT_BYTES)
		summary_warn(summary, "some memory is not seen");
	if (summary->is_thinned)
		summary_warn(summary, "estimated, not exact");
	if (summary->losses[LOSS_WAKEUPS])
		summary_warn(summary, "wakeups lost");
	if (summary->losses[LOSS_THROTTLED])
		summary_warn(summary, "rate throttled");
	if (summary_percent(summary, summary->cut) >= SUMMARY_CUT_PERCENT)
		summary_warn(summary, "%.0f%% of stacks cut",
			     summary_percent(summary, summary->cut));
	if (summary->unnamed_percent >= SUMMARY_UNNAMED_PERCENT)
		summary_warn(summary, "%.0f%% without names", summary->unnamed_percent);
	if (summary_short_tasks_percent(summary) >= SUMMARY_SHORT_TASKS_PERCENT)
		summary_warn(summary, "%.0f%% in short tasks, not sampled",
			     summary_short_tasks_percent(summary));
	if (summary->unexplained)
		summary_warn(summary, "%.0f%% of CPU time has no samples",
			     100.0 * (double)summary->unexplained / (double)cpu_time);
	if (summary_misses_kernel(summary))
		summary_warn(summary, "%.0f%% in the kernel, not sampled",
			     100.0 * (double)summary->unsampled_kernel / (double)cpu_time);
	if (summary->samples && summary_real_samples(summary) < SUMMARY_FEW_SAMPLES &&
	    !summary->is_exact && !summary->type->is_level)
		summary_warn(summary, "few samples");
	if (summary_costs_much(summary))
		summary_warn(summary, "high cost");
}

bool summary_build(struct summary *summary, const struct query *query)
{
	*summary = (struct summary){ 0 };
	summary_describe(summary, query);
	if (!(summary->type == &event_type_calls ? summary_count_calls
						 : summary_count_samples)(summary, query))
		return false;
	summary_read(summary, query);
	if (summary->lost && !summary_count_taken(summary, query))
		return false;
	if (summary->short_samples && !summary_weigh_short_tasks(summary, query))
		return false;
	summary_compare_with_clock(summary, query);
	summary_add_warnings(summary);
	return true;
}

char *summary_times(const struct summary *summary)
{
	if (!summary->has_times)
		return mem_strdup("");

	const char *mark = summary->times_are_estimates ? "~" : "";
	int digits = summary->cores_busy < 0.095 ? 2 : 1;

	if (summary_is_of_domain(summary))
		return mem_printf("%.*f cores busy: %s%s in the guest", digits, summary->cores_busy,
				  mark, text_duration(summary->user + summary->kernel).text);
	return mem_printf("%.*f cores busy: %s%s user, %s%s kernel%s", digits, summary->cores_busy,
			  mark, text_duration(summary->user).text, mark,
			  text_duration(summary->kernel).text,
			  summary->mostly_blocked ? ", mostly blocked" : "");
}
