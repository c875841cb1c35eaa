// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/events/pmu.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>

#include "base/file.h"
#include "base/text.h"

void name_list_read(struct name_list *names, const char *path_format, ...)
{
	AUTO_FREE struct dirent **entries = NULL;
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	int count = scandir(path, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			vec_push(names, mem_strdup(entries[i]->d_name));
		free(entries[i]);
	}
}

void name_list_deinit(struct name_list *names)
{
	vec_for_each(name, names)
		free(*name);
	vec_free(names);
}

static bool pmu_read_cpus(struct pmu *pmu, const char *file)
{
	AUTO_FREE char *path = mem_printf("%s/%s", pmu->path, file);
	struct error ignored;

	return cpuset_read(&pmu->cpus, path, &ignored);
}

void pmu_list_read(struct pmu_list *list, const char *sysfs)
{
	CLEANUP(name_list_deinit) struct name_list names = { 0 };

	name_list_read(&names, "%s/bus/event_source/devices", sysfs);
	vec_for_each(name, &names) {
		struct pmu *pmu = vec_extend(&list->pmus, 1);

		pmu->name = mem_strdup(*name);
		pmu->path = mem_printf("%s/bus/event_source/devices/%s", sysfs, *name);
		pmu->type = (uint32_t)file_read_number(-1, "%s/type", pmu->path);
		if (pmu_read_cpus(pmu, "cpus")) {
			pmu->kind = PMU_CORE;
		} else if (pmu_read_cpus(pmu, "cpumask")) {
			pmu->kind = PMU_UNCORE;
		} else {
			pmu->kind = strcmp(*name, "cpu") ? PMU_OTHER : PMU_CORE;
			memset(&pmu->cpus, 0xff, sizeof(pmu->cpus));
		}
		list->core_count += pmu->kind == PMU_CORE;
	}
}

void pmu_list_deinit(struct pmu_list *list)
{
	vec_for_each(pmu, &list->pmus) {
		free(pmu->name);
		free(pmu->path);
	}
	vec_free(&list->pmus);
}

const char *pmu_core_type(const char *name)
{
	static const char *const types[][2] = { { "cpu_core", "P-core" },
						{ "cpu_atom", "E-core" },
						{ "cpu_lowpower", "LP E-core" } };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcmp(name, types[i][0]))
			return types[i][1];
	return strchr(name, '_') ? strchr(name, '_') + 1 : name;
}

bool pmu_is_core_type(const char *text)
{
	static const char *const starts[] = { "cpu_core", "cpu_atom", "cpu_lowpower", "armv",
					      "apple_" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncasecmp(text, starts[i], strlen(starts[i])))
			return true;
	return false;
}

static bool pmu_name_matches(const char *name, const char *word)
{
	size_t length = strlen(word);

	if (!fnmatch(word, name, FNM_CASEFOLD))
		return true;
	if (strncasecmp(name, word, length) != 0 || name[length] != '_')
		return false;
	name += length + 1;
	return *name && !name[strspn(name, "0123456789")];
}

bool pmu_matches(const struct pmu *pmu, const char *word)
{
	return pmu_name_matches(pmu->name, word) ||
	       (text_starts_with(pmu->name, "uncore_") &&
		pmu_name_matches(pmu->name + strlen("uncore_"), word));
}

void pmu_list_events(const struct pmu *pmu, struct name_list *names)
{
	CLEANUP(name_list_deinit) struct name_list files = { 0 };

	name_list_read(&files, "%s/events", pmu->path);
	vec_for_each(file, &files)
		if (!strchr(*file, '.')) /* NAME.scale and NAME.unit describe NAME */
			vec_push(names, mem_strdup(*file));
}

char *pmu_find_event(const struct pmu *pmu, const char *name)
{
	CLEANUP(name_list_deinit) struct name_list names = { 0 };

	pmu_list_events(pmu, &names);
	vec_for_each(known, &names)
		if (!strcasecmp(*known, name))
			return mem_strdup(*known);
	return NULL;
}

static __u64 *pmu_config_field(struct perf_event_attr *attr, const char *name)
{
	if (!strcasecmp(name, "config"))
		return &attr->config;
	if (!strcasecmp(name, "config1"))
		return &attr->config1;
	return strcasecmp(name, "config2") ? NULL : &attr->config2;
}

/* Spreads the value over the bits that a format such as "config:0-7,32-35" names. */
static bool pmu_apply_format(char *format, const char *term, uint64_t value,
			     struct perf_event_attr *attr, struct error *err)
{
	__u64 *field = pmu_config_field(attr, strsep(&format, ":"));
	struct cpuset bits = { 0 };

