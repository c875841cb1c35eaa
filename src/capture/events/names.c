// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/events/names.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <perfmon/pfmlib_perf_event.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/events/topdown.h"

#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id

enum {
	MODEL_IDS = 2 * PFM_PMU_MAX, /* a newer library knows more PMUs than its header here did */
	ARM_COMMON_EVENTS = 0x40
};

static const struct generic_event {
	const char *name, *alias;
	uint32_t type, config;
	const char *description;
} generic_events[] = {
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time on a CPU, by a timer" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "time that the task ran" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults of either kind" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults without I/O" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "times a task left its CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "switches to another cgroup" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "unaligned accesses that the kernel fixed up" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions emulated" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "counts nothing" },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "core clock cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "usually last-level accesses" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "usually last-level misses" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "branches mispredicted" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus clock cycles" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at the nominal frequency" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles that issued nothing" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles that retired nothing" },
};

/* Spellings, in the order of the kernel's three cache enums. The first of each is listed. */
static const char *const cache_words[] = {
	"L1-dcache l1-data l1-d l1d",
	"L1-icache l1-instruction l1-i l1i",
	"LLC l2",
	"dTLB d-tlb data-tlb",
	"iTLB i-tlb instruction-tlb",
	"branch bpu btb bpc",
	"node",
};
static const char *const operation_words[] = {
	"load loads read",
	"store stores write",
	"prefetch prefetches speculative-read speculative-load",
};
static const char *const result_words[] = { "refs reference ops access", "misses miss" };

/* Takes one of the spellings and any dash after it, and returns its row; or returns -1. */
static int event_take_word(const char **at, const char *const *rows, size_t count)
{
	for (size_t row = 0; row < count; row++) {
		for (const char *word = rows[row]; *word; word += strspn(word, " ")) {
			size_t length = strcspn(word, " ");

			if (!strncasecmp(*at, word, length) &&
			    (!(*at)[length] || (*at)[length] == '-')) {
				*at += length + ((*at)[length] == '-');
				return (int)row;
			}
			word += length;
		}
	}
	return -1;
}

static bool event_name_cache(const char *name, struct perf_event_attr *attr)
{
	int cache = event_take_word(&name, cache_words, ARRAY_SIZE(cache_words));
	int operation = event_take_word(&name, operation_words, ARRAY_SIZE(operation_words));
	int result = event_take_word(&name, result_words, ARRAY_SIZE(result_words));

	if (cache < 0 || *name)
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = (uint64_t)(cache | MAX(operation, 0) << 8 | MAX(result, 0) << 16);
	return true;
}

static bool event_name_raw(const char *name, struct perf_event_attr *attr)
{
	if (tolower((unsigned char)*name++) != 'r')
		return false;
	name += strncasecmp(name, "0x", 2) ? 0 : 2;

	size_t digits = strspn(name, "0123456789abcdefABCDEF");

	if (!digits || digits > 16 || name[digits])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(name, NULL, 16);
	return true;
}

bool event_name_generic(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		const struct generic_event *known = &generic_events[i];

		if (!strcasecmp(name, known->name) ||
		    (known->alias && !strcasecmp(name, known->alias))) {
			attr->type = known->type;
			attr->config = known->config;
			return true;
		}
	}
	return event_name_cache(name, attr) || event_name_raw(name, attr);
}

static bool event_encode_model(const char *name, struct event_model *model)
{
	/* The library writes its own version of the struct, which may be the longer. */
	union {
		struct perf_event_attr attr;
		char room[2 * sizeof(struct perf_event_attr)];
	} found = { .room = { 0 } };
	pfm_perf_encode_arg_t arg = { .attr = &found.attr, .size = sizeof(arg) };
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

	if (pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg) !=
		    PFM_SUCCESS ||
	    pfm_get_event_info(arg.idx, PFM_OS_NONE, &event) != PFM_SUCCESS ||
	    pfm_get_pmu_info(event.pmu, &pmu) != PFM_SUCCESS)
		return false;
	model->attr = (struct perf_event_attr){ .type = found.attr.type,
						.config = found.attr.config,
						.config1 = found.attr.config1,
						.config2 = found.attr.config2 };
	model->is_architectural =
		event_is_generic(&found.attr) || event.pmu == PFM_PMU_INTEL_X86_ARCH ||
		(pmu.type == PFM_PMU_TYPE_CORE && text_starts_with(pmu.name, "arm_") &&
		 found.attr.config < ARM_COMMON_EVENTS);
	return true;
}

