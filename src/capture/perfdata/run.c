// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/run.h"

#include "base/version.h"
#include "capture/events/names.h"
#include "capture/perfdata/hybrid.h"

static bool event_is_software(const struct perfdata_event *event, uint64_t config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

/* perf adds an event that never fires, to carry the mappings and tasks. */
static bool event_is_dummy(const struct perfdata_event *event)
{
	return event_is_software(event, PERF_COUNT_SW_DUMMY);
}

/* How many of the events after this one are read at its samples, and have none of their own. */
static size_t run_count_members(const struct perfdata_run *run, const struct perfdata_event *event)
{
	const struct perfdata_event *end = run->header->events.at + run->header->events.count;
	const struct perfdata_event *member = event + 1;

	if (!event->attr.sample_period || !(event->attr.sample_type & PERF_SAMPLE_READ) ||
	    !(event->attr.read_format & PERF_FORMAT_GROUP))
		return 0;
	while (member < end && !member->attr.sample_period)
		member++;
	return (size_t)(member - event) - 1;
}

static uint64_t event_pmu_bit(const struct perfdata_event *event)
{
	return (uint64_t)1 << perfdata_hybrid_pmu(event) % 64;
}

/* The leader of the same group on another core type, if that has its rows already; or NULL. */
static struct perfdata_event *run_find_original(const struct perfdata_run *run,
						const struct perfdata_event *event, size_t count)
{
	for (unsigned row = 0; !run->splits_core_types && row < run->rows; row++) {
		struct perfdata_event *other = &run->header->events.at[run->placed[row].event];
		bool same = !(run->placed[row].pmus & event_pmu_bit(event)) &&
			    perfdata_hybrid_are_copies(other, event) && row + count <= run->rows &&
			    1 + run_count_members(run, other) == count;

		for (size_t i = 1; same && i < count; i++)
			same = perfdata_hybrid_are_copies(other + i, event + i) ||
			       event_is_software(other + i, event[i].attr.config);
		if (same)
			return other;
	}
	return NULL;
}

static void run_place_group(struct perfdata_run *run, struct perfdata_event *event)
{
	if (event->has_row)
		return;

	size_t count = 1 + run_count_members(run, event);
	struct perfdata_event *original = run_find_original(run, event, count);
	unsigned first = original ? original->row : run->rows;

	if (first + count > EVENTS_MAX)
		return;
	for (size_t i = 0; i < count; i++) {
		event[i].has_row = true;
		event[i].row = (uint8_t)(first + i);
		event[i].is_copy = original;
		run->placed[first + i].pmus |= event_pmu_bit(event + i);
		if (original)
			original[i].has_copies = true;
		else
			run->placed[run->rows++].event =
				(size_t)(event + i - run->header->events.at);
	}
	run->header->has_changed = true;
}

static void run_place_all(struct perfdata_run *run)
{
	if (run->header->events.count > EVENTS_MAX)
		return;
	vec_for_each(event, &run->header->events)
		if (!event_is_dummy(event))
			run_place_group(run, event);
}

bool perfdata_run_place(struct perfdata_run *run, struct perfdata_event *event)
{
	if (!event->has_row) {
		run_place_all(run);
		run_place_group(run, event);
	}
	return event->has_row;
}

/* The names are lost with the end of a file. */
static char *event_name(const struct perfdata_event *event)
{
	static const char *const usual[] = { "cycles",	   "instructions", "cpu-clock",
					     "task-clock", "page-faults",  "context-switches" };

	if (event->name && *event->name)
		return event->has_copies ? event_name_without_pmu(event->name)
					 : mem_strdup(event->name);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		struct perf_event_attr attr = { 0 };

		if (event_name_generic(usual[i], &attr) && attr.type == event->attr.type &&
		    attr.config ==
			    (event->has_copies ? (uint32_t)event->attr.config : event->attr.config))
			return mem_strdup(usual[i]);
	}
	return mem_printf("type=%u/config=%#llx", event->attr.type, event->attr.config);
}

static void run_add_event(struct raw_batch *batch, const struct perfdata_event *event,
			  const struct perfdata_event *leader)
{
	const struct perf_event_attr *attr = &event->attr;
	AUTO_FREE char *name = event_name(event);
	bool is_clock = event_is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
			event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
			!strcmp(name, "offcpu-time");
	bool has_weights = !attr->freq || attr->sample_type & PERF_SAMPLE_PERIOD;
	struct event_row row = {
		.id = event->row,
		.flags = (is_clock && has_weights ? EVENT_TIME : 0) |
			 (event != leader ? EVENT_MEMBER : 0),
		.leader = leader->row,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
	};

	raw_batch_add_row(batch, 0, TABLE_EVENT, &row, (const char *[]){ name });
}

