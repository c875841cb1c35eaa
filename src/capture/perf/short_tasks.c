// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/short_tasks.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/vec.h"

#define WINDOW (500 * MSEC)

/* The fast clock starts and stops at these shares of missing time, given this many periods. */
enum {
	START_PERCENT = 5,
	STOP_PERCENT = 3,
	START_PERIODS = 8
};

enum {
	GAP_PERIODS_MAX = 8 /* a task seldom runs on more CPUs and yet is short */
};

struct short_task {
	uint64_t age;	   /* the time that its ticks stand for, since it started or last forked */
	int64_t explained; /* all that time, and what has been counted as missing */
	int64_t switched;  /* the times of its switches out, less those of its switches in */
	int running;	   /* how many more there were of the second */
	bool has_switched;
	bool is_whole;	 /* it has been followed since its start */
	bool is_aligned; /* if not: it has been found out whether it was running at first */
	bool is_gone;	 /* at the last sweep */
};

void short_tasks_deinit(struct short_tasks *tasks)
{
	map_for_each(slot, &tasks->tasks)
		free(slot->pointer);
	map_deinit(&tasks->tasks);
}

static struct short_task *short_tasks_find(struct short_tasks *tasks, uint32_t tid)
{
	struct short_task *task = map_get_pointer(&tasks->tasks, tid);

	if (!task) {
		task = mem_new(struct short_task);
		map_put_pointer(&tasks->tasks, tid, task);
	}
	return task;
}

/* The kernel starts with tiny periods of cycles, which count for little in this mean. */
uint64_t short_tasks_weight(const struct short_tasks *tasks)
{
	if (tasks->weighs_time || tasks->weights <= 0)
		return tasks->period;
	return MAX((uint64_t)(tasks->squares / tasks->weights), 1);
}

static bool short_tasks_is_young(const struct short_tasks *tasks, uint64_t time)
{
	uint64_t step = tasks->period / MAX(tasks->factor, 1);

	return time + step / 2 < tasks->period * 5 / 2;
}

static void task_add_tick(struct short_task *task, uint64_t time)
{
	task->age += time;
	task->explained += (int64_t)time;
}

bool short_tasks_tick(struct short_tasks *tasks, uint32_t tid, uint64_t weight)
{
	struct short_task *task = short_tasks_find(tasks, tid);

	tasks->weights += (double)weight;
	tasks->squares += (double)weight * (double)weight;
	tasks->window_ticks++;
	if (tasks->is_fast && short_tasks_is_young(tasks, task->age))
		return false;
	task_add_tick(task, mul_div(weight, tasks->period, short_tasks_weight(tasks)));
	return true;
}

bool short_tasks_fast_tick(struct short_tasks *tasks, uint32_t tid)
{
	struct short_task *task = short_tasks_find(tasks, tid);

	if (!short_tasks_is_young(tasks, task->age))
		return false;
	task_add_tick(task, tasks->period / tasks->factor);

	/* A fixed choice would fall in step with tasks that are all alike. */
	unsigned place = tasks->block_ticks++ % tasks->factor;

	if (!place)
		tasks->block_choice = map_mix(++tasks->random, tid) % tasks->factor;
	return place == tasks->block_choice;
}

void short_tasks_switch(struct short_tasks *tasks, uint32_t tid, bool in, uint64_t time)
{
	struct short_task *task = short_tasks_find(tasks, tid);

	task->switched += in ? -(int64_t)time : (int64_t)time;
	task->running += in ? 1 : -1;
	task->has_switched = true;
}

void short_tasks_forget(struct short_tasks *tasks)
{
	map_for_each(slot, &tasks->tasks) {
		struct short_task *task = slot->pointer;

		*task = (struct short_task){ .age = task->age };
	}
}

/* Its CPU time up to `now`, or -1 while that is not known. */
static int64_t task_cpu_time(struct short_task *task, uint64_t now)
{
	if (!task->has_switched)
		return -1;
	/* One that was running when it was first followed lacks a switch in. Its account starts
	 * now. */
	if (!task->is_whole && !task->is_aligned &&
	    (task->running < 0 || (!task->running && task->switched < 0))) {
		task->running++;
		task->switched = task->running ? -(int64_t)now : 0;
		task->explained = 0;
	}
	task->is_aligned = true;
	return task->running == 1 ? task->switched + (int64_t)now
	       : task->running	  ? -1
				  : task->switched;
}