size_t event_name_models(const char *name, struct event_model models[EVENT_MODELS_MAX])
{
	size_t count = 1;

	if (pfm_initialize() != PFM_SUCCESS || !event_encode_model(name, models))
		return 0;
	/* The library stops at the first PMU that has the name, unless "PMU::" picks one. */
	for (int id = PFM_PMU_NONE; id < MODEL_IDS && count < EVENT_MODELS_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;

		AUTO_FREE char *qualified = mem_printf("%s::%s", pmu.name, name);
		bool is_new = event_encode_model(qualified, &models[count]);

		for (size_t i = 0; i < count; i++)
			is_new &= models[i].attr.type != models[count].attr.type;
		count += is_new;
	}
	return count;
}

char *event_tracepoint_folder(const char *sysfs, struct error *err)
{
	static const char *const mounts[] = { "kernel/tracing", "kernel/debug/tracing" };

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		char *folder = mem_printf("%s/%s/events", sysfs, mounts[i]);

		if (!eaccess(folder, R_OK | X_OK))
			return folder;
		if (!i && errno == EACCES)
			error_set(err, "only root can read %s; run with sudo", folder);
		else if (!i)
			error_set(err,
				  "tracefs is not mounted; run: sudo mount -t tracefs none %s/%s",
				  sysfs, mounts[i]);
		free(folder);
	}
	return NULL;
}

void event_match_tracepoints(const char *folder, const char *pattern, struct name_list *names)
{
	CLEANUP(name_list_deinit) struct name_list systems = { 0 };
	AUTO_FREE char *system_pattern = mem_strndup(pattern, strcspn(pattern, ":"));

	name_list_read(&systems, "%s", folder);
	vec_for_each(system, &systems) {
		CLEANUP(name_list_deinit) struct name_list points = { 0 };

		if (!fnmatch(system_pattern, *system, FNM_CASEFOLD))
			name_list_read(&points, "%s/%s", folder, *system);
		vec_for_each(point, &points) {
			AUTO_FREE char *name = mem_printf("%s:%s", *system, *point);
			AUTO_FREE char *id = mem_printf("%s/%s/%s/id", folder, *system, *point);

			if (!fnmatch(pattern, name, FNM_CASEFOLD) && !access(id, F_OK))
				vec_push(names, mem_strdup(name));
		}
	}
}

char *event_read_tracepoint(const char *folder, const char *name, const char *file)
{
	int length = (int)strcspn(name, ":");

	return file_read_text("%s/%.*s/%s/%s", folder, length, name, name + length + 1, file);
}

struct event_visitor {
	void (*visit)(void *context, const struct event_entry *entry);
	void *context;
};

static void event_visit(const struct event_visitor *visitor, enum event_kind kind, char *name,
			const char *description)
{
	visitor->visit(visitor->context, &(struct event_entry){ kind, name, NULL, description });
	free(name);
}

static void event_visit_caches(const struct event_visitor *visitor)
{
	static const char *const endings[] = { "loads",	       "load-misses", "stores",
					       "store-misses", "prefetches",  "prefetch-misses" };

	for (size_t c = 0; c < ARRAY_SIZE(cache_words); c++)
		for (size_t e = 0; e < ARRAY_SIZE(endings); e++)
			event_visit(visitor, EVENT_KIND_CACHE,
				    mem_printf("%.*s-%s", (int)strcspn(cache_words[c], " "),
					       cache_words[c], endings[e]),
				    NULL);
}

