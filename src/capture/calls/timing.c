// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/timing.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/calls/lookup.h"

enum {
	BREAKPOINTS_LEAST = 2
};

void timing_notice(const struct timing *timing, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	timing->listener.notice(timing->listener.context, text);
}

uint32_t timed_number(const struct timing *timing, const struct timed *timed)
{
	return (uint32_t)(timed - timing->functions.at) + 1;
}

void timing_init(struct timing *timing, const struct source_setup *setup,
		 struct timing_listener listener)
{
	*timing = (struct timing){ .listener = listener };
	vec_reserve(&timing->functions, TIMED_MAX);
	prober_init(&timing->prober, setup);
}

void timed_remove_probes(struct timed *timed)
{
	vec_for_each(placement, &timed->placements)
		placement_destroy(*placement);
	vec_free(&timed->placements);
	vec_for_each(plan, &timed->plans) {
		probe_plan_deinit(*plan);
		free(*plan);
	}
	vec_free(&timed->plans);
	timed->state = TIMED_OFF;
}

void timed_deinit(struct timed *timed)
{
	timed_remove_probes(timed);
	probe_search_deinit(&timed->search);
	probe_name_deinit(&timed->name);
	map_deinit(&timed->examined);
	free(timed->function);
	free(timed->module);
	*timed = (struct timed){ 0 };
}

void timing_deinit(struct timing *timing)
{
	vec_for_each(timed, &timing->functions)
		timed_deinit(timed);
	vec_free(&timing->functions);
	code_files_deinit(&timing->files);
	prober_deinit(&timing->prober);
}

static const struct probe_plan *timed_find_plan(const struct timed *timed,
						const struct probe_file *file)
{
	vec_for_each(plan, &timed->plans)
		if ((*plan)->file == file)
			return *plan;
	return NULL;
}

void timing_trim_files(struct timing *timing)
{
	size_t kept = 0;

	vec_for_each(timed, &timing->functions)
		probe_search_reset(&timed->search);
	vec_for_each(file, &timing->files) {
		bool is_used = false;

		vec_for_each(timed, &timing->functions)
			is_used = is_used || timed_find_plan(timed, *file);
		probe_file_unload(*file);
		if (is_used)
			timing->files.at[kept++] = *file;
		else
			probe_file_destroy(*file);
	}
	timing->files.count = kept;
}

void timing_stop(struct timing *timing, uint32_t number, const char *problem)
{
	struct timed *timed = &timing->functions.at[number - 1];

	if (timed->state == TIMED_OFF)
		return;
	timed_remove_probes(timed);
	timing->listener.stopped(timing->listener.context, number,
				 timed->function ?: timed->name.typed, problem);
}

void timing_fail(struct timing *timing, struct timed *timed, const struct error *err)
{
	timing_notice(timing, "Cannot time %s: %s%s", timed->name.typed, err->message,
		      text_ends_with(err->message, "?") ? "" : ".");
	timing_stop(timing, timed_number(timing, timed), err->message);
}

/* The functions that have no breakpoints yet share those that are left. */
static size_t timing_share_breakpoints(const struct timing *timing)
{
	size_t left = timing->prober.breakpoints, sharers = 0;

	if (timing->prober.has_uprobes)
		return PLAN_ANY_NUMBER;
	vec_for_each(timed, &timing->functions) {
		if (timed->state == TIMED_ON)
			left = sub_or_zero(left, timed->breakpoints);
		sharers += timed->state == TIMED_WAITING;
	}
	return MIN(left, MAX(left / MAX(sharers, 1), BREAKPOINTS_LEAST));
}

struct timed *timing_find_twin(struct timing *timing, const struct probe_function *function)
{
	vec_for_each(other, &timing->functions) {
		const struct probe_plan *plan = timed_find_plan(other, function->file);

		if (plan && probe_function_has(function, plan->entry))
			return other;
	}
	return NULL;
}

static void timing_announce(struct timing *timing, struct timed *timed)
{
	const struct probe_function *function = timed->search.found.at;
	struct buffer inliners = { 0 };

	timed->state = TIMED_ON;
	timed->function = probe_function_shown_name(function);
	timed->module = mem_strdup(function->file->path);
	timing->listener.started(timing->listener.context, timed_number(timing, timed),
				 timed->function, timed->module);
	if (lookup_add_inliners(&timed->search, &inliners))
		timing_notice(timing, "%s is also inlined into %s. Those calls are not counted.",
			      timed->function, buffer_text(&inliners));
	vec_free(&inliners);
}