static enum call_graph event_call_graph(const struct perfdata_event *event)
{
	if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
		return CALL_GRAPH_DWARF;
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN ? CALL_GRAPH_FP : CALL_GRAPH_NONE;
}

/* Adds the events, and notes in the run's row what they have in common. */
static void run_add_events(struct perfdata_run *run, struct raw_batch *batch, struct run_row *row)
{
	const struct perfdata_header *header = run->header;

	run_place_all(run);
	row->call_graph = CALL_GRAPH_NONE;
	row->flags |= RUN_NO_KERNEL;
	for (size_t i = 0; i < header->events.count; i++) {
		const struct perfdata_event *event = &header->events.at[i];

		if (!event->has_row || event->is_copy)
			continue;

		size_t members = run_count_members(run, event);

		for (size_t m = 0; m <= members; m++)
			if (event[m].has_row)
				run_add_event(batch, event + m, event);
		i += members;
		row->call_graph = MIN(row->call_graph, event_call_graph(event));
		if (!event->attr.exclude_kernel)
			row->flags &= ~RUN_NO_KERNEL;
		if (event->attr.enable_on_exec)
			row->flags |= RUN_LAUNCHED;
	}
}

static bool argument_is_system_wide(const char *argument)
{
	/* Among the short flags that take no value, as in -ag. */
	bool has_a =
		argument[0] == '-' && argument[1 + strspn(argument + 1, "bdgnqvzBNPRTW")] == 'a';

	return has_a || !strcmp(argument, "--all-cpus") || !strncmp(argument, "-C", 2);
}

/* What was profiled, which only perf's command line tells. The caller frees it. */
static char *run_find_target(const struct perfdata_header *header, struct run_row *row)
{
	char *const *words = header->arguments.at;
	/* perf waits for an exec only where it has no target, so then -a and -p are the command's.
	 */
	bool launched = row->flags & RUN_LAUNCHED;

	for (size_t i = 0; i < header->arguments.count; i++) {
		const char *next = i + 1 < header->arguments.count ? words[i + 1] : "";

		if (!launched && argument_is_system_wide(words[i])) {
			row->flags |= RUN_SYSTEM_WIDE;
			return mem_strdup("whole system");
		}
		if (!launched && *next && (!strcmp(words[i], "-p") || !strcmp(words[i], "--pid")))
			return mem_printf("pid %s", next);
		if (*next && !strcmp(words[i], "--")) {
			if (launched)
				return mem_strdup(basename(next));
			break;
		}
	}
	return mem_strdup("perf.data");
}

void perfdata_run_describe(struct perfdata_run *run, struct raw_batch *batch, unsigned flags)
{
	struct perfdata_header *header = run->header;
	struct run_row row = { .flags = flags | RUN_IMPORTED,
			       .arch = header->arch,
			       .began = header->wall_offset ? header->wall_offset + run->origin : 0,
			       .origin = run->origin };
	struct buffer line = { 0 };

	run_add_events(run, batch, &row);
	for (size_t i = 0; i < header->arguments.count && !(i && run->no_arguments); i++)
		buffer_printf(&line, "%s%s", i ? " " : "", header->arguments.at[i]);

	AUTO_FREE char *target = run_find_target(header, &row);
	bool has_version = header->version && *header->version;
	AUTO_FREE char *backend =
		mem_printf("perf%s%s", has_version ? " " : "", has_version ? header->version : "");

	raw_batch_add_row(batch, 0, TABLE_RUN, &row,
			  (const char *[]){ target, backend, buffer_text(&line), sampletop_version,
					    header->host, header->kernel, header->cpu_model });
	vec_free(&line);
	for (uint32_t id = 0; id < header->cpus.count; id++) {
		const struct perfdata_cpu *cpu = &header->cpus.at[id];
		struct cpu_row place = { id, cpu->core, cpu->socket, .present = true };

		raw_batch_add_row(batch, 0, TABLE_CPU, &place, (const char *[]){ cpu->type });
	}
	header->has_changed = false;
}
