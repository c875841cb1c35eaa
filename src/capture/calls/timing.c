// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/timing.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/calls/lookup.h"

#define timing_for_each(item, timing)                     \
	for (struct timed * (item) = (timing)->functions; \
	     (item) < (timing)->functions + (timing)->count; (item)++)

enum {
	BREAKPOINTS_LEAST = 2
};

static void timing_notice(const struct timing *timing, const char *format, ...) PRINTF(2, 3);

static void timing_notice(const struct timing *timing, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	timing->listener.notice(timing->listener.context, text);
}

static uint32_t timed_number(const struct timing *timing, const struct timed *timed)
{
	return (uint32_t)(timed - timing->functions) + 1;
}

void timing_init(struct timing *timing, const struct source_setup *setup,
		 struct timing_listener listener)
{
	struct prober *prober = &timing->prober;

	*timing = (struct timing){ .listener = listener, .epoll = setup->epoll };
	probes_init(&prober->probes, setup->target, setup->options->call_graph != CALL_GRAPH_NONE);
	prober->uprobes.tracefs = prober->uprobes.definitions = -1;
	prober->is_before_exec = target_starts_at_exec(setup->target);
	if (!target_is_tasks(setup->target))
		return;
	vec_for_each(place, &setup->target->places) {
		map_put(&prober->processes, (uint64_t)place->pid, 1);
		if (target_is_threads(setup->target))
			map_put(&prober->threads, (uint64_t)place->tid, (uint64_t)place->pid);
	}
}

/* Maps the rings, and finds out which kind of probe works here and what it costs. */
static bool timing_prepare(struct timing *timing, struct error *err)
{
	struct prober *prober = &timing->prober;

	if (timing->is_prepared)
		return true;
	if (!probes_map(&prober->probes, timing->epoll, err))
		return false;
	uprobes_deinit(&prober->uprobes);
	prober->has_uprobes =
		uprobes_init(&prober->uprobes) &&
		probe_costs_measure(&prober->costs, &prober->probes, &prober->uprobes, err);
	if (!prober->has_uprobes) {
		if (!target_is_tasks(prober->probes.target))
			return error_set(err, "on whole CPUs that needs uprobes; run with sudo, or "
					      "choose processes with -p");
		if (!probe_costs_measure(&prober->costs, &prober->probes, NULL, err))
			return error_set(err, "%s; run with sudo to use uprobes", err->message);
		timing->breakpoints = probe_count_breakpoints();
	}
	timing->is_prepared = true;
	return true;
}

static void timed_remove_probes(struct timed *timed)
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

static void timed_deinit(struct timed *timed)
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
	timing_for_each(timed, timing) timed_deinit(timed);
	code_files_deinit(&timing->files);
	probes_deinit(&timing->prober.probes);
	uprobes_deinit(&timing->prober.uprobes);
	map_deinit(&timing->prober.processes);
	map_deinit(&timing->prober.threads);
}

static const struct probe_plan *timed_find_plan(const struct timed *timed,
						const struct probe_file *file)
{
	vec_for_each(plan, &timed->plans)
		if ((*plan)->file == file)
			return *plan;
	return NULL;
}

