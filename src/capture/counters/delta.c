// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/delta.h"

/*
 * A hybrid machine has a copy of a group for each core type. Opened for any CPU, all are enabled
 * wherever the task runs. What none of them counted is shared out by how long each did run.
 */
static void gains_share_copies(struct counter_gain *gains, const struct planned_group *copies,
			       size_t count)
{
	uint64_t enabled = gains[copies[0].members.at[0].id].enabled, running = 0;

	for (size_t i = 0; i < count; i++)
		running += gains[copies[i].members.at[0].id].running;
	if (enabled - enabled / 1000 <= running) /* they are not read at one instant */
		enabled = running;
	for (size_t i = 0; running && i < count; i++)
		vec_for_each(member, &copies[i].members)
			gains[member->id].enabled =
				mul_div(gains[member->id].running, enabled, running);
}

void counter_gains_flush(struct counter_gain *gains, const struct counter_plan *plan,
			 struct raw_batch *batch, struct gain_label label)
{
	for (size_t first = 0, end; label.cpu < 0 && first < plan->groups.count; first = end) {
		end = counter_plan_copies_end(plan, first);
		if (end > first + 1)
			gains_share_copies(gains, &plan->groups.at[first], end - first);
	}
	for (size_t id = 0; id < plan->counters.count; id++) {
		if (!gains[id].enabled && !gains[id].raw)
			continue;

		struct count_row row = { .span = label.span,
					 .raw = gains[id].raw,
					 .enabled = gains[id].enabled,
					 .running = gains[id].running,
					 .counter = (uint32_t)id,
					 .cpu = label.cpu < 0 ? CPU_NONE : (uint16_t)label.cpu };
		struct raw_event *event =
			raw_batch_add_row(batch, label.time, TABLE_COUNT, &row, NULL);

		event->pid = event->tid = (uint32_t)label.pid;
		gains[id] = (struct counter_gain){ 0 };
	}
}

struct counter_gain *counter_parts_of(struct counter_parts *parts, const struct counter_plan *plan,
				      uint32_t pid, int cpu)
{
	uint64_t key = (uint64_t)pid << 32 | (uint32_t)cpu;

	if (!map_get(&parts->gains, key))
		map_put_pointer(&parts->gains, key,
				mem_alloc(plan->counters.count, sizeof(struct counter_gain)));
	return map_get_pointer(&parts->gains, key);
}

void counter_parts_flush(struct counter_parts *parts, const struct counter_plan *plan,
			 const struct map *only, struct raw_batch *batch, uint64_t now)
{
	map_for_each(slot, &parts->gains)
		if (!only || map_get(only, slot->key >> 32))
			counter_gains_flush(
				slot->pointer, plan, batch,
				(struct gain_label){ now, sub_or_zero(now, parts->flushed),
						     (pid_t)(slot->key >> 32), (int)slot->key });
	counter_parts_deinit(parts);
	parts->flushed = now;
}

void counter_parts_deinit(struct counter_parts *parts)
{
	map_for_each(slot, &parts->gains)
		free(slot->pointer);
	map_deinit(&parts->gains);
}
