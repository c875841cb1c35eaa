// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/alloc/source.h"
#include "capture/sources.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "capture/calls/source.h"
#include "capture/module/source.h"
#include "capture/perf/plan.h"
#include "capture/xen/source.h"

#define FIRST_READING (100 * MSEC)
#define POLL_INTERVAL (200 * MSEC)

static const struct {
	const char *name;
	struct source *(*open)(const struct source_setup *setup, const struct event_list *events,
			       struct sampler_facts *facts, struct error *err);
} backends[] = {
	[BACKEND_KMOD] = { "kmod", kmod_source_open },
	[BACKEND_PERF] = { "perf", perf_source_open },
};

/* The sources of readings. */
static const struct {
	struct source *(*open)(const struct source_setup *setup, struct error *err);
	bool off_cpu_only;
} companions[] = {
	{ blocked_source_open, true },	      { usage_source_open, false },
	{ counter_source_open, false },	      { cpu_source_open, false },
	{ task_source_open, false },	      { vm_source_open, false },
	{ children_source_open, false },      { memory_source_open, false },
	{ system_memory_source_open, false }, { xen_source_open, false },
};

bool sources_add(struct sources *sources, struct source *source, bool drain_only)
{
	if (!source)
		return false;

	struct source_slot *slot = mem_new(struct source_slot);

	*slot = (struct source_slot){ .source = source,
				      .drain_only = drain_only,
				      .lock = PTHREAD_MUTEX_INITIALIZER };
	vec_push(&sources->all, slot);
	return true;
}

uint8_t source_add_event(struct source_shared *shared, struct raw_batch *batch, uint64_t time,
			 const struct event_type *type, uint64_t period)
{
	unsigned id = shared->event_count++;
	struct event_row row = { .id = id, .flags = type->flags, .leader = id, .period = period };

	raw_batch_add_row(batch, time, TABLE_EVENT, &row, (const char *[]){ type->name });
	return (uint8_t)id;
}

static bool events_are_one_clock(const struct event_list *events)
{
	return events->groups.count == 1 && events->groups.at[0].members.count == 1 &&
	       event_is_time(&events->groups.at[0].members.at[0]);
}

static bool sources_open_sampler(struct sources *sources, const struct source_setup *setup,
				 struct error *err)
{
	const struct capture_options *options = setup->options;
	enum backend backend = options->backend;
	bool module = backend == BACKEND_KMOD ||
		      (backend == BACKEND_AUTO && kmod_is_usable(setup->target));
	const char *names = options->events ? options->events
			    : module	    ? "cpu-clock"
					    : perf_plan_default_event();
	struct sampler_facts facts = { 0 };

	if (!event_list_parse(&sources->events, names, SYSFS_ROOT, err) ||
	    !alloc_add_events(setup, &sources->events, err))
		return false;
	if (backend == BACKEND_AUTO)
		backend = module && events_are_one_clock(&sources->events) ? BACKEND_KMOD
									   : BACKEND_PERF;
	sources->sampler = backends[backend].open(setup, &sources->events, &facts, err);
	if (!sources_add(sources, sources->sampler, true))
		return false;
	sources->backend = backends[backend].name;
	if (backend == BACKEND_PERF && !access("/proc/modules", F_OK) &&
	    !file_read_number(0, "/proc/sys/kernel/modules_disabled"))
		sources->run.flags |= RUN_MODULE_POSSIBLE;
	if (facts.no_kernel)
		sources->run.flags |= RUN_NO_KERNEL;
	sources->polls_waits = facts.no_switch_stacks;
	sources->shared.event_count = facts.event_count;
	if (options->alloc_interval && !sources_add(sources, alloc_source_open(setup, err), true))
		return false;
	if (options->off_cpu)
		source_add_event(setup->shared, setup->batch, 0, &event_type_off_cpu, 1);
	return true;
}

/* Before the sampler, whose rings take all the locked memory that is left. */
static bool sources_open_calls(struct sources *sources, const struct source_setup *setup,
			       struct error *err)
{
	sources->calls = calls_source_open(setup, err);
	return sources_add(sources, sources->calls, true);
}

bool sources_open(struct sources *sources, const struct source_setup *given, struct target *target,
		  struct error *err)
{
	const struct capture_options *options = given->options;
	struct source_setup setup = *given;