	if (!field || !format || !cpuset_parse(&bits, format, err) ||
	    cpuset_next(&bits, 64) != CPUSET_MAX)
		return error_set(err, "the term '%s' has a format that this version cannot encode",
				 term);
	cpuset_for_each(bit, &bits) {
		*field = (*field & ~(1ULL << bit)) | (value & 1) << bit;
		value >>= 1;
	}
	return !value || error_usage(err, "the value of '%s' does not fit in its %u bits", term,
				     cpuset_count(&bits));
}

static bool pmu_refuse_term(const struct pmu *pmu, const char *term, struct error *err)
{
	CLEANUP(name_list_deinit) struct name_list names = { 0 };
	struct buffer terms = { 0 };
	const char *nearest = NULL;

	if (pmu)
		name_list_read(&names, "%s/format", pmu->path);
	vec_for_each(name, &names)
		buffer_printf(&terms, "%s, ", *name);
	if (pmu)
		pmu_list_events(pmu, &names);
	vec_for_each(name, &names)
		if (!nearest || text_distance(term, *name) < text_distance(term, nearest))
			nearest = *name;
	if (nearest && text_distance(term, nearest) <= 2)
		error_usage(err, "unknown term '%s'; did you mean '%s'?", term, nearest);
	else
		error_usage(err, "unknown term '%s'; the terms are %sconfig, name, period and freq",
			    term, buffer_text(&terms));
	vec_free(&terms);
	return false;
}

static bool pmu_apply_number(const struct pmu *pmu, const char *term, uint64_t value,
			     struct perf_event_attr *attr, struct error *err)
{
	CLEANUP(name_list_deinit) struct name_list formats = { 0 };
	__u64 *field = pmu_config_field(attr, term);

	if (pmu)
		name_list_read(&formats, "%s/format", pmu->path);
	vec_for_each(name, &formats) {
		if (strcasecmp(*name, term) != 0)
			continue;

		AUTO_FREE char *format = file_read_text("%s/format/%s", pmu->path, *name);

		return format ? pmu_apply_format(format, term, value, attr, err)
			      : error_errno(err, "cannot read %s/format/%s", pmu->path, *name);
	}
	if (field) {
		*field = value;
	} else if (!strcasecmp(term, "period") || !strcasecmp(term, "freq")) {
		attr->freq = !strcasecmp(term, "freq");
		attr->sample_period = value;
	} else {
		return pmu_refuse_term(pmu, term, err);
	}
	return true;
}

static bool pmu_parse_value(const char *text, int base, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? base : 16);
	return !errno && end != text && !*end && *text != '-';
}

static void pmu_replace_text(char **text, char *with)
{
	free(*text);
	*text = with ? mem_strdup(text_trim(with)) : NULL;
	free(with);
}

/* A term that is not the name of an event. */
__attribute__((nonnull(3))) static bool pmu_apply_term(const struct pmu *pmu, char *text,
						       struct event_spec *event, struct error *err)
{
	const char *term = text_trim(strsep(&text, "="));
	uint64_t value = 1;

	text = text ? text_trim(text) : NULL;
	if (!text && (!*term || (*term == 'r' && pmu_parse_value(term + 1, 16, &value)))) {
		event->attr.config = *term ? value : event->attr.config;
		return true;
	}
	if (text && !strcasecmp(term, "name")) {
		text += strspn(text, "'\" ");
		if (!*text)
			return error_usage(err, "the name is empty");
		pmu_replace_text(&event->typed, mem_strndup(text, strcspn(text, "'\"")));
		return true;
	}
	if (text && !strcmp(text, "?")) /* sysfs leaves this one to the user */
		return true;
	if (text && !pmu_parse_value(text, 10, &value))
		return error_usage(err, "the value of '%s' must be a number, not '%s'", term, text);
	return pmu_apply_number(pmu, term, text ? value : 1, &event->attr, err);
}

static bool pmu_apply_event(const struct pmu *pmu, const char *name, struct event_spec *event,
			    struct error *err)
{
	AUTO_FREE char *terms = file_read_text("%s/events/%s", pmu->path, name);

	if (!terms)
		return error_errno(err, "cannot read %s/events/%s", pmu->path, name);
	pmu_replace_text(&event->unit, file_read_text("%s/events/%s.unit", pmu->path, name));
	pmu_replace_text(&event->scale, file_read_text("%s/events/%s.scale", pmu->path, name));
	for (char *rest = terms; rest;)
		if (!pmu_apply_term(pmu, strsep(&rest, ","), event, err))
			return false;
	return true;
}

bool pmu_apply_terms(const struct pmu *pmu, const char *terms, struct event_spec *event,
		     struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(terms);

	for (char *rest = copy; rest;) {
		char *term = text_trim(strsep(&rest, ","));
		AUTO_FREE char *name = pmu ? pmu_find_event(pmu, term) : NULL;

		if (!(name ? pmu_apply_event(pmu, name, event, err)
			   : pmu_apply_term(pmu, term, event, err)))
			return false;
	}
	return true;
}
