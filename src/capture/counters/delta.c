// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/delta.h"

static uint64_t deltas_running(const struct counter_delta *deltas,
			       const struct planned_group *group)
{
	return deltas[group->members.at[0].id].running;
}

/* How long any group ran on the same core type, which shows where the task was. Never 0. */
static uint64_t deltas_running_beside(const struct counter_delta *deltas,
				      const struct counter_plan *plan,
				      const struct planned_group *group)
{
	const struct cpuset *cpus = &group->events->cpus;
	uint64_t running = 1;

	vec_for_each(other, &plan->groups)
		if (!memcmp(&other->events->cpus, cpus, sizeof(*cpus)))
			running += deltas_running(deltas, other);
	return running;
}

/*
 * A hybrid machine has a copy of a group for each core type. Opened for any CPU, all are enabled
 * wherever the task runs. The enabled time is divided between them by how long each ran.
 */
static void deltas_share_copies(struct counter_delta *deltas, const struct counter_plan *plan,
				const struct planned_group *copies, size_t count)
{
	uint64_t enabled = deltas[copies[0].members.at[0].id].enabled, running = 0, beside = 0;

	for (size_t i = 0; i < count; i++)
		running += deltas_running(deltas, &copies[i]);
	for (size_t i = 0; enabled && !running && i < count; i++)
		beside += deltas_running_beside(deltas, plan, &copies[i]);
	if (enabled - enabled / 1000 <= running) /* they are not read at one instant */
		enabled = running;
	for (size_t i = 0; enabled && i < count; i++) {
		uint64_t share =
			running ? mul_div(deltas_running(deltas, &copies[i]), enabled, running)
				: mul_div(deltas_running_beside(deltas, plan, &copies[i]), enabled,
					  beside);

		vec_for_each(member, &copies[i].members)
			deltas[member->id].enabled = share;
	}
}

void counter_deltas_flush(struct counter_delta *deltas, const struct counter_plan *plan,
			  struct raw_batch *batch, struct delta_label label)
{
	for (size_t first = 0, end; label.cpu < 0 && first < plan->groups.count; first = end) {
		end = counter_plan_copies_end(plan, first);
		if (end > first + 1)
			deltas_share_copies(deltas, plan, &plan->groups.at[first], end - first);
	}
	for (size_t id = 0; id < plan->counters.count; id++) {
		if (!deltas[id].enabled && !deltas[id].raw)
			continue;

		struct count_row row = { .span = label.span,
					 .raw = deltas[id].raw,
					 .enabled = deltas[id].enabled,
					 .running = deltas[id].running,
					 .counter = (uint32_t)id,
					 .cpu = label.cpu < 0 ? CPU_NONE : (uint16_t)label.cpu };
		struct raw_event *event =
			raw_batch_add_row(batch, label.time, TABLE_COUNT, &row, NULL);

		event->pid = event->tid = (uint32_t)label.pid;
		deltas[id] = (struct counter_delta){ 0 };
	}
}

struct counter_delta *counter_parts_of(struct counter_parts *parts, const struct counter_plan *plan,
				       uint32_t pid, int cpu)
{
	uint64_t key = (uint64_t)pid << 32 | (uint32_t)cpu;

	if (!map_get(&parts->deltas, key))
		map_put_pointer(&parts->deltas, key,
				mem_alloc(plan->counters.count, sizeof(struct counter_delta)));
	return map_get_pointer(&parts->deltas, key);
}

void counter_parts_flush(struct counter_parts *parts, const struct counter_plan *plan,
			 const struct map *only, struct raw_batch *batch, uint64_t now)
{
	map_for_each(slot, &parts->deltas)
		if (!only || map_get(only, slot->key >> 32))
			counter_deltas_flush(
				slot->pointer, plan, batch,
				(struct delta_label){ now, sub_or_zero(now, parts->flushed),
						      (pid_t)(slot->key >> 32), (int)slot->key });
	counter_parts_deinit(parts);
	parts->flushed = now;
}

void counter_parts_deinit(struct counter_parts *parts)
{
	map_for_each(slot, &parts->deltas)
		free(slot->pointer);
	map_deinit(&parts->deltas);
}