	setup.shared = &sources->shared;
	sources->target = target;
	sources->reading_interval = options->reading_interval ? options->reading_interval : SEC;
	sources->early_readings = !options->no_sampling;
	sources->run = (struct run_row){
		.flags = (target_starts_at_exec(target) ? RUN_LAUNCHED : 0) |
			 (target_is_tasks(target) ? 0 : RUN_SYSTEM_WIDE),
		.arch = ARCH_HOST,
		.call_graph = options->call_graph,
	};
	if (target_is_domains(target)) {
		sources->backend = "xen";
		return sources_add(sources, xen_source_open(&setup, err), false) &&
		       sources_add(sources, usage_source_open(&setup, err), false);
	}
	if (!sources_add(sources, sideband_source_open(&setup, err), true) ||
	    !sources_add(sources, process_source_open(&setup, err), false) ||
	    (!options->no_sampling && (!sources_open_calls(sources, &setup, err) ||
				       !sources_open_sampler(sources, &setup, err))))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(companions); i++) {
		if (companions[i].off_cpu_only && !options->off_cpu)
			continue;
		target_add_new_threads(target);
		if (!sources_add(sources, companions[i].open(&setup, err), false))
			return false;
	}
	return true;
}

static char *cpu_model_read(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256], *model = NULL;

	while (file && !model && fgets(line, sizeof(line), file))
		if (text_starts_with(line, "model name") && strchr(line, ':'))
			model = mem_strdup(text_trim(strchr(line, ':') + 1));
	if (file)
		fclose(file);
	return model;
}

static void sources_describe(const struct sources *sources, struct raw_batch *batch, uint64_t time)
{
	struct utsname host = { 0 };

	uname(&host);
	raw_batch_add_row(batch, time, TABLE_RUN, &sources->run,
			  (const char *[]){ sources->target->name, sources->backend,
					    sources->command_line, sampletop_version, host.nodename,
					    host.release, sources->cpu_model });
}

bool sources_start(struct sources *sources, struct raw_batch *batch, struct error *err)
{
	uint64_t now = clock_now();

	sources->cpu_model = cpu_model_read();
	for (size_t i = 0; i < sources->all.count; i++) {
		struct source *source = sources->all.at[i]->source;

		if (source->ops->start && !source->ops->start(source, batch, now, err))
			return false;
		/* The run begins once the second source has read /proc, which can take a while. */
		if (i == 1)
			now = clock_now();
	}
	sources->run.origin = now;
	sources->run.began = clock_read(CLOCK_REALTIME) - (clock_now() - now);
	sources->next_reading =
		now + (sources->early_readings ? FIRST_READING : sources->reading_interval);
	sources_describe(sources, batch, 0);
	return true;
}

static int events_compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct raw_event *)a)->time, ((const struct raw_event *)b)->time);
}

static void events_append(struct task_events *to, const struct task_events *from)
{
	vec_for_each(event, from)
		vec_push(to, *event);
}

/* The forks, execs and exits among the batch's events from `first` on. */
static void events_find_changes(struct task_events *changes, const struct raw_batch *batch,
				size_t first)
{
	for (size_t i = first; i < batch->events.count; i++) {
		const struct raw_event *event = batch->events.at[i];

		if (event->kind == RAW_FORK || event->kind == RAW_EXIT) {
			vec_push(changes, *event);
		} else if (event->kind == RAW_COMM && event->comm.is_exec) {
			vec_push(changes, *event);
			changes->at[changes->count - 1].comm.name = "";
		}
	}
	/* They come ring by ring, and a task may end on another CPU than it began on. */
	vec_sort(changes, events_compare_times);
}

static void events_find_blocked(struct map *blocked, const struct raw_batch *batch, size_t first)
{
	for (size_t i = first; i < batch->events.count; i++) {
		const struct raw_event *event = batch->events.at[i];

		if (event->kind == RAW_SWITCH_OUT && event->sample.state != RAW_STATE_RUNNABLE &&
		    event->pid)
			map_put(blocked, event->tid, event->pid);
	}
}

static void source_show_changes(struct source *source, struct raw_batch *batch,
				const struct task_events *changes)
{
	if (source->ops->task_changed)
		vec_for_each(event, changes)
			source->ops->task_changed(source, batch, event);
}

static void source_show_mappings(struct source *source, const struct raw_batch *batch, size_t first)
{
	for (size_t i = first; source->ops->code_mapped && i < batch->events.count; i++)
		if (batch->events.at[i]->kind == RAW_MMAP)
			source->ops->code_mapped(source, batch->events.at[i]);
}

/* False if the source is being read. */
static bool slot_drain_shared(struct source_slot *slot, struct raw_batch *batch, uint64_t now,
			      const struct task_events *changes)
{
	if (pthread_mutex_trylock(&slot->lock)) {
		events_append(&slot->missed, changes);
		return false;
	}
	source_show_changes(slot->source, batch, &slot->missed);
	slot->missed.count = 0;
	slot->source->ops->drain(slot->source, batch, now);
	source_show_changes(slot->source, batch, changes);
	pthread_mutex_unlock(&slot->lock);
	return true;
}