/* Closes the files that hold no timed function, and frees the names of the others. */
static void timing_trim_files(struct timing *timing)
{
	size_t kept = 0;

	timing_for_each(timed, timing) probe_search_reset(&timed->search);
	vec_for_each(file, &timing->files) {
		bool is_used = false;

		timing_for_each(timed, timing) is_used = is_used || timed_find_plan(timed, *file);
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
	struct timed *timed = &timing->functions[number - 1];

	if (timed->state == TIMED_OFF)
		return;
	timed_remove_probes(timed);
	timing->listener.stopped(timing->listener.context, number,
				 timed->function ?: timed->name.typed, problem);
}

static void timing_fail(struct timing *timing, struct timed *timed, const struct error *err)
{
	timing_notice(timing, "Cannot time %s: %s%s", timed->name.typed, err->message,
		      text_ends_with(err->message, "?") ? "" : ".");
	timing_stop(timing, timed_number(timing, timed), err->message);
}

/* The functions that have no breakpoints yet share those that are left. */
static size_t timing_share_breakpoints(const struct timing *timing)
{
	size_t left = timing->breakpoints, sharers = 0;

	if (timing->prober.has_uprobes)
		return PLAN_ANY_NUMBER;
	for (size_t i = 0; i < timing->count; i++) {
		if (timing->functions[i].state == TIMED_ON)
			left = sub_or_zero(left, timing->functions[i].breakpoints);
		sharers += timing->functions[i].state == TIMED_WAITING;
	}
	return MIN(left, MAX(left / MAX(sharers, 1), BREAKPOINTS_LEAST));
}

/* Another name for a function that is being timed, or NULL. */
static struct timed *timing_find_twin(struct timing *timing, const struct probe_function *function)
{
	timing_for_each(other, timing)
	{
		const struct probe_plan *plan = timed_find_plan(other, function->file);

		vec_for_each(entry, &function->entries)
			if (plan && plan->entry == entry->address)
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

/* Plans the probes for what its search has found. */
static bool timing_plan(struct timing *timing, struct timed *timed, struct error *err)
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
			return false;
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

/* Gives the plan its uprobes, or its breakpoints for a mapping of its file, unless it has them. */
static bool timing_ensure_placed(struct timing *timing, struct timed *timed,
				 const struct probe_plan *plan, const struct raw_event *mmap,
				 struct error *err)
{
	pid_t pid = 0;
	uint64_t bias = 0;

	if (!timing->prober.has_uprobes) {
		uint64_t offset = probe_file_offset(plan->file, plan->entry);

		if (!mmap || offset - mmap->mmap.file_offset >= mmap->mmap.length)
			return true;
		pid = (pid_t)mmap->pid;
		bias = mmap->mmap.start + offset - mmap->mmap.file_offset - plan->entry;
	}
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
	if (timed->told_of_gap)
		return;
	timed->told_of_gap = true;
	timing_notice(timing,
		      "Timing of %s began %s after %s was loaded, and any earlier calls are not "
		      "counted. To count them, %s --calls %s:%s.",
		      timed->function, text_duration(sub_or_zero(clock_now(), since)).text,
		      basename(timed->module),
		      timing->prober.has_uprobes ? "use" : "run with sudo and", timed->module,
		      timed->name.function);
}

static bool timing_see_mapping(struct timing *timing, struct timed *timed,
			       const struct raw_event *mmap, struct error *err)
{
	struct probe_file *file = timed_wants_file(timed, &mmap->mmap)
					  ? code_files_add_mapped(&timing->files, mmap)
					  : NULL;

	if (!file)
		return true;
	if (!timing_examine(timing, timed, file, &mmap->mmap, err))
		return false;

	const struct probe_plan *plan = timed_find_plan(timed, file);

	return !plan || timing_ensure_placed(timing, timed, plan, mmap, err);
}

static uint64_t timed_last_placed(const struct timed *timed)
{
	size_t count = timed->placements.count;

	return count ? timed->placements.at[count - 1]->created : 0;
}

void timing_see_process(struct timing *timing, pid_t pid, uint64_t since)
{
	CLEANUP(code_maps_deinit) struct code_maps maps;
	uint64_t began = clock_now();
	struct error err;

	code_maps_init(&maps, pid);
	timing->prober.is_before_exec = false;
	timing_for_each(timed, timing)
	{
		vec_for_each(mmap, &maps.events)
			if (!timing_see_mapping(timing, timed, *mmap, &err))
				timing_fail(timing, timed, &err);
		if (since && timed_last_placed(timed) >= began)
			timing_tell_of_gap(timing, timed, since);
	}
	timing_trim_files(timing);
}

static bool timing_place_function(struct timing *timing, struct timed *timed, struct error *err)
{
	vec_for_each(plan, &timed->plans)
		if (!timing_ensure_placed(timing, timed, *plan, NULL, err))
			return false;
	if (timing->prober.has_uprobes || timing->prober.is_before_exec)
		return true;
	map_for_each(process, &timing->prober.processes) {
		CLEANUP(code_maps_deinit) struct code_maps maps;

		code_maps_init(&maps, (pid_t)process->key);
		vec_for_each(mmap, &maps.events)
			if (!timing_see_mapping(timing, timed, *mmap, err))
				return false;
	}
	return true;
}

static bool name_failure(const struct timed *timed, struct error *err)
{
	return error_set(err, "cannot time %s: %s", timed->name.typed, err->message);
}

bool timing_start(struct timing *timing, struct error *err)
{
	timing_for_each(timed, timing) if (!timing_place_function(timing, timed,
								  err)) return name_failure(timed,
											    err);
	timing_trim_files(timing);
	timing->prober.is_before_exec = false;
	return true;
}

/* Takes over the name. NULL if there are too many. */
static struct timed *timing_new_function(struct timing *timing, struct probe_name *name)
{
	struct timed *timed = NULL;

	timing_for_each(other, timing) if (other->state == TIMED_OFF &&
					   !strcmp(other->name.typed, name->typed)) timed = other;
	if (!timed && timing->count == TIMED_MAX) {
		probe_name_deinit(name);
		return NULL;
	}
	timed = timed ?: &timing->functions[timing->count++];
	timed_deinit(timed);
	timed->state = TIMED_WAITING;
	timed->name = *name;
	timed->search.name = &timed->name;
	return timed;
}

static void timing_lookup_init(struct timing *timing, struct lookup *lookup)
{
	const struct prober *prober = &timing->prober;

	lookup_init(lookup, prober->probes.target, &timing->files, &prober->processes,
		    prober->is_before_exec);
}

static void timing_tell_of_waiting(const struct timing *timing, const struct timed *timed,
				   const char *what)
{
	struct buffer text = { 0 };

	lookup_add_suggestions(&timed->search, &text);
	timing_notice(timing, "%s %s%s", timed->name.typed, what,
		      text.count ? buffer_text(&text) : ".");
	vec_free(&text);
}

bool timing_add(struct timing *timing, const char *list, struct error *err)
{
	struct probe_name name;
	struct lookup lookup;

	while (probe_name_next(&list, &name))
		if (!timing_new_function(timing, &name))
			return error_usage(err, "cannot time more than %d functions", TIMED_MAX);
	timing_lookup_init(timing, &lookup);
	timing_for_each(timed, timing) if (!lookup_function(&lookup, &timed->search,
							    err)) return name_failure(timed, err);
	if (!timing_prepare(timing, err))
		return error_set(err, "cannot time calls: %s", err->message);
	timing_for_each(timed, timing)
	{
		if (timed->search.found.count && !timing_plan(timing, timed, err))
			return name_failure(timed, err);
		if (timed->state == TIMED_WAITING && !timing->prober.is_before_exec)
			timing_tell_of_waiting(
				timing, timed,
				"is in no file that is loaded, so it is timed once one has it");
	}
	return true;
}

static bool timing_switch(struct timing *timing, struct timed *timed, struct error *err)
{
	struct lookup lookup;

	timing_lookup_init(timing, &lookup);
	if (!lookup_function(&lookup, &timed->search, err))
		return false;
	if (!timed->search.found.count)
		return error_set(err, "no running program has a native function of that name");

	struct timed *twin = timing_find_twin(timing, timed->search.found.at);

	if (twin) {
		timed->state = TIMED_OFF;
		timing_notice(timing, "Stopped timing %s.", twin->function);
		timing_stop(timing, timed_number(timing, twin), "stopped on request");
		return true;
	}
	if (!timing_prepare(timing, err) || !timing_plan(timing, timed, err) ||
	    !timing_place_function(timing, timed, err))
		return false;
	timing_notice(timing, "Timing each call of %s.", timed->function);
	return true;
}

void timing_toggle(struct timing *timing, const char *text)
{
	struct probe_name name;
	struct error err;

	if (!probe_name_next(&text, &name))
		return;

	struct timed *timed = timing_new_function(timing, &name);

	if (!timed)
		timing_notice(timing, "Cannot time more than %d functions in one run.", TIMED_MAX);
	else if (!timing_switch(timing, timed, &err))
		timing_fail(timing, timed, &err);
	timing_trim_files(timing);
}

void timing_finish(struct timing *timing)
{
	timing_for_each(timed, timing)
	{
		if (timed->state == TIMED_WAITING) {
			timing_tell_of_waiting(
				timing, timed,
				"was not timed: no program or library of this run has such a function");
			timing_stop(timing, timed_number(timing, timed), "no such function");
		}
		timed_remove_probes(timed);
	}
}

static void prober_follow(struct prober *prober, const struct raw_event *event)
{
	bool has_threads = target_is_threads(prober->probes.target);
	struct proc_stat stat;

	if (event->kind == RAW_FORK &&
	    (!has_threads || map_get(&prober->threads, event->fork.parent_tid))) {
		map_put(&prober->processes, event->pid, 1);
		if (has_threads)
			map_put(&prober->threads, event->tid, event->pid);
	} else if (event->kind == RAW_EXIT) {
		map_remove(&prober->threads, event->tid);
		/* A process lives on after its first thread. */
		if (!proc_read_stat((pid_t)event->pid, (pid_t)event->pid, &stat) ||
		    (stat.is_exiting && stat.threads <= 1u + (event->tid != event->pid)))
			map_remove(&prober->processes, event->pid);
	}
}

void timing_follow(struct timing *timing, const struct raw_event *event)
{
	if (!target_is_tasks(timing->prober.probes.target))
		return;
	prober_follow(&timing->prober, event);
	timing_for_each(timed,
			timing) for (size_t i = timed->placements.count;
				     i--;) if (!placement_follow(timed->placements.at[i], event))
		timed_remove_placement(timed, i);
}

void timing_see_caller(struct timing *timing, uint32_t number, pid_t pid, uint64_t address)
{
	struct timed *timed = &timing->functions[number - 1];
	struct error err;

	vec_for_each(placement, &timed->placements) {
		if (!placement_covers(*placement, pid))
			continue;
		if (!placement_add_caller(*placement, pid, address, &err) &&
		    !timed->told_of_callers) {
			timed->told_of_callers = true;
			timing_notice(timing, "Some calls of %s are counted but not timed: %s.",
				      timed->function, err.message);
		}
		return;
	}
}

bool timing_is_waiting(const struct timing *timing)
{
	for (size_t i = 0; i < timing->count; i++)
		if (timing->functions[i].state != TIMED_OFF &&
		    !timing->functions[i].placements.count)
			return true;
	return false;
}
