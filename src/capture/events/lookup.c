// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/events/lookup.h"

#include "base/text.h"
#include "capture/events/names.h"

static struct event_spec *lookup_add(struct event_meanings *meanings, const struct pmu *pmu,
				     const struct perf_event_attr *attr)
{
	struct event_meaning *meaning = vec_extend(meanings, 1);

	meaning->pmu = pmu && pmu->kind != PMU_OTHER ? pmu : NULL;
	meaning->event.attr = *attr;
	meaning->event.attr.size = sizeof(*attr);
	return &meaning->event;
}

/* With several core PMUs, the upper half of a generic event's config picks one. */
static struct event_spec *lookup_add_on_core(const struct event_machine *machine,
					     struct event_meanings *meanings, const struct pmu *pmu,
					     struct perf_event_attr attr)
{
	if (machine->pmus.core_count > 1 && attr.type == PERF_TYPE_RAW)
		attr.type = pmu->type;
	else if (machine->pmus.core_count > 1)
		attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	return lookup_add(meanings, pmu, &attr);
}

static bool lookup_is_core(const struct perf_event_attr *attr)
{
	return event_is_generic(attr) || attr->type == PERF_TYPE_RAW;
}

static void lookup_generic(const struct event_machine *machine, const char *name,
			   struct event_meanings *meanings)
{
	struct perf_event_attr attr = { 0 };

	if (!event_name_generic(name, &attr))
		return;
	vec_for_each(pmu, &machine->pmus.pmus)
		if (pmu->kind == PMU_CORE && lookup_is_core(&attr))
			lookup_add_on_core(machine, meanings, pmu, attr);
	if (!meanings->count)
		lookup_add(meanings, NULL, &attr);
}

/* Adds what libpfm4's encodings mean on this core PMU. Returns NULL if none is for it. */
static struct event_spec *lookup_model_on_core(const struct event_machine *machine,
					       const struct pmu *pmu,
					       const struct event_model *models, size_t count,
					       struct event_meanings *meanings)
{
	bool has_raw_pmu = false;

	vec_for_each(other, &machine->pmus.pmus)
		has_raw_pmu |= other->type == PERF_TYPE_RAW;
	for (size_t i = 0; i < count; i++)
		if (models[i].attr.type == pmu->type)
			return lookup_add(meanings, pmu, &models[i].attr);
	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = models[i].attr;
		/* On Arm a raw event names no PMU, and the library goes by the first CPU's model.
		 */
		bool is_first_cpus =
			attr.type == PERF_TYPE_RAW && !has_raw_pmu && cpuset_has(&pmu->cpus, 0);

		if (!models[i].is_architectural && !is_first_cpus)
			continue;
		if (!event_is_generic(&attr))
			attr.type = PERF_TYPE_RAW;
		return lookup_add_on_core(machine, meanings, pmu, attr);
	}
	return NULL;
}

/* "cpu/event=0x3c/", and "cpu_atom/cycles/" and "cpu_atom/INST_RETIRED.ANY_P/" too. */
static bool lookup_on_pmu(const struct event_machine *machine, const struct pmu *pmu,
			  const char *terms, struct event_meanings *meanings, struct error *err)
{
	struct perf_event_attr generic = { 0 };
	size_t length = strcspn(terms, ",");
	AUTO_FREE char *first = mem_strndup(terms, length);
	struct event_spec *event;

	if (pmu->kind == PMU_CORE && event_name_generic(text_trim(first), &generic) &&
	    lookup_is_core(&generic) && generic.type != PERF_TYPE_RAW) {
		event = lookup_add_on_core(machine, meanings, pmu, generic);
		return pmu_apply_terms(NULL, terms + length, event, err);
	}
	if (pmu->kind == PMU_CORE && strpbrk(first, "._:") && !strchr(first, '=')) {
		AUTO_FREE char *in_sysfs = pmu_find_event(pmu, text_trim(first));
		struct event_model models[EVENT_MODELS_MAX];
		size_t count = in_sysfs ? 0 : event_name_models(text_trim(first), models);

		event = lookup_model_on_core(machine, pmu, models, count, meanings);
		if (event)
			return pmu_apply_terms(pmu, terms + length, event, err);
	}
	event = lookup_add(meanings, pmu, &(struct perf_event_attr){ .type = pmu->type });
	return pmu_apply_terms(pmu, terms, event, err);
}

