// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/health/health.h"

#include <math.h>

#include "base/clock.h"
#include "query/health/checks.h"
#include "query/views/times.h"

static const struct {
	const char *name, *detail;
} causes[LOSS_COUNT] = {
	[LOSS_RING_FULL] = { "ring buffer full",
			     "Lower -F, or allow more locked memory (ulimit -l)." },
	[LOSS_POOL_FULL] = { "unwinding fell behind", "Lower -F, or use --call-graph fp." },
	[LOSS_SAMPLER] = { "module missed a tick",
			   "The kernel module could not take a sample at that moment." },
	[LOSS_STACK_SHED] = { "Stacks dropped",
			      "These samples were kept without their callers; lower -F." },
	[LOSS_TASK_RECORDS] = { "Task records lost", "Short-lived processes may lack names." },
	[LOSS_THROTTLED] = { "Throttled",
			     "The kernel lowered the sampling rate this many times; lower -F." },
	[LOSS_DAMAGE] = { "Damaged", "This much of the recording could not be read." },
	[LOSS_PROBES] = { "Lost probe hits", "Each leaves one call uncounted or untimed." },
	[LOSS_ALLOCATIONS] = { "Lost allocations",
			       "A lost allocation is missing from the totals, and a lost free looks like a leak." },
	[LOSS_WAKEUPS] = { "Lost wakeups", "These waits have no waker." },
	[LOSS_ALLOC_RATE] = { "Allocations thinned",
			      "Times that their rate was lowered. Weights make up for it." },
	[LOSS_LIVE_RATE] = { "Live blocks thinned",
			     "Their table was full. Weights make up for it." },
	[LOSS_HEAPS_UNSEEN] = { "Heaps not seen",
				"Processes that alloc and live miss, wholly or mostly." },
};

static void health_add_samples(struct checks *checks)
{
	const struct summary *summary = &checks->summary;
	bool measured = summary->is_exact;
	uint64_t samples = summary_real_samples(summary);
	bool few = samples < SUMMARY_FEW_SAMPLES && !measured;
	const char *remedy = summary->type->unit == UNIT_BYTES
				     ? "give --alloc a smaller number of bytes"
				     : "run longer, or raise -F";
	const char *detail = summary->type->accuracy ?: "Every allocation was recorded.";

	if (summary->type->unit == UNIT_BYTES && summary_misses_allocations(summary))
		detail = "Every allocation that was seen was recorded.";
	/* Two standard deviations of a share of 10%. */
	if (!measured && samples >= 40)
		detail = sheet_printf(
			checks->sheet, "%sA 10%% share has a margin of error of %#.2g points.",
			few ? sheet_printf(checks->sheet, "Too few: %s. ", remedy) : "",
			60 / sqrt((double)samples));
	else if (!measured && samples)
		detail = sheet_printf(checks->sheet, "Too few to draw conclusions: %s.", remedy);
	else if (!measured)
		detail = "None yet: the target has hardly run, or no sample passes the filters.";
	checks_add(checks, 0,
		   (struct check){ .name = "Samples",
				   .detail = detail,
				   .type = CELL_COUNT,
				   .value = cell_count(samples),
				   .warns = few && !summary->type->is_level });
}

/* Counts only the samples of the time that has readings, since the newest are ahead of those. */
static bool health_add_rate(struct checks *checks)
{
	uint64_t asked = query_event_row(checks->query->profile, checks->summary.event).frequency;
	struct filter filter = *checks->query->filter;
	struct query query = *checks->query;
	struct times times = times_read(&query);
	struct summary read;

	if (!asked || checks->summary.type->is_interval || !times.known ||
	    filter_picks_samples(&filter))
		return true;
	/* A thread has no reading while it does not run, but it has no samples then either. */
	filter.to = times.covered.to;
	query.filter = &filter;
	if (query_run(query.profile).flags & RUN_ENDED || filter.to >= checks->summary.window.to)
		read = checks->summary;
	else if (!summary_build(&read, &query))
		return false;

	uint64_t sampled_time = read.user + read.kernel - read.unsampled_kernel;

	if (sampled_time < 50 * MSEC)
		return true;

	double rate = (double)summary_real_samples(&read) * 1e9 / (double)sampled_time;

	checks_add(checks, 0,
		   (struct check){ .name = "True rate",
				   .detail = sheet_printf(
					   checks->sheet,
					   "Samples per second of CPU time; %s was requested.",
					   read.rate),
				   .type = CELL_NUMBER,
				   .unit = "Hz",
				   .value = { .number = rate,
					      .set = true,
					      .estimate = read.times_are_estimates },
				   .share = cell_number(100 * rate / (double)asked) });
	return true;
}

