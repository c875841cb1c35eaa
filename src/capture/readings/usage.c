// SPDX-License-Identifier: GPL-2.0-or-later
/* The target's CPU time, and the profiler's own. */
#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "capture/readings/cpu_times.h"
#include "capture/doctor/diagnosis.h"
#include "capture/readings/pace.h"
#include "capture/source.h"

/* Chunks end at these readings, so that every sample in a snapshot has its CPU time. */
#define USAGE_INTERVAL (500 * MSEC)

struct times {
	uint64_t user, kernel;
};

/*
 * For tasks, the task clock gives the exact total, children that have ended included. /proc has
 * the split between user and kernel, but only in ticks, and only for those that are still there.
 */
struct usage {
	struct source source;
	const struct target *target;
	VEC(int) clocks;
	struct map processes; /* pids, or tids where the target is threads */
	struct times first;   /* what /proc said at the start */
	struct times told;    /* the sum of the rows so far */
	struct cpu_times cpu_times;
	struct times of_cpus; /* summed by reading, so that CPUs may come and go */
	uint64_t own_cpu;
	struct pace pace;
	bool is_sampled;
};

#define USAGE(base) CONTAINER_OF(base, struct usage, source)

static struct times usage_of_tasks(struct usage *usage)
{
	struct times times = { 0 };

	proc_forget_ended(&usage->processes);
	map_for_each(slot, &usage->processes) {
		pid_t id = (pid_t)slot->key;
		bool is_thread = target_is_threads(usage->target);
		struct proc_stat stat;

		if (!proc_read_stat(id, is_thread ? id : 0, &stat))
			continue;
		times.user += stat.user + (is_thread ? 0 : stat.children_user);
		times.kernel += stat.kernel + (is_thread ? 0 : stat.children_kernel);
	}
	return times;
}

static struct times usage_of_cpus(struct usage *usage)
{
	cpu_times_read(&usage->cpu_times, CPU_TIMES_PATH);
	for (unsigned cpu = 0; cpu < usage->cpu_times.cpus.count; cpu++) {
		const struct cpu_time_row *gained = &usage->cpu_times.cpus.at[cpu].gained;

		if (cpuset_has(&usage->target->cpus, cpu)) {
			usage->of_cpus.user += gained->user + gained->guest;
			usage->of_cpus.kernel += gained->kernel + gained->interrupt;
		}
	}
	return usage->of_cpus;
}

static struct times usage_of_cgroup(int folder)
{
	AUTO_FREE char *text = file_read_text("/proc/self/fd/%d/cpu.stat", folder);
	const char *user = text ? strstr(text, "user_usec ") : NULL;
	const char *kernel = text ? strstr(text, "system_usec ") : NULL;

	if (!user || !kernel)
		return (struct times){ 0 };
	return (struct times){ strtoull(strchr(user, ' '), NULL, 10) * USEC,
			       strtoull(strchr(kernel, ' '), NULL, 10) * USEC };
}

static struct times usage_reported(struct usage *usage)
{
	const struct target *target = usage->target;

	if (target_is_domains(target))
		return (struct times){ .user = target_domains_time(target) };
	if (target_is_tasks(target))
		return usage_of_tasks(usage);
	return target_is_cpus(target) ? usage_of_cpus(usage) : usage_of_cgroup(target->cgroup_fd);
}

static bool usage_start(struct source *source, UNUSED struct raw_batch *batch, uint64_t now,
			UNUSED struct error *err)
{
	struct usage *usage = USAGE(source);

	if (!target_starts_at_exec(usage->target))
		vec_for_each(fd, &usage->clocks)
			ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
	usage->first = usage_reported(usage);
	usage->pace.taken = now;
	usage->own_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	return true;
}

static void usage_task_changed(struct source *source, UNUSED struct raw_batch *batch,
			       const struct raw_event *event)
{
	struct usage *usage = USAGE(source);

	if (event->kind != RAW_FORK || !target_is_tasks(usage->target))
		return;
	if (target_is_threads(usage->target) ? map_get(&usage->processes, event->fork.parent_tid)
					     : event->pid == event->tid)
		map_put(&usage->processes, event->tid, 1);
}

