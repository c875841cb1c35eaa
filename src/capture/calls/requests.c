// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/requests.h"

#include "capture/calls/lookup.h"

static bool name_failure(const struct timed *timed, struct error *err)
{
	return error_set(err, "cannot time %s: %s", timed->name.typed, err->message);
}

bool timing_start(struct timing *timing, struct error *err)
{
	vec_for_each(timed, &timing->functions)
		if (!timing_place_function(timing, timed, err))
			return name_failure(timed, err);
	timing_trim_files(timing);
	timing->prober.is_before_exec = false;
	return true;
}

/* Takes over the name. NULL if there are too many. */
static struct timed *timing_new_function(struct timing *timing, struct probe_name *name)
{
	struct timed *timed = NULL;

	vec_for_each(other, &timing->functions)
		if (other->state == TIMED_OFF && !strcmp(other->name.typed, name->typed))
			timed = other;
	if (!timed && timing->functions.count == TIMED_MAX) {
		probe_name_deinit(name);
		return NULL;
	}
	timed = timed ?: vec_extend(&timing->functions, 1);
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
	vec_for_each(timed, &timing->functions)
		if (!lookup_function(&lookup, &timed->search, err))
			return name_failure(timed, err);
	if (!prober_prepare(&timing->prober, err))
		return error_set(err, "cannot time calls: %s", err->message);
	vec_for_each(timed, &timing->functions)
		if (timed->search.found.count && !timing_plan(timing, timed, err))
			return name_failure(timed, err);
	return true;
}

void timing_tell_of_missing(struct timing *timing)
{
	vec_for_each(timed, &timing->functions)
		if (timed->state == TIMED_WAITING)
			timing_tell_of_waiting(
				timing, timed,
				"is in no program or library so far, and is timed once one has it");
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
	if (!prober_prepare(&timing->prober, err) || !timing_plan(timing, timed, err) ||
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
	vec_for_each(timed, &timing->functions) {
		if (timed->state == TIMED_WAITING) {
			timing_tell_of_waiting(
				timing, timed,
				"was not timed: only native functions can be, and this run has none of that name");
			timing_stop(timing, timed_number(timing, timed), "no such function");
		}
		timed_remove_probes(timed);
	}
}