bool timing_plan(struct timing *timing, struct timed *timed, struct error *err)
{
	bool is_first = timed->state == TIMED_WAITING;
	size_t most = is_first ? timing_share_breakpoints(timing) : timed->breakpoints;

	if (is_first && timing_find_twin(timing, timed->search.found.at)) {
		timed->state = TIMED_OFF;
		return true;
	}
	vec_for_each(function, &timed->search.found) {
		struct probe_plan *plan = mem_new(struct probe_plan);

		vec_push(&timed->plans, plan);
		if (!probe_plan_init(plan, function, most, err))
			return error_set(err, "%s; time fewer functions, or %s", err->message,
					 timing->prober.remedy);
		timed->breakpoints =
			plan->learns || timing->prober.has_uprobes ? most : probe_plan_count(plan);
	}
	if (is_first)
		timing_announce(timing, timed);
	return true;
}

static bool timing_place(struct timing *timing, struct timed *timed, const struct probe_plan *plan,
			 pid_t pid, uint64_t bias, struct error *err)
{
	struct placement *placement = mem_new(struct placement);

	*placement = (struct placement){ .prober = &timing->prober,
					 .plan = plan,
					 .function = timed_number(timing, timed),
					 .bias = bias };
	vec_push(&timed->placements, placement);
	return placement_open(placement, pid, err);
}

static void timed_remove_placement(struct timed *timed, size_t index)
{
	placement_destroy(timed->placements.at[index]);
	vec_remove(&timed->placements, index, 1);
}

/* Also removes the breakpoints of a library that has been loaded again, somewhere else. */
static bool timed_is_placed(struct timed *timed, const struct probe_plan *plan, pid_t pid,
			    uint64_t bias)
{
	for (size_t i = 0; i < timed->placements.count; i++) {
		const struct placement *placement = timed->placements.at[i];

		if (placement->plan != plan || !placement_covers(placement, pid))
			continue;
		if (placement->bias == bias)
			return true;
		if (placement->pids.count == 1)
			timed_remove_placement(timed, i--);
	}
	return false;
}

/* What is added to the plan's addresses in a mapping that holds its function. */
static uint64_t plan_bias(const struct probe_plan *plan, const struct mapping *mapping)
{
	return mapping->start - mapping->file_offset + probe_file_offset(plan->file, plan->entry) -
	       plan->entry;
}

/* Gives the plan its uprobes, or its breakpoints for a mapping of its file, unless it has them. */
static bool timing_ensure_placed(struct timing *timing, struct timed *timed,
				 const struct probe_plan *plan, const struct raw_event *mmap,
				 struct error *err)
{
	bool has_uprobes = timing->prober.has_uprobes;

	if (!has_uprobes && !mmap)
		return true;

	pid_t pid = has_uprobes ? 0 : (pid_t)mmap->pid;
	uint64_t bias = has_uprobes ? 0 : plan_bias(plan, &mmap->mmap);

	return timed_is_placed(timed, plan, pid, bias) ||
	       timing_place(timing, timed, plan, pid, bias, err);
}

/* A function that has been found is looked for again only in files of the same name. */
static bool timed_wants_file(const struct timed *timed, const struct mapping *mapping)
{
	if (timed->state == TIMED_ON)
		return text_starts_with(basename(mapping->path), basename(timed->module));
	return timed->state == TIMED_WAITING &&
	       !map_get(&timed->examined, code_mapping_key(mapping));
}

static bool timing_examine(struct timing *timing, struct timed *timed, struct probe_file *file,
			   const struct mapping *mapping, struct error *err)
{
	if (timed_find_plan(timed, file) || map_get(&timed->examined, code_mapping_key(mapping)))
		return true;
	probe_search_reset(&timed->search);
	probe_search_file(&timed->search, file);
	if (timed->search.found.count)
		return lookup_check(&timed->search, err) && timing_plan(timing, timed, err);
	map_put(&timed->examined, code_mapping_key(mapping), 1);
	if (timed->state == TIMED_WAITING && !strstr(file->path, "/libc."))
		probe_search_suggest(&timed->search, file);
	return true;
}

static void timing_tell_of_gap(struct timing *timing, struct timed *timed, uint64_t since)
{
	const char *remedy = timing->prober.has_uprobes ? NULL : timing->prober.remedy;
	/* Breakpoints have to be placed again after each exec. */
	const char *again =
		remedy ? ", nor the first ones in each later program that loads it" : "";

	if (timed->told_of_gap)
		return;
	timed->told_of_gap = true;
	timing_notice(timing,
		      "Calls of %s in the first %s after %s was loaded are not counted%s. To count "
		      "them, %s%suse --calls %s:%s.",
		      timed->function, text_duration(sub_or_zero(clock_now(), since)).text,
		      basename(timed->module), again, remedy ?: "", remedy ? ", and " : "",
		      timed->module, timed->name.function);
}

