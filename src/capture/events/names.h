// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of events: generic, cache and raw ones, tracepoints, and those that libpfm4 knows. */
#pragma once

#include "capture/events/pmu.h"

/* Sets the type and config, or returns false for a name that is not generic, cache or raw. */
bool event_name_generic(const char *name, struct perf_event_attr *attr);

enum {
	EVENT_MODELS_MAX = 4
};

struct event_model {
	struct perf_event_attr attr; /* only the type and configs */
	bool is_architectural;	     /* it means the same on every core type */
};

/* Encodes a name with libpfm4, once for each core type that it knows it on. Returns how many. */
size_t event_name_models(const char *name, struct event_model models[EVENT_MODELS_MAX]);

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