static void health_add_short_tasks(struct checks *checks)
{
	const struct summary *summary = &checks->summary;
	double percent = summary_short_tasks_percent(summary);

	if (summary->unexplained)
		checks_add(
			checks, 0,
			(struct check){
				.name = "CPU time with no samples",
				.detail =
					"Often tasks shorter than a period. Record again before comparing an older recording.",
				.type = CELL_DURATION,
				.value = cell_count(summary->unexplained),
				.share = cell_percent(summary->unexplained,
						      summary->user + summary->kernel),
				.warns = true });
	if (summary->run_flags & RUN_FAST_CLOCK)
		checks_add(
			checks, 0,
			(struct check){
				.name = "Faster clock",
				.detail =
					"Short tasks were sampled up to ten times as often, which adds to their CPU time." });
	if (!summary->short_samples)
		return;
	checks_add(
		checks, 0,
		(struct check){
			.name = "Short tasks, not sampled",
			.detail =
				summary->run_flags & RUN_MODULE_POSSIBLE
					? "They ended before their next sample. Raise -F, use -a as root, or load the module."
					: "They ended before their next sample. Raise -F, or use -a as root.",
			.type = cell_type_of(summary->type->unit),
			.value = cell_count(summary->short_weight),
			.share = cell_number(percent),
			.warns = percent >= SUMMARY_SHORT_TASKS_PERCENT });
}

static void health_add_kernel(struct checks *checks)
{
	const struct summary *summary = &checks->summary;

	if (!(summary->run_flags & RUN_NO_KERNEL))
		return;
	checks_add(
		checks, 0,
		(struct check){
			.name = "Kernel, not sampled",
			.detail =
				"Run as root, with no :u on the event, to see the kernel's functions.",
			.type = CELL_DURATION,
			.value = { .count = summary->kernel,
				   .set = summary->has_times,
				   .estimate = summary->times_are_estimates },
			.share = cell_percent(summary->kernel, summary->user + summary->kernel),
			.warns = summary_misses_kernel(summary) });
}

static void health_add_cpu(struct checks *checks, uint32_t depth, uint32_t cpu, struct check check)
{
	const char *number = sheet_printf(checks->sheet, "%u", cpu);

	check.name = sheet_printf(checks->sheet, "CPU %u", cpu);
	checks_add(checks, depth, check)->narrowing =
		(struct narrowing){ .kind = FILTER_CPU, .value = number };
}

static void health_add_cause(struct checks *checks, enum loss_cause cause)
{
	const struct summary *summary = &checks->summary;
	bool of_samples = loss_is_of_samples(cause);
	uint64_t count = summary->losses[cause];
	VEC(uint64_t) by_cpu = { 0 };

	if (!count)
		return;
	checks_add(checks, of_samples,
		   (struct check){ .name = causes[cause].name,
				   .detail = causes[cause].detail,
				   .type = cause == LOSS_DAMAGE ? CELL_SIZE : CELL_COUNT,
				   .value = cell_count(count),
				   .share = cell_percent(
					   count, of_samples ? summary->taken + summary->lost : 0),
				   .warns = cause >= LOSS_THROTTLED });
	vec_for_each(segment, &checks->query->profile->segments) {
		vec_for_each(loss, &(*segment)->rows.losses) {
			if (loss->cause != cause || loss->cpu == CPU_NONE ||
			    !summary_takes_loss(checks->query->filter, loss))
				continue;
			vec_extend(&by_cpu, sub_or_zero(loss->cpu + 1U, by_cpu.count));
			by_cpu.at[loss->cpu] += loss->count;
		}
	}
	for (uint32_t cpu = 0; cpu < by_cpu.count; cpu++)
		if (by_cpu.at[cpu])
			health_add_cpu(checks, of_samples + 1, cpu,
				       (struct check){ .type = CELL_COUNT,
						       .value = cell_count(by_cpu.at[cpu]) });
	vec_free(&by_cpu);
}

static void health_add_losses(struct checks *checks)
{
	double percent = summary_lost_percent(&checks->summary);
	bool warns = percent >= SUMMARY_LOST_PERCENT;

	checks_add(checks, 0,
		   (struct check){
			   .name = "Lost samples",
			   .detail = warns ? "Busy periods are under-represented in the profile."
					   : NULL,
			   .type = CELL_COUNT,
			   .value = cell_count(checks->summary.lost),
			   .share = cell_number(percent),
			   .warns = warns });
	for (enum loss_cause cause = 0; cause < LOSS_COUNT; cause++)
		health_add_cause(checks, cause);
}