/* Sets `*plan` if the mapping holds the function. */
static bool timing_find_plan(struct timing *timing, struct timed *timed,
			     const struct raw_event *mmap, const struct probe_plan **plan,
			     struct error *err)
{
	struct probe_file *file = timed_wants_file(timed, &mmap->mmap)
					  ? code_files_add_mapped(&timing->files, mmap)
					  : NULL;

	if (file && !timing_examine(timing, timed, file, &mmap->mmap, err))
		return false;
	*plan = timed_find_plan(timed, file);
	if (*plan &&
	    probe_file_offset(file, (*plan)->entry) - mmap->mmap.file_offset >= mmap->mmap.length)
		*plan = NULL;
	return true;
}

static bool timing_place_in_process(struct timing *timing, struct timed *timed, pid_t pid,
				    struct error *err)
{
	CLEANUP(code_maps_deinit) struct code_maps maps;
	const struct probe_plan *plan;

	code_maps_init(&maps, pid);
	vec_for_each(mmap, &maps.events)
		if (!timing_find_plan(timing, timed, *mmap, &plan, err) ||
		    (plan && !timing_ensure_placed(timing, timed, plan, *mmap, err)))
			return false;
	return true;
}

void timing_see_process(struct timing *timing, pid_t pid)
{
	struct error err;

	vec_for_each(timed, &timing->functions)
		if (timed->state != TIMED_OFF && !timing_place_in_process(timing, timed, pid, &err))
			timing_fail(timing, timed, &err);
	timing_trim_files(timing);
}

/* Whether the mapping's code had its probes before it could run. */
static bool timed_was_ready(const struct timed *timed, const struct probe_plan *plan,
			    const struct raw_event *mmap)
{
	vec_for_each(placement, &timed->placements)
		if ((*placement)->plan == plan &&
		    ((*placement)->prober->has_uprobes ||
		     (placement_covers(*placement, (pid_t)mmap->pid) &&
		      (*placement)->bias == plan_bias(plan, &mmap->mmap))))
			return true;
	return false;
}

void timing_see_mapping(struct timing *timing, const struct raw_event *mmap)
{
	struct error err;

	vec_for_each(timed, &timing->functions) {
		const struct probe_plan *plan = NULL;
		bool ok = timing_find_plan(timing, timed, mmap, &plan, &err);

		if (ok && (!plan || timed_was_ready(timed, plan, mmap)))
			continue;
		/* Breakpoints go by what is mapped now: the process may have moved on. */
		if (ok && timing_ensure_placed(timing, timed, plan, NULL, &err) &&
		    (timing->prober.has_uprobes ||
		     timing_place_in_process(timing, timed, (pid_t)mmap->pid, &err)))
			timing_tell_of_gap(timing, timed, mmap->time);
		else
			timing_fail(timing, timed, &err);
	}
	timing_trim_files(timing);
}

bool timing_place_function(struct timing *timing, struct timed *timed, struct error *err)
{
	vec_for_each(plan, &timed->plans)
		if (!timing_ensure_placed(timing, timed, *plan, NULL, err))
			return false;
	if (timing->prober.has_uprobes || timing->prober.is_before_exec)
		return true;
	map_for_each(process, &timing->prober.processes)
		if (!timing_place_in_process(timing, timed, (pid_t)process->key, err))
			return false;
	return true;
}

void timing_follow(struct timing *timing, const struct raw_event *event)
{
	if (!target_is_tasks(timing->prober.probes.target))
		return;
	prober_follow(&timing->prober, event);
	vec_for_each(timed, &timing->functions)
		for (size_t i = timed->placements.count; i--;)
			if (!placement_follow(timed->placements.at[i], event))
				timed_remove_placement(timed, i);
}

void timing_see_caller(struct timing *timing, const struct raw_event *call)
{
	struct timed *timed = &timing->functions.at[call->sample.probe - 1];
	struct error err;

	vec_for_each(placement, &timed->placements) {
		if (!placement_covers(*placement, (pid_t)call->pid))
			continue;
		if (!placement_add_caller(*placement, call, &err) && !timed->told_of_callers) {
			timed->told_of_callers = true;
			timing_notice(timing, "Some calls of %s are counted but not timed: %s.",
				      timed->function, err.message);
		}
	}
}

bool timing_is_waiting(const struct timing *timing)
{
	vec_for_each(timed, &timing->functions)
		if (timed->state != TIMED_OFF && !timed->placements.count)
			return true;
	return false;
}