static bool sources_reading_is_due(struct sources *sources, uint64_t now)
{
	uint64_t interval = sources->reading_interval, elapsed = now - sources->run.origin;

	if (now < sources->next_reading)
		return false;
	sources->next_reading = sources->run.origin + roundup(elapsed + 1, interval);
	if (sources->early_readings && 3 * elapsed < interval)
		sources->next_reading = now + 2 * elapsed;
	return true;
}

static void sources_request_clear(struct sources_request *request)
{
	vec_free(&request->changes);
	map_deinit(&request->blocked);
	*request = (struct sources_request){ 0 };
}

void sources_request_move(struct sources_request *to, struct sources_request *from)
{
	map_for_each(slot, &from->blocked)
		map_put(&to->blocked, slot->key, slot->value);
	events_append(&to->changes, &from->changes);
	to->read |= from->read;
	if (from->since && (!to->since || from->since < to->since))
		to->since = from->since;
	sources_request_clear(from);
}

bool sources_drain(struct sources *sources, struct raw_batch *batch, uint64_t now,
		   struct sources_request *request)
{
	struct sources_request round = { .read = sources_reading_is_due(sources, now) };
	size_t first = batch->events.count;
	bool drained = true;

	vec_for_each(slot, &sources->all)
		if ((*slot)->drain_only)
			(*slot)->source->ops->drain((*slot)->source, batch, now);
	events_find_changes(&round.changes, batch, first);
	if (sources->polls_waits)
		events_find_blocked(&round.blocked, batch, first);
	vec_for_each(slot, &sources->all) {
		struct source *source = (*slot)->source;

		if ((*slot)->drain_only) {
			source_show_changes(source, batch, &round.changes);
			source_show_mappings(source, batch, first);
			if (round.read && source->ops->read)
				source->ops->read(source, batch, now);
		} else if (source->ops->drain) {
			drained &= slot_drain_shared(*slot, batch, now, &round.changes);
		}
	}
	if (round.changes.count || round.blocked.count || round.read || now >= sources->next_poll) {
		round.since = round.changes.count ? CLAMP(round.changes.at[0].time, 1, now) : now;
		sources->next_poll = now + POLL_INTERVAL;
	}
	sources_request_move(request, &round);
	return drained;
}

uint64_t sources_serve(struct sources *sources, struct raw_batch *batch,
		       struct sources_request *request)
{
	uint64_t now = clock_now(), again = 0;

	vec_for_each(slot, &sources->all) {
		struct source *source = (*slot)->source;
		const struct source_ops *ops = source->ops;

		if ((*slot)->drain_only || (ops->drain && !ops->poll && !request->read))
			continue;
		pthread_mutex_lock(&(*slot)->lock);
		if (!ops->drain)
			source_show_changes(source, batch, &request->changes);
		if (ops->task_blocked)
			map_for_each(thread, &request->blocked)
				ops->task_blocked(source, (pid_t)thread->value, (pid_t)thread->key);
		if (request->read && ops->read)
			ops->read(source, batch, now);

		uint64_t delay = ops->poll ? ops->poll(source, batch, now) : 0;

		pthread_mutex_unlock(&(*slot)->lock);
		if (delay && (!again || delay < again))
			again = delay;
	}
	if (sources->shared.run_flags & ~sources->run.flags) {
		sources->run.flags |= sources->shared.run_flags;
		sources_describe(sources, batch, now);
	}
	sources_request_clear(request);
	return again;
}

static void sources_stop(struct sources *sources, bool drain_only)
{
	vec_for_each(slot, &sources->all)
		if ((*slot)->drain_only == drain_only && (*slot)->source->ops->stop)
			(*slot)->source->ops->stop((*slot)->source);
}

void sources_stop_sampling(struct sources *sources)
{
	sources_stop(sources, true);
}

void sources_finish(struct sources *sources, struct raw_batch *batch, int exit_status)
{
	struct sources_request request = { 0 };

	sources_stop(sources, false);
	sources->next_reading = 0;
	sources_drain(sources, batch, clock_now(), &request);
	sources_serve(sources, batch, &request);
	sources->run.flags |= RUN_ENDED;
	if (exit_status >= 0) {
		sources->run.flags |= RUN_COMMAND_ENDED;
		sources->run.exit_status = (uint32_t)exit_status;
	}
	sources_describe(sources, batch, clock_now());
}

void sources_deinit(struct sources *sources)
{
	vec_for_each(slot, &sources->all) {
		(*slot)->source->ops->destroy((*slot)->source);
		vec_free(&(*slot)->missed);
		free(*slot);
	}
	vec_free(&sources->all);
	event_list_deinit(&sources->events);
	map_deinit(&sources->shared.cpu_times);
	free(sources->cpu_model);
	*sources = (struct sources){ 0 };
}