static void health_add_counters(struct checks *checks)
{
	const struct segment *run = profile_description(checks->query->profile);
	size_t count = run ? run->rows.counters.count : 0;
	AUTO_FREE struct count_row *sums = mem_alloc(count + 1, sizeof(*sums));
	bool has_heading = false;

	vec_for_each(segment, &checks->query->profile->segments) {
		if (!times_reach(checks->query->filter, *segment))
			continue;
		vec_for_each(row, &(*segment)->rows.counts) {
			if (row->counter < count &&
			    filter_overlap(checks->query->filter, row->time, row->span)) {
				sums[row->counter].enabled += row->enabled;
				sums[row->counter].running += MIN(row->running, row->enabled);
			}
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct counter_row *counter = &run->rows.counters.at[i];
		const struct count_row *sum = &sums[i];

		if (counter->leader != i || sum->running >= sum->enabled - sum->enabled / 100)
			continue;
		if (!has_heading)
			checks_add(
				checks, 0,
				(struct check){
					.name = "Multiplexed groups",
					.detail =
						"Each was counted for this share of the time; its counts are scaled up." });
		has_heading = true;
		checks_add(checks, 1,
			   (struct check){ .name = segment_text(run, counter->name),
					   .detail = sum->running ? NULL
						     : counter->problem
							     ? segment_text(run, counter->problem)
							     : "Not counted.",
					   .share = cell_percent(sum->running, sum->enabled),
					   .warns = !sum->running });
	}
}

static void sampler_add(struct sampler_row *sum, const struct sampler_row *row)
{
	sum->least = sum->calls ? MIN(sum->least, row->least) : row->least;
	sum->greatest = MAX(sum->greatest, row->greatest);
	sum->calls += row->calls;
	sum->total += row->total;
	sum->span += row->span;
}

static struct check health_check_sampler(struct sheet *sheet, const struct sampler_row *sum)
{
	return (struct check){
		.name = "Module's handler",
		.detail = sheet_printf(
			sheet, "Mean time of %s calls; the shortest took %s, the longest %s.",
			text_count(sum->calls).text, text_duration(sum->least).text,
			text_duration(sum->greatest).text),
		.type = CELL_DURATION,
		.value = cell_count(sum->total / sum->calls),
		.share = cell_percent(sum->total, sum->span),
	};
}

static void health_add_samplers(struct checks *checks)
{
	const struct filter *filter = checks->query->filter;
	VEC(struct sampler_row) by_cpu = { 0 };
	struct sampler_row all = { 0 };

	vec_for_each(segment, &checks->query->profile->segments) {
		vec_for_each(row, &(*segment)->rows.samplers) {
			if (!row->calls || row->cpu >= CPU_NONE ||
			    !filter_overlap(filter, row->time, row->span) ||
			    !filter_takes_cpu(filter, row->cpu))
				continue;
			vec_extend(&by_cpu, sub_or_zero(row->cpu + 1, by_cpu.count));
			sampler_add(&by_cpu.at[row->cpu], row);
			sampler_add(&all, row);
		}
	}
	if (all.calls)
		checks_add(checks, 0, health_check_sampler(checks->sheet, &all))->flags &=
			~ROW_OPEN;
	for (uint32_t cpu = 0; all.calls && cpu < by_cpu.count; cpu++)
		if (by_cpu.at[cpu].calls)
			health_add_cpu(checks, 1, cpu,
				       health_check_sampler(checks->sheet, &by_cpu.at[cpu]));
	vec_free(&by_cpu);
}

static void health_add_cost(struct checks *checks)
{
	const struct summary *summary = &checks->summary;
	const struct profile *profile = checks->query->profile;
	const char *remedy = query_events_of_type(profile, &event_type_alloc)
				     ? " To reduce it, lower -F, or give --alloc more bytes."
				     : " To reduce it, lower -F.";

	if (summary->cost_percent >= 0) {
		checks_add(checks, 0,
			   (struct check){ .name = "Profiler's CPU time",
					   .detail = sheet_printf(
						   checks->sheet, "As a share of one core.%s",
						   summary_costs_much(summary) ? remedy : ""),
					   .type = CELL_DURATION,
					   .value = cell_count(summary->own_cpu),
					   .share = cell_number(summary->cost_percent),
					   .warns = summary_costs_much(summary) });
		checks_add(checks, 0,
			   (struct check){ .name = "Profiler's memory",
					   .detail = "Peak resident size.",
					   .type = CELL_SIZE,
					   .value = cell_count(summary->own_memory) });
	}
	if (profile->evicted_below)
		checks_add(checks, 0,
			   (struct check){
				   .name = "History dropped",
				   .detail = "The start of the run did not fit --memory or --keep.",
				   .type = CELL_DURATION,
				   .value = cell_count(profile->start) });
}

static void health_note(void *sheet, const char *notice)
{
	sheet_note(sheet, "%s", notice);
}

struct sheet *health_sheet(const struct query *query)
{
	struct checks checks;

	if (!checks_init(&checks, query))
		return NULL;
	health_add_samples(&checks);
	if (!health_add_rate(&checks) || !checks_add_code(&checks) ||
	    !checks_add_intervals(&checks)) {
		sheet_destroy(checks_finish(&checks));
		return NULL;
	}
	health_add_short_tasks(&checks);
	health_add_kernel(&checks);
	health_add_losses(&checks);
	health_add_counters(&checks);
	health_add_samplers(&checks);
	health_add_cost(&checks);
	query_notices(query->profile, health_note, checks.sheet);
	return checks_finish(&checks);
}