static void event_visit_pmus(const struct event_visitor *visitor, const char *sysfs)
{
	CLEANUP(pmu_list_deinit) struct pmu_list list = { 0 };
	CLEANUP(event_list_deinit) struct event_list topdown = { 0 };
	struct error ignored;

	if (event_list_parse(&topdown, TOPDOWN_NAME, sysfs, &ignored))
		event_visit(visitor, EVENT_KIND_PMU, mem_strdup(TOPDOWN_NAME),
			    "a group: retiring, bad speculation, front end and back end");
	pmu_list_read(&list, sysfs);
	vec_for_each(pmu, &list.pmus) {
		CLEANUP(name_list_deinit) struct name_list names = { 0 };

		pmu_list_events(pmu, &names);
		vec_for_each(name, &names)
			event_visit(visitor, EVENT_KIND_PMU, mem_printf("%s/%s/", pmu->name, *name),
				    pmu->kind == PMU_UNCORE ? "uncore: counts for a whole socket"
							    : NULL);
	}
}

/* An event with unit masks is listed once for each of them. */
static void event_visit_model_event(const struct event_visitor *visitor, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int a = 0; a < event.nattrs; a++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, a, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		event_visit(visitor, EVENT_KIND_MODEL, mem_printf("%s.%s", event.name, mask.name),
			    mask.desc);
		has_masks = true;
	}
	if (!has_masks)
		event_visit(visitor, EVENT_KIND_MODEL, mem_strdup(event.name), event.desc);
}

static void event_visit_models(const struct event_visitor *visitor)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return;
	for (int id = PFM_PMU_NONE; id < MODEL_IDS; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
			event_visit_model_event(visitor, index);
	}
}

void event_names_visit(const char *sysfs,
		       void (*visit)(void *context, const struct event_entry *entry), void *context)
{
	const struct event_visitor visitor = { visit, context };
	CLEANUP(name_list_deinit) struct name_list tracepoints = { 0 };
	struct error ignored;
	AUTO_FREE char *folder = event_tracepoint_folder(sysfs, &ignored);

	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		const struct generic_event *known = &generic_events[i];
		bool software = known->type == PERF_TYPE_SOFTWARE;

		visit(context,
		      &(struct event_entry){ software ? EVENT_KIND_SOFTWARE : EVENT_KIND_HARDWARE,
					     known->name, known->alias, known->description });
	}
	event_visit_caches(&visitor);
	event_visit_pmus(&visitor, sysfs);
	event_visit_models(&visitor);
	if (folder)
		event_match_tracepoints(folder, "*:*", &tracepoints);
	vec_for_each(name, &tracepoints)
		event_visit(&visitor, EVENT_KIND_TRACEPOINT, mem_strdup(*name), NULL);
}

struct event_search {
	const char *word;
	char *nearest;
	size_t distance;
};

static void event_search_try(struct event_search *search, const char *spelling, const char *name)
{
	size_t distance = spelling ? text_distance(search->word, spelling) : SIZE_MAX;

	if (distance >= search->distance)
		return;
	free(search->nearest);
	search->nearest = mem_strdup(name);
	search->distance = distance;
}

static void event_search_visit(void *search, const struct event_entry *entry)
{
	const char *tail = entry->name + strcspn(entry->name, ":/");
	AUTO_FREE char *bare = *tail ? mem_strndup(tail + 1, strcspn(tail + 1, "/")) : NULL;

	event_search_try(search, entry->name, entry->name);
	event_search_try(search, entry->alias, entry->alias);
	event_search_try(search, bare, entry->name);
}

char *event_name_nearest(const char *sysfs, const char *word)
{
	struct event_search search = { .word = word, .distance = 2 + strlen(word) / 3 };

	event_names_visit(sysfs, event_search_visit, &search);
	return search.nearest;
}
