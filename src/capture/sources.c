// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/sources.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "capture/module/source.h"
#include "capture/perf/plan.h"

#define FIRST_READING (100 * MSEC)
#define CHECK_INTERVAL (200 * MSEC)

static const struct {
	const char *name;
	struct source *(*open)(const struct source_setup *setup, const struct event_list *events,
			       struct sampler_facts *facts, struct error *err);
} backends[] = {
	[BACKEND_KMOD] = { "kmod", kmod_source_open },
	[BACKEND_PERF] = { "perf", perf_source_open },
};

/* The sources beside the sideband and the sampler. */
static const struct {
	struct source *(*open)(const struct source_setup *setup, struct error *err);
	bool off_cpu_only;
} companions[] = {
	{ sleeper_source_open, true }, { usage_source_open, false }, { counter_source_open, false },
	{ cpu_source_open, false },    { task_source_open, false },  { vm_source_open, false },
};

static bool sources_add(struct sources *sources, struct source *source)
{
	if (source)
		vec_push(&sources->all, source);
	return source;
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

	if (!event_list_parse(&sources->events, names, SYSFS_ROOT, err))
		return false;
	if (backend == BACKEND_AUTO)
		backend = module && events_are_one_clock(&sources->events) ? BACKEND_KMOD
									   : BACKEND_PERF;
	if (!sources_add(sources, backends[backend].open(setup, &sources->events, &facts, err)))
		return false;
	sources->backend = backends[backend].name;
	if (facts.no_kernel)
		sources->run.flags |= RUN_NO_KERNEL;
	if (options->off_cpu)
		raw_batch_add_row(setup->batch, 0, TABLE_EVENT,
				  &(struct event_row){ .id = facts.event_count,
						       .flags = event_type_off_cpu.flags,
						       .leader = facts.event_count,
						       .period = 1 },
				  (const char *[]){ event_type_off_cpu.name });
	return true;
}

bool sources_open(struct sources *sources, const struct source_setup *setup, struct target *target,
		  struct error *err)
{
	const struct capture_options *options = setup->options;

	sources->target = target;
	sources->reading_interval = options->reading_interval ? options->reading_interval : SEC;
	sources->early_readings = !options->no_sampling;
	sources->run = (struct run_row){
		.flags = (target_starts_at_exec(target) ? RUN_LAUNCHED : 0) |
			 (target_is_tasks(target) ? 0 : RUN_SYSTEM_WIDE),
		.arch = ARCH_HOST,
		.call_graph = options->call_graph,
	};
	if (!sources_add(sources, sideband_source_open(setup, err)) ||
	    (!options->no_sampling && !sources_open_sampler(sources, setup, err)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(companions); i++) {
		if (companions[i].off_cpu_only && !options->off_cpu)
			continue;
		target_add_new_threads(target);
		if (!sources_add(sources, companions[i].open(setup, err)))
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
	vec_for_each(source, &sources->all) {
		if ((*source)->ops->start && !(*source)->ops->start(*source, batch, now, err))
			return false;
		/* The run begins once the first source has read /proc, which can take a while. */
		if (source == sources->all.at)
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
	return COMPARE((*(const struct raw_event *const *)a)->time,
		       (*(const struct raw_event *const *)b)->time);
}

static void sources_drain(struct sources *sources, struct raw_batch *batch, uint64_t now)
{
	size_t first = batch->events.count;
	VEC(const struct raw_event *) changes = { 0 };

	vec_for_each(source, &sources->all)
		if ((*source)->ops->drain)
			(*source)->ops->drain(*source, batch, now);
	for (size_t i = first; i < batch->events.count; i++) {
		const struct raw_event *event = batch->events.at[i];

		if (event->kind == RAW_FORK || event->kind == RAW_EXIT ||
		    (event->kind == RAW_COMM && event->comm.is_exec))
			vec_push(&changes, event);
	}
	/* They come ring by ring, and a task may end on another CPU than it began on. */
	vec_sort(&changes, events_compare_times);
	vec_for_each(event, &changes)
		vec_for_each(source, &sources->all)
			if ((*source)->ops->task_changed)
				(*source)->ops->task_changed(*source, batch, *event);
	vec_free(&changes);
}

static void sources_read(struct sources *sources, struct raw_batch *batch, uint64_t now)
{
	vec_for_each(source, &sources->all)
		if ((*source)->ops->read)
			(*source)->ops->read(*source, batch, now);
}

void sources_step(struct sources *sources, struct raw_batch *batch, uint64_t now)
{
	uint64_t interval = sources->reading_interval, elapsed = now - sources->run.origin;

	sources_drain(sources, batch, now);
	if (now >= sources->next_reading) {
		sources_read(sources, batch, now);
		sources->next_reading = sources->run.origin + roundup(elapsed + 1, interval);
		if (sources->early_readings && 3 * elapsed < interval)
			sources->next_reading = now + 2 * elapsed;
	}
	if (now >= sources->next_check) {
		sources->target_ended = target_has_ended(sources->target);
		sources->next_check = now + CHECK_INTERVAL;
	}
}

void sources_finish(struct sources *sources, struct raw_batch *batch, int exit_status)
{
	/* The sampler stops before the sideband, and each as soon as may be. */
	for (size_t i = 1; i <= sources->all.count; i++) {
		struct source *source = sources->all.at[i % sources->all.count];

		if (source->ops->stop)
			source->ops->stop(source);
	}

	uint64_t now = clock_now();

	sources_drain(sources, batch, now);
	sources_read(sources, batch, now);
	sources->run.flags |= RUN_ENDED;
	if (exit_status >= 0) {
		sources->run.flags |= RUN_COMMAND_ENDED;
		sources->run.exit_status = (uint32_t)exit_status;
	}
	sources_describe(sources, batch, now);
}

void sources_deinit(struct sources *sources)
{
	vec_for_each(source, &sources->all)
		(*source)->ops->destroy(*source);
	vec_free(&sources->all);
	event_list_deinit(&sources->events);
	free(sources->cpu_model);
	*sources = (struct sources){ 0 };
}