/* The times since the last reading. */
static struct times usage_added(struct usage *usage)
{
	struct times reported = usage_reported(usage), *told = &usage->told;
	uint64_t user = sub_or_zero(reported.user, usage->first.user);
	uint64_t kernel = sub_or_zero(reported.kernel, usage->first.kernel), total = 0, count;

	if (!usage->clocks.count)
		return (struct times){ sub_or_zero(user, told->user),
				       sub_or_zero(kernel, told->kernel) };
	vec_for_each(fd, &usage->clocks)
		if (read(*fd, &count, sizeof(count)) > 0)
			total += count;

	uint64_t added = sub_or_zero(total, told->user + told->kernel);
	uint64_t owed = sub_or_zero(mul_div(total, kernel, user + kernel), told->kernel);

	return (struct times){ added - MIN(added, owed), MIN(added, owed) };
}

static uint64_t usage_own_memory(void)
{
	AUTO_FREE char *text = file_read_text("/proc/self/statm");
	const char *resident = text ? strchr(text, ' ') : NULL;

	return resident ? strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
}

static void usage_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct usage *usage = USAGE(source);
	uint64_t span = pace_begin(&usage->pace, now);

	if (!span)
		return;

	struct times added = usage_added(usage);
	uint64_t own_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	struct usage_row row = { .span = span,
				 .user = added.user,
				 .kernel = added.kernel,
				 .own_cpu = own_cpu - usage->own_cpu,
				 .own_memory = usage_own_memory() };

	raw_batch_add_row(batch, now, TABLE_USAGE, &row, NULL);
	usage->told.user += added.user;
	usage->told.kernel += added.kernel;
	usage->own_cpu = own_cpu;
	pace_end(&usage->pace);
}

static uint64_t usage_poll(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct usage *usage = USAGE(source);

	if (usage->is_sampled && now >= usage->pace.taken + USAGE_INTERVAL)
		usage_read(source, batch, now);
	return 0;
}

static void usage_stop(struct source *source)
{
	USAGE(source)->pace.forced = true;
}

static void usage_destroy(struct source *source)
{
	struct usage *usage = USAGE(source);

	vec_for_each(fd, &usage->clocks)
		close(*fd);
	vec_free(&usage->clocks);
	vec_free(&usage->cpu_times.cpus);
	map_deinit(&usage->processes);
	free(usage);
}

static bool usage_open_clock(struct usage *usage, const struct target_place *place, int cpu)
{
	/* A clock counts time in the kernel whatever is excluded, so any user can have it. */
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	int fd = target_open_event(usage->target, place, &attr, cpu, -1);

	if (fd >= 0)
		vec_push(&usage->clocks, fd);
	return fd >= 0 || target_place_is_gone(usage->target, errno);
}

static bool usage_open_clocks(struct usage *usage)
{
	const struct target *target = usage->target;

	vec_for_each(place, &target->places) {
		map_put(&usage->processes, target_is_threads(target) ? place->tid : place->pid, 1);
		if (!target->chosen_cpus && !usage_open_clock(usage, place, -1))
			return false;
		if (target->chosen_cpus)
			cpuset_for_each(cpu, &target->cpus)
				if (!usage_open_clock(usage, place, (int)cpu))
					return false;
	}
	return true;
}

struct source *usage_source_open(const struct source_setup *setup, struct error *err)
{
	static const struct source_ops ops = { .start = usage_start,
					       .task_changed = usage_task_changed,
					       .poll = usage_poll,
					       .read = usage_read,
					       .stop = usage_stop,
					       .destroy = usage_destroy };
	struct usage *usage = mem_new(struct usage);

	usage->source.ops = &ops;
	usage->target = setup->target;
	usage->is_sampled = !setup->options->no_sampling;
	/* Only thousands of threads are worth a later header. */
	usage->pace.forced = setup->options->no_sampling || setup->target->places.count < 200;
	if (!target_is_tasks(setup->target) || usage_open_clocks(usage))
		return &usage->source;
	diagnosis_perf_refused(errno, err);
	error_set(err, "cannot time %s: %s", setup->target->name, err->message);
	usage_destroy(&usage->source);
	return NULL;
}