/* An event that sysfs names, on each PMU that has it. */
static bool lookup_in_sysfs(const struct event_machine *machine, const char *name,
			    struct event_meanings *meanings, struct error *err)
{
	vec_for_each(pmu, &machine->pmus.pmus) {
		AUTO_FREE char *known = pmu_find_event(pmu, name);

		if (known && !lookup_on_pmu(machine, pmu, known, meanings, err))
			return false;
	}
	return true;
}

static bool lookup_tracepoints(const char *folder, const char *pattern,
			       struct event_meanings *meanings, struct error *err)
{
	CLEANUP(name_list_deinit) struct name_list names = { 0 };

	event_match_tracepoints(folder, pattern, &names);
	vec_for_each(name, &names) {
		AUTO_FREE char *id = event_read_tracepoint(folder, *name, "id");
		struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT };

		if (!id)
			return error_errno(err, "cannot read the tracepoint %s in %s", *name,
					   folder);
		attr.config = strtoull(id, NULL, 10);

		struct event_spec *event = lookup_add(meanings, NULL, &attr);

		if (strpbrk(pattern, "*?["))
			event->typed = mem_strdup(*name);
	}
	return true;
}

static void lookup_model(const struct event_machine *machine, const char *name,
			 struct event_meanings *meanings)
{
	struct event_model models[EVENT_MODELS_MAX];
	size_t count = event_name_models(name, models);
	const struct pmu *owner = NULL;

	vec_for_each(pmu, &machine->pmus.pmus)
		if (pmu->kind == PMU_CORE)
			lookup_model_on_core(machine, pmu, models, count, meanings);
	vec_for_each(meaning, meanings)
		meaning->shows_pmu = meanings->count < machine->pmus.core_count;
	if (!count || meanings->count)
		return;
	vec_for_each(pmu, &machine->pmus.pmus)
		if (pmu->type == models->attr.type)
			owner = pmu;
	lookup_add(meanings, owner, &models->attr);
}

static bool lookup_refuse_pmu(const struct event_machine *machine, const char *name,
			      struct error *err)
{
	error_usage(err, "unknown PMU or event '%s'; this machine's PMUs are", name);
	vec_for_each(pmu, &machine->pmus.pmus)
		error_usage(err, "%s%s %s", err->message, pmu == machine->pmus.pmus.at ? "" : ",",
			    pmu->name);
	return false;
}

static bool lookup_refuse(const struct event_machine *machine, const char *name, struct error *err)
{
	AUTO_FREE char *nearest = event_name_nearest(machine->sysfs, name);

	if (nearest)
		return error_usage(err, "unknown event '%s'; did you mean '%s'?", name, nearest);
	return error_usage(err, "unknown event '%s'; 'sampletop list' shows this machine's events",
			   name);
}

/* Finds nothing, and succeeds, for an unknown name. */
static bool lookup_name(const struct event_machine *machine, const char *name,
			struct event_meanings *meanings, struct error *err)
{
	lookup_generic(machine, name, meanings);
	if (!meanings->count && !lookup_in_sysfs(machine, name, meanings, err))
		return false;
	if (meanings->count)
		return true;

	bool has_colon = strchr(name, ':');
	AUTO_FREE char *folder = has_colon ? event_tracepoint_folder(machine->sysfs, err) : NULL;

	if (folder && !lookup_tracepoints(folder, name, meanings, err))
		return false;
	if (!meanings->count)
		lookup_model(machine, name, meanings);
	if (!meanings->count && has_colon && !folder)
		return error_set(err, "cannot look for the tracepoint '%s': %s", name,
				 err->message);
	return true;
}

bool event_lookup(const struct event_machine *machine, const char *name, const char *terms,
		  struct event_meanings *meanings, struct error *err)
{
	vec_for_each(pmu, &machine->pmus.pmus)
		if (terms && pmu_matches(pmu, name) &&
		    !lookup_on_pmu(machine, pmu, terms, meanings, err))
			return error_usage(err, "in '%s/%s/': %s", name, terms, err->message);
	if (meanings->count)
		return true;
	if (!lookup_name(machine, name, meanings, err))
		return false;
	if (!meanings->count)
		return terms ? lookup_refuse_pmu(machine, name, err)
			     : lookup_refuse(machine, name, err);
	vec_for_each(meaning, meanings)
		if (terms && !pmu_apply_terms(meaning->pmu, terms, &meaning->event, err))
			return error_usage(err, "in '%s/%s/': %s", name, terms, err->message);
	return true;
}