/*
 * Without the kernel's ticks, the samples do not tell what is missing. But every tick takes a whole
 * period, so the remainder had none, and its part in user mode is taken to be the usual one.
 */
static int64_t short_tasks_user_gap(struct short_tasks *tasks, uint64_t seen, uint64_t cpu_time)
{
	uint64_t rest = cpu_time % tasks->period;

	if (tasks->is_fast)
		rest = short_tasks_is_young(tasks, cpu_time)
			       ? cpu_time % (tasks->period / tasks->factor)
			       : 0;
	rest = MIN(rest, sub_or_zero(cpu_time, seen));
	tasks->seen += seen;
	tasks->ticked += cpu_time - rest;
	return (int64_t)MIN(
		rest, mul_div(rest, tasks->seen + tasks->period, tasks->ticked + tasks->period));
}

/* More than a period for each CPU was lost or throttled, which is counted elsewhere. */
static unsigned short_tasks_owe(struct short_tasks *tasks, int64_t gap)
{
	int64_t period = (int64_t)tasks->period, most = period * MIN(tasks->cpus, GAP_PERIODS_MAX);

	tasks->owed = MAX(tasks->owed + CLAMP(gap, -most, most), -START_PERIODS * period);

	int64_t samples = MAX(tasks->owed, 0) / period;

	tasks->owed -= samples * period;
	return (unsigned)samples;
}

unsigned short_tasks_fork(struct short_tasks *tasks, uint32_t parent, uint32_t child, uint64_t now)
{
	struct short_task *task = short_tasks_find(tasks, parent);
	int64_t cpu_time = task_cpu_time(task, now), gap = cpu_time - task->explained;

	short_tasks_find(tasks, child)->is_whole = true;
	if (cpu_time < 0 || tasks->user_only)
		return 0;
	task->explained = cpu_time;
	task->age = 0;
	return short_tasks_owe(tasks, gap);
}

unsigned short_tasks_end(struct short_tasks *tasks, uint32_t tid, uint64_t time, uint64_t *cpu_time)
{
	AUTO_FREE struct short_task *task = short_tasks_find(tasks, tid);
	int64_t total = task_cpu_time(task, time);

	map_remove(&tasks->tasks, tid);
	*cpu_time = 0;
	if (total <= 0 || task->running != 1)
		return 0;
	if (task->is_whole)
		*cpu_time = (uint64_t)total;
	tasks->window_missed += (uint64_t)total % tasks->period;
	return short_tasks_owe(
		tasks, tasks->user_only ? short_tasks_user_gap(tasks, (uint64_t)task->explained,
							       (uint64_t)total)
					: total - task->explained);
}

bool short_tasks_step(struct short_tasks *tasks, uint64_t now)
{
	uint64_t missed = tasks->window_missed, all = missed + tasks->window_ticks * tasks->period;
	bool was_fast = tasks->is_fast;

	if (tasks->factor && missed >= START_PERIODS * tasks->period &&
	    100 * missed > START_PERCENT * all)
		tasks->is_fast = true;
	if (now - tasks->window_start >= MAX(WINDOW, tasks->period * 4 * START_PERIODS)) {
		tasks->is_fast &= 100 * missed > STOP_PERCENT * all;
		tasks->window_start = now;
		tasks->window_ticks = tasks->window_missed = 0;
	}
	return tasks->is_fast != was_fast;
}

void short_tasks_sweep(struct short_tasks *tasks)
{
	VEC(uint64_t) gone = { 0 };

	map_for_each(slot, &tasks->tasks) {
		struct short_task *task = slot->pointer;
		bool was_gone = task->is_gone;

		task->is_gone = kill((pid_t)slot->key, 0) && errno == ESRCH;
		if (was_gone && task->is_gone)
			vec_push(&gone, slot->key);
	}
	vec_for_each(tid, &gone) {
		free(map_get_pointer(&tasks->tasks, *tid));
		map_remove(&tasks->tasks, *tid);
	}
	vec_free(&gone);
}
