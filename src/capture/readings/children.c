// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells of the processes that -p leaves out: busy children, and those that may not be profiled. */
#include "capture/readings/pace.h"
#include "capture/source.h"
#include "capture/target/find.h"

#define BUSY_LEAST (50 * MSEC)

enum {
	BUSY_FACTOR = 4 /* times the target's CPU time */
};

struct watched {
	pid_t pid;
	bool is_child;
	uint64_t cpu_time;
};

struct children {
	struct source source;
	const struct target *target;
	struct source_shared *shared;
	VEC(struct watched) watched;
	size_t count;
	uint64_t own_time, children_time;
	struct pace pace;
};

#define CHILDREN(base) CONTAINER_OF(base, struct children, source)

/* Adds what each has used since the last call. A child's own children count with it. */
static void children_add_times(struct children *self)
{
	vec_for_each(process, &self->watched) {
		uint64_t *sum = process->is_child ? &self->children_time : &self->own_time;
		struct proc_stat stat;

		if (!proc_read_stat(process->pid, 0, &stat))
			continue;

		uint64_t time = stat.user + stat.kernel;

		if (process->is_child)
			time += stat.children_user + stat.children_kernel;
		*sum += sub_or_zero(time, process->cpu_time);
		process->cpu_time = time;
	}
}

static bool children_start(struct source *source, struct raw_batch *batch, uint64_t now,
			   UNUSED struct error *err)
{
	struct children *self = CHILDREN(source);
	const struct target *target = self->target;
	CLEANUP(pid_list_deinit) struct pid_list pids = { 0 };

	if (target->refused_count)
		raw_batch_add_notice(
			batch, now,
			"Processes that you may not profile are left out (%zu); run with sudo to include them.",
			target->refused_count);
	if (target_ops(target)->omits_children && !target->with_descendants)
		find_descendants(&target->ids, &pids);
	if (!pids.count)
		return true;
	self->count = pids.count;
	vec_for_each(pid, &pids)
		vec_push(&self->watched, (struct watched){ .pid = *pid, .is_child = true });
	vec_for_each(pid, &target->ids)
		vec_push(&self->watched, (struct watched){ .pid = *pid });
	children_add_times(self);
	self->own_time = self->children_time = 0;
	return true;
}

static void children_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct children *self = CHILDREN(source);

	if (!self->watched.count || !pace_begin(&self->pace, now))
		return;
	children_add_times(self);
	pace_end(&self->pace);
	if (self->children_time < MAX(BUSY_LEAST, BUSY_FACTOR * self->own_time))
		return;
	raw_batch_add_notice(
		batch, now,
		"The target is nearly idle, but its children that started earlier (%zu in all) are busy. Add --descendants to profile them too.",
		self->count);
	self->shared->run_flags |= RUN_BUSY_CHILDREN;
	self->watched.count = 0;
}

static void children_stop(struct source *source)
{
	CHILDREN(source)->pace.forced = true;
}

static void children_destroy(struct source *source)
{
	struct children *self = CHILDREN(source);

	vec_free(&self->watched);
	free(self);
}

struct source *children_source_open(const struct source_setup *setup, UNUSED struct error *err)
{
	static const struct source_ops ops = { .start = children_start,
					       .read = children_read,
					       .stop = children_stop,
					       .destroy = children_destroy };
	struct children *self = mem_new(struct children);

	self->source.ops = &ops;
	self->target = setup->target;
	self->shared = setup->shared;
	return &self->source;
}
