// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of events: generic, cache and raw ones, tracepoints, and those that libpfm4 knows. */
#pragma once

#include "capture/events/pmu.h"

/* Each sets the type and configs, or returns false for a name that is not of its kind. */
bool event_name_generic(const char *name, struct perf_event_attr *attr);
bool event_name_model(const char *name, struct perf_event_attr *attr);

/* The folder of tracepoints, which the caller frees; NULL if it is absent or unreadable. */
char *event_tracepoint_folder(const char *sysfs, struct error *err);
/* Adds each "system:name" that the pattern matches. */
void event_match_tracepoints(const char *folder, const char *pattern, struct name_list *names);
/* A file of the tracepoint "system:name", such as "id"; NULL with errno. The caller frees it. */
char *event_read_tracepoint(const char *folder, const char *name, const char *file);

enum event_kind {
	EVENT_KIND_SOFTWARE,
	EVENT_KIND_HARDWARE,
	EVENT_KIND_CACHE,
	EVENT_KIND_PMU,
	EVENT_KIND_MODEL,
	EVENT_KIND_TRACEPOINT,
	EVENT_KINDS
};

struct event_entry {
	enum event_kind kind;
	const char *name;
	const char *alias, *description; /* or NULL */
};

/* Visits every name, kind by kind. The machine need not have the generic ones. */
void event_names_visit(const char *sysfs,
		       void (*visit)(void *context, const struct event_entry *entry),
		       void *context);
/* The name that is nearest to a misspelt one, which the caller frees; NULL if none is near. */
char *event_name_nearest(const char *sysfs, const char *word);
