// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's PMUs as sysfs describes them: their CPUs, their terms and their named events. */
#pragma once

#include "capture/events/event.h"

enum pmu_kind {
	PMU_OTHER,
	PMU_CORE,
	PMU_UNCORE
};

struct pmu {
	char *name, *path;
	uint32_t type;
	enum pmu_kind kind;
	struct cpuset cpus; /* every CPU, unless sysfs names some */
};

struct pmu_list {
	VEC(struct pmu) pmus; /* by name, with numbers in their order */
	unsigned core_count;  /* above 1 on a hybrid machine */
};

struct name_list {
	char **at;
	size_t count, capacity;
};

/* Adds a folder's entries, sorted; none if it cannot be read. */
void name_list_read(struct name_list *names, const char *path_format, ...) PRINTF(2, 3);
void name_list_deinit(struct name_list *names);

void pmu_list_read(struct pmu_list *list, const char *sysfs);
void pmu_list_deinit(struct pmu_list *list);

/* What people call the cores of this PMU: "P-core", "cortex_a53". It may point into `name`. */
const char *pmu_core_type(const char *name);
/* Whether the text starts like the name of a PMU that a hybrid machine has for one core type. */
bool pmu_is_core_type(const char *text);
/* "imc", "uncore_imc" and "uncore_imc_*" all mean uncore_imc_0. */
bool pmu_matches(const struct pmu *pmu, const char *word);
/* Adds the names of its events. */
void pmu_list_events(const struct pmu *pmu, struct name_list *names);
/* The sysfs spelling of one of its events, which the caller frees, or NULL. */
char *pmu_find_event(const struct pmu *pmu, const char *name);
/* Applies "event=0x3c,inv" or "cas_count_read". With no PMU, only the common terms are known. */
bool pmu_apply_terms(const struct pmu *pmu, const char *terms, struct event_spec *event,
		     struct error *err);
